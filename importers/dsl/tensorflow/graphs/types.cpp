#include "importers/dsl/tensorflow/graphs/types.hpp"

#include <algorithm>
#include <cmath>

#include "engine/autodiff/op.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/nest.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"
#include "importers/dsl/tensorflow/graphs/leaves.hpp"
#include "importers/dsl/tensorflow/graphs/tracer.hpp"

namespace whygrad::dsl {
namespace {

// Most sizes that a model divides or pools by go into it.
constexpr std::int64_t guessed_extent = 32;
constexpr std::int64_t most_fully_guessed_axes = 3;

// `tf.TensorShape(None)`
class UnknownShape final : public Object {
 public:
  std::string_view class_path() const override { return "object"; }
  std::string repr() const override { return "TensorShape(None)"; }
  std::string str() const override { return "<unknown>"; }
  bool is_true() override { return false; }
  Value item(const Value& index) override { return index.is_integer() ? Value() : Value(this); }
  Value attribute(const std::string& name) override {
    if (name == "rank" || name == "ndims" || name == "dims") return {};
    throw unsupported(fmt::format("`{}` of a shape of unknown rank", name));
  }
  std::optional<std::int64_t> length() const override {
    throw Error("ValueError", "Cannot take the length of shape with unknown rank.");
  }
  Stream iterate() override { throw Error("ValueError", "Cannot iterate over a shape with unknown rank."); }
};

// A dataset, an iterator or a `TensorArray`, which is known by what it holds.
struct ContainerType final : Object {
  ContainerType(std::string_view path, Value contents) : path(path), contents(std::move(contents)) {}
  std::string_view class_path() const override { return "object"; }

