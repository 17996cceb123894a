#include "importers/dsl/runtime/convert.hpp"

#include <algorithm>

#include "engine/autodiff/boundary.hpp"
#include "engine/ops/conversion.hpp"
#include "engine/ops/shapes.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/list_like.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"
#include "importers/dsl/runtime/symbolic.hpp"
#include "importers/dsl/runtime/unknown.hpp"

namespace whygrad::dsl {
namespace {

using autodiff::HomeGuard;
using tensor::dtype_name;
using tensor::is_floating;
using tensor::is_integer;
using trace::Home;

// A list of more numbers with origins than this becomes one node, which no probe can bridge.
constexpr std::size_t most_stacked_numbers = 1000;

bool is_listlike(const Value& value) {
  return value.is_sequence() || value.as<Range>() != nullptr || value.as<ListLike>() != nullptr;
}

// What a number or a nested list holds.
struct Survey {
  explicit Survey(const Value& value) { visit(value); }

  void visit(const Value& value) {
    if (value.is_tensor()) {
      const DType dtype = value.tensor().dtype();
      if (!value.is(Kind::array) && !framework) framework = dtype;
      typed = typed ? promote(*typed, dtype) : dtype;
    } else if (is_listlike(value)) {
      const DepthGuard depth;
      for (const Value& item : collect(value)) visit(item);
    } else if (value.is_number() || value.is_text()) {
      visit_scalar(value);
    } else if (const auto* unknown = value.as<Unknown>()) {
      throw unknown->refusal("a computation with");
    } else if (autodiff::Context::current().home() == Home::host && value.object() != nullptr &&
               symbolic_among(value) == nullptr) {
      throw unsupported(fmt::format("NumPy on objects, such as this {}", type_name(value)));
    } else if (value.object() != nullptr && overrides(*value.object(), "__getitem__") &&
               overrides(*value.object(), "__len__")) {
      throw unsupported(fmt::format("the conversion of a {} to a tensor", type_name(value)));
    } else if (symbolic_among(value) != nullptr) {
      throw Error("ValueError", "A KerasTensor cannot be used as input to a TensorFlow function.",
                  "use `keras.ops`, or wrap the call in `keras.layers.Lambda`");
    } else {
      throw blaming_none(
          value.is_none(),
          Error("ValueError",
                fmt::format(
                    "Attempt to convert a value ({}) with an unsupported type (<class '{}'>) to a Tensor.",
                    clipped(repr(value)), type_name(value))));
    }
  }

  void visit_scalar(const Value& value) {
    ++scalars;
    origins = origins || value.has_origin();
    reals = reals || value.is(Kind::real);
    integers = integers || value.is(Kind::integer);
    booleans = booleans || value.is(Kind::boolean);
    texts = texts || value.is_text();
    wide = wide || (value.is(Kind::integer) && (value.integer() > INT32_MAX || value.integer() < INT32_MIN));
  }

  DType tensorflow_dtype() const {
    if (framework) return *framework;
    if (typed && (is_floating(*typed) || !reals)) return *typed;
    if (texts) return DType::string;
    if (reals || scalars == 0) return DType::float32;
    return wide ? DType::int64 : integers ? DType::int32 : DType::boolean;
  }

  DType numpy_dtype() const {
    if (scalars == 0) return typed.value_or(DType::float64);
    const DType own = texts      ? DType::string
                      : reals    ? DType::float64
                      : integers ? DType::int64
                                 : DType::boolean;
    return typed ? promote(*typed, own) : own;
  }

  // Whether TensorFlow reads these Python scalars as `dtype`.
  bool fits(DType dtype) const {
    if (texts != (dtype == DType::string)) return !texts && scalars == 0;
    if (dtype == DType::boolean) return !reals && !integers;
    return !reals || is_floating(dtype);
  }

