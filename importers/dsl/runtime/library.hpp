#pragma once

#include <deque>
#include <unordered_map>

#include "importers/dsl/runtime/args.hpp"

namespace whygrad::dsl {

struct Native {
  Signature signature;
  std::function<Value(const Args&)> body;

  // `spelling` is what errors and the Trace call it.
  Value call(std::string_view spelling, Convention convention, Arguments arguments) const;
};

// Everything that a model can name, as a tree of dotted paths. Built once, and then never changed.
//
//   library.add("tf.exp tf.math.exp", "x", ops::exp);
//   library.add("np.sum np.ndarray.sum", "a, axis=None, keepdims=False", ops::reduce_sum);
//   library.add("tf.maximum", "x: T, y: T", [](const Args& args) { return ...; });
//
// `paths` lists aliases, separated by spaces. Modules appear as they are needed. A function below a class is
// a method, whose first parameter is the receiver. Functions of `tf` take `name=` without listing it.
class Library {
 public:
  struct TextHash {
    using is_transparent = void;
    std::size_t operator()(std::string_view text) const { return std::hash<std::string_view>()(text); }
  };
  struct Entry;
  using Index = std::unordered_map<std::string, Entry*, TextHash, std::equal_to<>>;

  struct Entry {
    std::string path;
    std::string method_spelling;  // `.numpy`
    Convention convention = Convention::python;
    const Native* native = nullptr;
    bool computed = false;  // a constant or a property: `native` gives its value
    Index members;
    std::string class_name;  // set for a class, with Python's module path
    const Entry* base = nullptr;
  };

  using Body = std::function<Value(const Args&)>;

  void add(std::string_view paths, std::string_view signature, Body body);

  // Binds an op as it is: each argument is converted to the type of the parameter in its position. The
  // signature may go on with parameters that are accepted and have no effect.
  template <typename Result, typename... Parameters>
  requires(!(std::same_as<Parameters, const Args&> ||
             ...)) void add(std::string_view paths, std::string_view signature, Result (*op)(Parameters...)) {
    add(paths, signature,
        Body([op](const Args& args) { return apply(op, args, std::index_sequence_for<Parameters...>()); }));
  }

  // `np.pi`. The body is called on each use, with no arguments.
  void constant(std::string_view paths, Body body);
  // `np.ndarray.T`. The body is called with the receiver alone.
  void property(std::string_view paths, Body body);

  // Makes `path` a class, for `isinstance` and `type`, that inherits the members of `base`. A function at the
  // same path is its constructor. Classes that a model cannot name go below `types.`.
  void add_class(std::string_view path, std::string_view base = {}, std::string_view python_name = {});
  // Another path to a module or a class: `alias("tf.keras", "keras")`.
  void alias(std::string_view path, std::string_view original);

  // Null if there is none. Follows aliases.
  const Entry* find(std::string_view path) const;
  const Entry& root() const { return root_; }
  // Mistakes in the tables.
  const std::vector<std::string>& bound_twice() const { return bound_twice_; }

 private:
  template <typename Result, typename... Parameters, std::size_t... positions>
  static Value apply(Result (*op)(Parameters...), const Args& args, std::index_sequence<positions...>) {
    // Braces convert from left to right, which fixes the order of the Trace's nodes.
    return std::apply(
        op, std::tuple<std::decay_t<Parameters>...>{args.get<std::decay_t<Parameters>>(positions)...});
  }

  Entry& entry(std::string_view path);
  void attach(std::string_view paths, Native native, bool computed);

  Entry root_;
  std::deque<Entry> entries_;
  std::deque<Native> natives_;
  Index by_path_;
  std::vector<std::string> bound_twice_;
};

const Library& standard_library();

}  // namespace whygrad::dsl