  std::string_view path;
  Value contents;
};

Shape guessed(const StaticShape& shape) {
  Shape extents = shape.value_or(Shape());
  const bool few = std::count(extents.begin(), extents.end(), -1) <= most_fully_guessed_axes;
  std::replace(extents.begin(), extents.end(), std::int64_t{-1}, few ? guessed_extent : 4);
  return extents;
}

Value type_of_leaf(const Value& leaf) {
  if (leaf.is_framework_tensor()) {
    const Tensor x = leaf.tensor();
    const bool plain = leaf.is(Kind::tensor) && leaf.as<TensorObject>() != nullptr;
    if (is_keras_weight(leaf)) return leaf;
    const bool is_untrainable = leaf.is(Kind::variable) && !leaf.as<VariableObject>()->variable.trainable();
    const std::string_view form = plain ? "" : is_untrainable ? "untrainable variable" : class_path(leaf);
    return make<TensorType>(x.dtype(), static_shape(x), x.shape(), form);
  }
  if (!leaf.is(Kind::other) || leaf.as<TensorType>() != nullptr) return leaf;
  if (is_instance(leaf, "tf.TensorSpec")) {
    const StaticShape shape = to_static_shape(attribute(leaf, "shape"));
    return make<TensorType>(to_dtype(attribute(leaf, "dtype")), shape, guessed(shape));
  }
  for (const std::string_view path : {"tf.data.Dataset", "tf.data.Iterator"}) {
    if (is_instance(leaf, path)) return make<ContainerType>(path, attribute(leaf, "element_spec"));
  }
  if (is_instance(leaf, "tf.TensorArray"))
    return make<ContainerType>("tf.TensorArray", attribute(leaf, "dtype"));
  return leaf;
}

bool same_python_value(const Value& a, const Value& b) {
  if (a.is_tensor() || b.is_tensor()) return identical(a, b);
  if (a.is(Kind::real) && b.is(Kind::real) && std::isnan(a.number()) && std::isnan(b.number())) return true;
  return same_or_equal(a, b);
}

bool same_containers(const Value& a, const Value& b) {
  if (!nest::is_nested(a) || !nest::is_nested(b)) return true;
  const DepthGuard depth;
  const Values left = nest::children(a);
  const Values right = nest::children(b);
  return a.kind() == b.kind() &&
         std::equal(left.begin(), left.end(), right.begin(), right.end(), same_containers);
}

StaticShape common_shape(const StaticShape& a, const StaticShape& b) {
  if (!a || !b || a->size() != b->size()) return std::nullopt;
  Shape common = *a;
  for (std::size_t axis = 0; axis < common.size(); ++axis) {
    if (common[axis] != (*b)[axis]) common[axis] = -1;
  }
  return common;
}

Tracer* tracer_in_progress() { return current_stage() != nullptr ? current_stage()->tracer : nullptr; }

}  // namespace

bool is_keras_weight(const Value& leaf) {
  return leaf.is(Kind::variable) && class_path(leaf) != "types.ResourceVariable";
}

std::string describe(const StaticShape& shape) { return str(shape_value(shape)); }

Value shape_value(const StaticShape& shape) {
  return shape ? make_tensor_shape(*shape) : make<UnknownShape>();
}

StaticShape to_static_shape(const Value& shape) {
  if (shape.is_none() || shape.as<UnknownShape>() != nullptr) return std::nullopt;
  Shape extents = to_integers(shape);
  for (std::int64_t& extent : extents) extent = std::max<std::int64_t>(extent, -1);
  return extents;
}

bool covers(const StaticShape& general, const StaticShape& specific) {
  if (!general || !specific) return !general;
  return std::equal(general->begin(), general->end(), specific->begin(), specific->end(),
                    [](std::int64_t known, std::int64_t extent) { return known < 0 || known == extent; });
}

std::string TensorType::repr() const {
  return fmt::format("TensorSpec(shape={}, dtype={}, name=None)", describe(shape),
                     dsl::repr(make_dtype(dtype)));
}

Value TensorType::attribute(const std::string& name) {
  if (name == "shape") return shape_value(shape);
  if (name == "dtype") return make_dtype(dtype);
  return name == "name" ? Value() : Value::unset();
}

bool TensorType::equals(const Value& other) const {
  if (!is_instance(other, "tf.TensorSpec")) return false;
  const Value type = type_of_leaf(other);
  return type.as<TensorType>()->dtype == dtype && type.as<TensorType>()->shape == shape;
}

Value TensorType::reshaped(StaticShape other, Shape other_likely) const {
  return make<TensorType>(dtype, std::move(other), std::move(other_likely), form);
}

Value type_of_value(const Value& value) { return nest::map(value, type_of_leaf); }

bool accepts(const Value& general, const Value& specific) {
  const auto leaf_accepts = [](const Value& a, const Value& b) {
    if (const auto* wide = a.as<TensorType>()) {
      const auto* narrow = b.as<TensorType>();
      return narrow != nullptr && wide->dtype == narrow->dtype && wide->form == narrow->form &&
             covers(wide->shape, narrow->shape);
    }
    if (const auto* wide = a.as<ContainerType>()) {
      const auto* narrow = b.as<ContainerType>();
      return narrow != nullptr && wide->path == narrow->path && accepts(wide->contents, narrow->contents);
    }
    return !nest::is_nested(b) && same_python_value(a, b);
  };
  return zip_leaves(general, specific, leaf_accepts) && same_containers(general, specific);
}

Value common_type(const Value& a, const Value& b) {
  if (!same_structure(a, b)) return Value::unset();
  bool compatible = true;
  Value common = zip_map(a, b, [&](const Value& left, const Value& right) {
    const auto* one = left.as<TensorType>();
    const auto* other = right.as<TensorType>();
    if (one == nullptr || other == nullptr) {
      compatible = compatible && accepts(left, right);
      return left;
    }
    compatible = compatible && one->dtype == other->dtype;
    return one->reshaped(common_shape(one->shape, other->shape), one->likely);
  });
  return compatible ? common : Value::unset();
}

Value row_types(const Value& types) {
  return nest::map(types, [](const Value& leaf) {
    const TensorType& type = *leaf.as<TensorType>();
    if (type.shape && type.shape->empty()) throw Error("ValueError", "a scalar has no rows");
    const auto rest = [](const Shape& shape) {
      return Shape(shape.begin() + (shape.empty() ? 0 : 1), shape.end());
    };
    return type.reshaped(type.shape ? StaticShape(rest(*type.shape)) : std::nullopt, rest(type.likely));
  });
}

Value stacked_types(const Value& types, std::int64_t rows, std::int64_t likely_rows) {
  return nest::map(types, [=](const Value& leaf) {
    const auto* type = leaf.as<TensorType>();
    if (type == nullptr) throw error("TypeError", "only tensors can be stacked, not {}", type_name(leaf));
    const auto with = [](Shape shape, std::int64_t extent) {
      shape.insert(shape.begin(), extent);
      return shape;
    };
    return type->reshaped(type->shape ? StaticShape(with(*type->shape, rows)) : std::nullopt,
                          with(type->likely, likely_rows));
  });
}

Value stand_in(const Value& types) {
  Value examples = nest::map(types, [](const Value& leaf) {
    const auto* type = leaf.as<TensorType>();
    return type != nullptr ? Value(autodiff::constant(Array::zeros(type->dtype, type->likely))) : leaf;
  });
  declare_types(examples, types);
  if (Tracer* tracer = tracer_in_progress()) tracer->faithful = false;
  return examples;
}

StaticShape static_shape(const Tensor& x) {
  Tracer* tracer = tracer_in_progress();
  return tracer != nullptr ? tracer->shapes->of(x) : x.shape();
}

void declare_types(const Value& examples, const Value& types) {
  Tracer* tracer = tracer_in_progress();
  if (tracer == nullptr) return;
  zip_leaves(types, examples, [tracer](const Value& leaf, const Value& example) {
    const auto* type = leaf.as<TensorType>();
    if (type != nullptr && example.is(Kind::tensor)) tracer->shapes->declare(example.tensor(), type->shape);
    return true;
  });
}

}  // namespace whygrad::dsl
