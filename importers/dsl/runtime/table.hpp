#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "importers/dsl/runtime/library.hpp"

namespace whygrad::dsl {

// The one way to bind a name in the Library.
//
//   library.add("np.sum np.ndarray.sum", "a, axis=None, keepdims=False", ops::reduce_sum);
//   const Table math(library, "tf tf.math");
//   math.add("floormod mod", "x: T, y: T", [](const Args& args) { return ...; });
//
// `names` lists aliases, separated by spaces, and each is bound in each of the table's modules. Modules
// appear as they are needed. A function below a class is a method, whose first parameter is the receiver.
// Functions of `tf` take `name=` without listing it. What a program must import first goes below `modules.`.
class Table {
 public:
  explicit Table(Library& library) : library_(library), prefixes_{""} {}
  Table(const Table& parent, std::string_view modules);

  // A table whose functions, given a KerasTensor, are put off until its model is called.
  Table deferring() const;
  // A table whose methods get the class for their receiver, which may be one that the program derived.
  Table class_methods() const;

  // Binds an op as it is: each argument is converted to the type of the parameter in its position. The
  // signature may go on with parameters that are accepted and have no effect.
  template <typename Result, typename... Parameters>
  void add(std::string_view names, std::string_view signature, Result (*op)(Parameters...)) const {
    bind(names, signature,
         [op](const Args& args) { return apply(op, args, std::index_sequence_for<Parameters...>()); });
  }
  // These two pick among an op's overloads.
  void add(std::string_view names, std::string_view signature, Tensor (*op)(const Tensor&)) const;
  void add(std::string_view names, std::string_view signature,
           Tensor (*op)(const Tensor&, const Tensor&)) const;

  template <typename Result>
  void add(std::string_view names, std::string_view signature, Result (*body)(const Args&)) const {
    bind(names, signature, body);
  }

  // A lambda that captures nothing is bound as a function pointer, which keeps hundreds quick to compile.
  template <typename Lambda>
  requires std::is_class_v<Lambda>
  void add(std::string_view names, std::string_view signature, Lambda body) const {
    if constexpr (requires { +body; }) {
      add(names, signature, +body);
    } else {
      bind(names, signature, std::move(body));
    }
  }

  // For functions that differ only in a value: `body` is called with it.
  template <typename Result, typename Variant>
  void add(std::string_view names, std::string_view signature, Result (*body)(const Args&, Variant),
           std::type_identity_t<Variant> variant) const {
    bind(names, signature, [body, variant](const Args& args) -> Value { return body(args, variant); });
  }

  // `np.pi`. The body is called on each use, with no arguments.
  void constant(std::string_view names, Native::Body body) const;
  void constant(std::string_view names, const char* text) const;
  void constant(std::string_view names, double number) const;
  // `np.ndarray.T`. The body is called with the receiver alone.
  void property(std::string_view names, Native::Body body) const;

  // These functions, which are bound already, give an Unknown if one is among their arguments.
  void pass_unknown(std::string_view names) const;

  // These take whole paths, whatever the table's modules.

  // Makes `path` a class, for `isinstance` and `type`, that inherits the members of `base`. A function at the
  // same path is its constructor. Classes that a model cannot name go below `types.`.
  void add_class(std::string_view path, std::string_view base = {}, std::string_view python_name = {}) const;
  // Lets a program derive from the class: see classes.hpp. Without `allocate`, it has no state of its own.
  void derivable(std::string_view path, Library::Allocator allocate = {}) const;
  // Another path to a module or a class: `alias("tf.keras", "keras")`.
  void alias(std::string_view path, std::string_view original) const;
  const Library::Entry* find(std::string_view path) const { return library_.find(path); }

 private:
  template <typename Result, typename... Parameters, std::size_t... positions>
  static Value apply(Result (*op)(Parameters...), const Args& args, std::index_sequence<positions...>) {
    // Braces convert from left to right, which fixes the order of the Trace's nodes.
    return std::apply(
        op, std::tuple<std::decay_t<Parameters>...>{args.get<std::decay_t<Parameters>>(positions)...});
  }

  void bind(std::string_view names, std::string_view signature, Native::Body body) const;
  void attach(std::string_view names, Native native, bool computed) const;

  Library& library_;
  std::vector<std::string> prefixes_;  // `tf.math.`
  bool defers_ = false;
  bool class_methods_ = false;
};

}  // namespace whygrad::dsl
