#include "importers/dsl/runtime/args.hpp"

#include <charconv>

#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl {
namespace {

Value default_value(std::string_view text) {
  if (text == "None") return {};
  if (text == "True" || text == "False") return text == "True";
  if (text.starts_with('\'') || text.starts_with('"')) return std::string(text.substr(1, text.size() - 2));
  if (text == "()" || text == "[]") return make_tuple({});
  std::int64_t integer = 0;
  if (std::from_chars(text.begin(), text.end(), integer).ptr == text.end()) return integer;
  double real = 0;
  if (std::from_chars(text.begin(), text.end(), real).ptr == text.end()) return real;
  return library_value(text);
}

}  // namespace

Args::Args(std::string_view function, const Signature& signature, Convention convention, Values values)
    : function_(function), signature_(signature), convention_(convention), values_(std::move(values)) {
  for (std::size_t index = 0; index < values_.size(); ++index) {
    if (!values_[index].is_set()) values_[index] = default_value(signature.parameters[index].default_text);
  }
}

std::size_t Args::position(Key key) const {
  const std::size_t index = key.name == nullptr ? key.index : signature_.find(key.name);
  if (index < values_.size()) return index;
  throw std::logic_error(fmt::format("`{}` reads a parameter that its signature lacks", function_));
}

void Args::convert_typed_parameters() {
  const auto is_typed = [&](std::size_t index) {
    const Signature::Parameter& parameter = signature_.parameters[index];
    return parameter.type != Signature::Type::any && (has(index) || parameter.default_text != "None");
  };
  Values given;
  bool floating = false;
  for (std::size_t index = 0; index < values_.size(); ++index) {
    if (!is_typed(index)) continue;
    given.push_back(values_[index]);
    floating = floating || signature_.parameters[index].type == Signature::Type::floating;
  }
  if (given.empty()) return;
  Tensors converted = convention_ == Convention::numpy ? to_arrays(given, floating) : to_tensors(given);
  typed_.resize(values_.size());
  for (std::size_t index = 0, next = 0; index < values_.size(); ++index) {
    if (is_typed(index)) typed_[index] = std::move(converted[next++]);
  }
}

Tensor Args::tensor(Key key, std::optional<DType> preferred) const {
  const std::size_t index = position(key);
  if (index < typed_.size() && typed_[index]) return typed_[index];
  if (!has(index) && signature_.parameters[index].default_text == "None") return {};
  if (convention_ != Convention::numpy) return to_tensor(values_[index], preferred);
  return to_array(values_[index], preferred);
}

Tensors Args::tensors(Key key) const {
  const Value& value = (*this)[key];
  if (value.object() == nullptr) throw wrong_type(key, "a list of tensors");
  const bool lone_tensor = convention_ != Convention::numpy && value.is_tensor() && !value.is(Kind::array);
  const Values items = lone_tensor ? Values{value} : collect(value);
  return convention_ == Convention::numpy ? to_arrays(items) : to_tensors(items);
}

std::int64_t Args::integer(Key key) const {
  const Value& value = (*this)[key];
  if (!value.is_integer() && !value.is_tensor()) throw wrong_type(key, "an integer");
  gather_origins(value, operands_);
  return to_integer(value);
}

double Args::number(Key key) const {
  const Value& value = (*this)[key];
  if (!value.is_number() && !value.is_tensor()) throw wrong_type(key, "a number");
  gather_origins(value, operands_);
  return to_number(value);
}

Shape Args::integers(Key key) const {
  const Value& value = (*this)[key];
  if (value.is_none() || value.is(Kind::real) || value.is_text())
    throw wrong_type(key, "an integer or a list of them");
  gather_origins(value, operands_);
  return to_integers(value);
}

std::optional<Axes> Args::axes(Key key) const {
  if (!has(key)) return std::nullopt;
  return integers(key);
}

bool Args::flag(Key key) const { return truth((*this)[key]); }

const std::string& Args::text(Key key) const {
  if (!(*this)[key].is_text()) throw wrong_type(key, "a string");
  return (*this)[key].text();
}

DType Args::dtype(Key key) const { return to_dtype((*this)[key], convention_ == Convention::numpy); }

std::optional<DType> Args::optional_dtype(Key key) const {
  if (!has(key)) return std::nullopt;
  return dtype(key);
}

Error Args::wrong_type(Key key, std::string_view wanted) const {
  return blaming_none(
      (*this)[key].is_none(),
      error("TypeError", "`{}`: `{}` {} {}", function_, signature_.parameters[position(key)].name,
            wanted.empty() ? "cannot be a" : fmt::format("must be {}, not", wanted),
            type_name((*this)[key])));
}

void Args::require_default(Key key) const {
  const Signature::Parameter& parameter = signature_.parameters[position(key)];
  const Value& given = (*this)[key];
  if (!given.is_tensor() && equals(given, default_value(parameter.default_text))) return;
  throw unsupported(fmt::format("`{}` with `{}={}`", function_, parameter.name, clipped(repr(given))));
}

}  // namespace whygrad::dsl
