#pragma once

#include <string>
#include <string_view>

#include "importers/dsl/runtime/library.hpp"

namespace whygrad::dsl {

// Adds functions to several modules at once:
//
//   const Table math(library, "tf tf.math");
//   math.add("floormod mod", "x: T, y: T", ops::floor_mod);
//
// Bodies are plain function pointers, which keeps hundreds of them quick to compile.
class Table {
 public:
  Table(Library& library, std::string_view modules) : library_(library), modules_(modules) {}

  // `names` lists aliases, separated by spaces.
  void add(std::string_view names, std::string_view signature, Value (*body)(const Args&)) const;
  void add(std::string_view names, std::string_view signature, Tensor (*body)(const Args&)) const;
  void add(std::string_view names, std::string_view signature, Tensors (*body)(const Args&)) const;
  void add(std::string_view names, std::string_view signature, Tensor (*op)(const Tensor&)) const;
  void add(std::string_view names, std::string_view signature,
           Tensor (*op)(const Tensor&, const Tensor&)) const;

  template <typename Result, typename... Parameters>
  void add(std::string_view names, std::string_view signature, Result (*op)(Parameters...)) const {
    library_.add(paths(names), signature, op);
  }

  // For functions that differ only in a value: `body` is called with it.
  template <typename Result, typename Variant>
  void add(std::string_view names, std::string_view signature, Result (*body)(const Args&, Variant),
           std::type_identity_t<Variant> variant) const {
    library_.add(paths(names), signature,
                 Library::Body([body, variant](const Args& args) -> Value { return body(args, variant); }));
  }

  void constant(std::string_view names, const char* text) const;
  void constant(std::string_view names, double number) const;

 private:
  std::string paths(std::string_view names) const;

  Library& library_;
  std::string_view modules_;
};

}  // namespace whygrad::dsl
