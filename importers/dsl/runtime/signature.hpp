#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "importers/dsl/runtime/value.hpp"

namespace whygrad::dsl {

// The parameters of a function, native or written by the model.
struct Signature {
  enum class Passing : std::uint8_t { either, by_position, by_keyword, star, double_star };
  enum class Type : std::uint8_t { any, shared, floating };

  struct Parameter {
    std::string name;
    Passing passing = Passing::either;
    Type type = Type::any;
    bool optional = false;
    std::string default_text;  // a native function's
  };

  // As Python writes it: `x: T, y: T, axis=None, *, mode='same', **kwargs`. A default is None, True, False, a
  // number or a string without commas.
  // Parameters marked `T` are tensors that share a dtype: a number beside a tensor takes the tensor's, and
  // NumPy promotes. `F` is the same, but NumPy also turns integers into floats.
  static Signature parse(std::string_view text);

  std::size_t find(std::string_view name) const;  // `parameters.size()` if there is none
  bool takes_keyword(std::string_view name) const;
  // Without the parameter that takes a method's receiver.
  Signature bound() const;

  // One value for each parameter, unset where a default belongs. Throws TypeError.
  Values match(std::string_view function, Arguments arguments) const;

  std::vector<Parameter> parameters;
  // The real function may take more, so what does not fit is the engine's limit and no TypeError.
  bool native = false;
};

}  // namespace whygrad::dsl
