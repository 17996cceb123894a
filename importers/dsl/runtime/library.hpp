#pragma once

#include <deque>
#include <unordered_map>

#include "importers/dsl/runtime/args.hpp"

namespace whygrad::dsl {

struct Native {
  using Body = std::function<Value(const Args&)>;

  Signature signature;
  Body body;
  bool defers = false;          // see Table::deferring
  bool class_method = false;    // see Table::class_methods
  bool passes_unknown = false;  // see Table::pass_unknown

  // `spelling` is what errors and the Trace call it.
  Value call(std::string_view spelling, Convention convention, Arguments arguments) const;

 private:
  Value run(std::string_view spelling, Convention convention, Values matched) const;
};

// Everything that a model can name, as a tree of dotted paths. Tables fill it once, and then it never
// changes.
class Library {
 public:
  struct TextHash {
    using is_transparent = void;
    std::size_t operator()(std::string_view text) const { return std::hash<std::string_view>()(text); }
  };
  struct Entry;
  // Makes an object of this class for a call with these arguments. `__init__` comes next.
  using Allocator = std::function<Value(const Entry& native_class, const Arguments& given)>;
  using Index = std::unordered_map<std::string, Entry*, TextHash, std::equal_to<>>;

  struct Entry {
    std::string path;
    std::string method_spelling;  // `.numpy`
    Convention convention = Convention::python;
    Native* native = nullptr;
    bool computed = false;  // a constant or a property: `native` gives its value
    Index members;
    std::string class_name;  // set for a class, with Python's module path
    const Entry* base = nullptr;
    bool derivable = false;
    Allocator allocate;  // empty for a derivable class without state
  };

  // Null if there is none. Follows aliases.
  const Entry* find(std::string_view path) const;
  const Entry& root() const { return root_; }
  // Mistakes in the tables.
  const std::vector<std::string>& bound_twice() const { return bound_twice_; }

 private:
  friend class Table;

  // Both make the entry if need be. Only the first lists it in `by_path_`, which for every function would
  // slow the start of each run.
  Entry& entry(std::string_view path);
  Entry& leaf(std::string_view path);
  void attach(const std::vector<std::string>& paths, Native native, bool computed);
  void alias(std::string_view path, std::string_view original);

  Entry root_;
  std::deque<Entry> entries_;
  std::deque<Native> natives_;
  Index by_path_;
  std::vector<std::string> bound_twice_;
};

const Library& standard_library();

}  // namespace whygrad::dsl