  std::optional<DType> framework;  // of the first tensor or variable
  std::optional<DType> typed;      // of all tensors and arrays together
  std::size_t scalars = 0;
  bool origins = false;
  bool reals = false;
  bool integers = false;
  bool wide = false;
  bool booleans = false;
  bool texts = false;
};

Error ragged() {
  return {"ValueError", "cannot convert nested lists of unequal lengths to a tensor or an array"};
}

void append_scalars(const Value& value, const Shape& shape, std::size_t axis, Values& scalars) {
  if (is_listlike(value) != (axis < shape.size())) throw ragged();
  if (axis == shape.size()) return scalars.push_back(value);
  if (length(value) != shape[axis]) throw ragged();
  for (const Value& item : collect(value)) append_scalars(item, shape, axis + 1, scalars);
}

// From nested lists of Python scalars alone.
Array literal_array(const Value& value, DType dtype) {
  Shape shape;
  for (Value first = value; is_listlike(first); first = shape.back() > 0 ? item(first, 0) : Value()) {
    shape.push_back(length(first));
  }
  Values scalars;
  append_scalars(value, shape, 0, scalars);
  if (dtype == DType::string) {
    std::vector<std::string> texts;
    for (const Value& scalar : scalars) texts.push_back(scalar.is_text() ? scalar.text() : str(scalar));
    return Array::from_strings(std::move(shape), std::move(texts));
  }
  if (std::all_of(scalars.begin(), scalars.end(), std::mem_fn(&Value::is_integer))) {
    std::vector<std::int64_t> integers;
    for (const Value& scalar : scalars) integers.push_back(scalar.integer());
    return Array::from_integers(dtype, std::move(shape), integers);
  }
  std::vector<double> reals;
  for (const Value& scalar : scalars) reals.push_back(to_number(scalar));
  return Array::from_doubles(dtype, std::move(shape), reals);
}

Tensor stack_parts(const Value& list, const std::function<Tensor(const Value&)>& convert) {
  Tensors parts;
  for (const Value& item : collect(list)) parts.push_back(convert(item));
  return ops::stack(parts);
}

Tensor host_value(const Value& value, const Survey& survey, DType dtype) {
  const HomeGuard host(Home::host);
  if (value.is_tensor()) return ops::cast(autodiff::to_host(value.tensor()), dtype);
  if (value.has_origin()) return ops::cast(value.origin(), dtype);
  if (!survey.typed && !survey.origins) return autodiff::constant(literal_array(value, dtype));
  if (!survey.typed && survey.scalars > most_stacked_numbers) {
    Tensors origins;
    gather_origins(value, origins);
    return autodiff::record_without_gradient("Pack", origins, literal_array(value, dtype));
  }
  return stack_parts(value, [&](const Value& item) { return host_value(item, Survey(item), dtype); });
}

Tensor framework_value(const Value& value, const Survey& survey, DType dtype) {
  if (survey.framework)
    return stack_parts(value, [&](const Value& item) { return to_tensor_of(item, dtype); });
  if (!survey.fits(dtype)) {
    throw Error(
        "TypeError",
        fmt::format("Cannot convert {} to EagerTensor of dtype {}", clipped(repr(value)), dtype_name(dtype)),
        survey.reals ? "TensorFlow never casts by itself: use `tf.cast`, or make the tensor a float" : "");
  }
  if (survey.typed || survey.origins) return autodiff::to_framework(host_value(value, survey, dtype));
  return autodiff::constant(literal_array(value, dtype));
}

// Under NumPy's rules, a Python number adapts to any array of its own kind or a higher one. It never wraps
// around, so `pixels < 256` holds.
DType beside_python_number(DType dtype, const Value& number) {
  if (number.is(Kind::real)) return is_floating(dtype) ? dtype : DType::float64;
  if (!number.is(Kind::integer)) return dtype;
  return dtype == DType::boolean || overflows(number, dtype) ? DType::int64 : dtype;
}

Value python_scalar(const Tensor& host, std::int64_t index) {
  const Array& array = host.array();
  if (array.dtype() == DType::string) return make_bytes(array.data<std::string>()[index]);
  if (is_floating(array.dtype())) return Value(array.number(index)).with_origin(host, index);
  const std::int64_t integer = array.integer(index);
  return (array.dtype() == DType::boolean ? Value(integer != 0) : Value(integer)).with_origin(host, index);
}

Value python_lists(const Tensor& host, std::int64_t axis, std::int64_t& next) {
  if (axis == host.rank()) return python_scalar(host, next++);
  Values items;
  for (std::int64_t index = 0; index < host.extent(axis); ++index)
    items.push_back(python_lists(host, axis + 1, next));
  return Value(std::move(items));
}

}  // namespace

Tensor to_tensor(const Value& value, std::optional<DType> preferred) {
  if (value.is_framework_tensor()) return value.tensor();
  const Survey survey(value);
  const DType own = survey.tensorflow_dtype();
  const bool adapts =
      preferred && !survey.framework && survey.fits(*preferred) &&
      (is_floating(*preferred) || !survey.typed || (is_integer(own) && is_integer(*preferred)));
  return framework_value(value, survey, adapts ? *preferred : own);
}

Tensor to_tensor_of(const Value& value, DType dtype) {
  if (value.is_number() && !value.has_origin() && is_floating(dtype)) {
    return autodiff::constant(Array::scalar(dtype, value.number()));
  }
  if (!value.is_framework_tensor()) return framework_value(value, Survey(value), dtype);
  Tensor tensor = value.tensor();
  if (tensor.dtype() == dtype) return tensor;
  throw Error("ValueError",
              fmt::format("Tensor conversion requested dtype {} for Tensor with dtype {}", dtype_name(dtype),
                          dtype_name(tensor.dtype())),
              fmt::format("TensorFlow never casts by itself: use `tf.cast(..., tf.{})`", dtype_name(dtype)));
}

Tensors to_tensors(std::span<const Value> values) {
  const auto first = std::find_if(values.begin(), values.end(), std::mem_fn(&Value::is_framework_tensor));
  const DType dtype =
      first != values.end() ? first->tensor().dtype() : Survey(Value(values_of(values))).tensorflow_dtype();
  Tensors tensors;
  tensors.reserve(values.size());
  for (const Value& value : values)
    tensors.push_back(value.is_framework_tensor() ? value.tensor() : to_tensor_of(value, dtype));
  return tensors;
}

Tensor to_array(const Value& value, std::optional<DType> dtype) {
  if (value.is_none()) {
    throw blaming_none(true, Error("TypeError", "NumPy cannot compute with None"));
  }
  const Survey survey(value);
  return host_value(value, survey, dtype.value_or(survey.numpy_dtype()));
}

DType promote(DType a, DType b) {
  if (a == b || b == DType::boolean) return a;
  if (a == DType::boolean) return b;
  if (a == DType::string || b == DType::string) return DType::string;
  // The narrowest dtype that holds the values of both. DType lists the floats and then the integers, each by
  // width.
  const auto [first, second] = std::minmax(a, b);
  if (is_floating(second)) return std::max(second, DType::float32);
  if (is_floating(first)) {
    if (second <= DType::int8) return first;
    return second <= DType::int16 ? std::max(first, DType::float32) : DType::float64;
  }
  if (second == DType::int8) return DType::int16;
  const bool with_unsigned_half = first == DType::uint16 || (first == DType::int8 && second == DType::uint16);
  return with_unsigned_half ? std::max(second, DType::int32) : second;
}

bool overflows(const Value& number, DType dtype) {
  if (!number.is(Kind::integer) || !is_integer(dtype) || dtype == DType::int64) return false;
  const std::vector<std::int64_t> integers{number.integer()};
  return Array::from_integers(dtype, {}, integers).integer() != number.integer();
}

Tensors to_arrays(std::span<const Value> values, bool floating) {
  DType dtype = DType::boolean;
  for (const Value& value : values) {
    if (!value.is_number() && !value.is_none()) dtype = promote(dtype, Survey(value).numpy_dtype());
  }
  for (const Value& value : values) dtype = beside_python_number(dtype, value);
  if (floating && !is_floating(dtype)) dtype = DType::float64;
  Tensors arrays;
  for (const Value& value : values) arrays.push_back(to_array(value, dtype));
  return arrays;
}

Shape to_integers(const Value& value) {
  if (value.is_tensor()) {
    const Array array = value.tensor().array();
    if (is_floating(array.dtype()) && array.size() > 0) {
      throw error("TypeError", "expected integers, not {} values", dtype_name(array.dtype()));
    }
    return array.to_integers();
  }
  if (!is_listlike(value)) return {to_integer(value)};
  Shape integers;
  for (const Value& item : collect(value)) integers.push_back(item.is_none() ? -1 : to_integer(item));
  return integers;
}

Value to_python(const Tensor& tensor) {
  std::int64_t next = 0;
  return python_lists(autodiff::to_host(tensor), 0, next);
}

void gather_origins(const Value& value, Tensors& origins) {
  if (value.is_sequence() || value.as<ListLike>() != nullptr) {
    const DepthGuard depth;
    for (const Value& item : collect(value)) gather_origins(item, origins);
  } else if (value.is_tensor() || value.has_origin()) {
    Tensor origin = value.is_tensor() ? value.tensor() : value.whole_origin();
    if (origins.empty() || origins.back().id() != origin.id()) origins.push_back(std::move(origin));
  }
}

Value derived_number(const Value& number, std::string_view op, std::span<const Value> inputs) {
  Tensors origins;
  for (const Value& input : inputs) gather_origins(input, origins);
  if (origins.empty() || !number.is_number()) return number;
  const OpGuard guard(op);
  const HomeGuard host(Home::host);
  for (Tensor& origin : origins) origin = autodiff::to_host(origin);
  const DType dtype = beside_python_number(DType::boolean, number);
  return number.with_origin(
      autodiff::record_without_gradient("Python", origins, literal_array(number, dtype)));
}

}  // namespace whygrad::dsl
