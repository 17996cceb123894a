#include "importers/dsl/keras/core/input_spec.hpp"

#include "importers/dsl/keras/core/graph.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl::keras {
namespace {

struct InputSpec final : Object {
  explicit InputSpec(Config given) : config(std::move(given)) {
    if (config.has("shape")) config.set("ndim", config.integers("shape").size());
  }

  std::string_view class_path() const override { return "keras.InputSpec"; }
  Value attribute(const std::string& name) override {
    return config.lists(name) ? config[name] : Value::unset();
  }

  Config config;
};

// Each of these is empty if the input fits.
std::string rank_misfit(const Config& spec, const Shape& shape) {
  const std::int64_t rank = std::ssize(shape);
  if (spec.has("ndim") && !spec.flag("allow_last_axis_squeeze") && rank != spec.integer("ndim"))
    return fmt::format("expected ndim={}, found ndim={}", spec.integer("ndim"), rank);
  if (spec.has("max_ndim") && rank > spec.integer("max_ndim"))
    return fmt::format("expected max_ndim={}, found ndim={}", spec.integer("max_ndim"), rank);
  if (spec.has("min_ndim") && rank < spec.integer("min_ndim"))
    return fmt::format("expected min_ndim={}, found ndim={}", spec.integer("min_ndim"), rank);
  return {};
}

std::string extent_misfit(const Config& spec, Shape shape) {
  for (const Value& axis : spec["axes"].is(Kind::dict) ? dict_of(spec["axes"]).keys() : Values()) {
    const Value wanted = member(spec["axes"], axis);
    const std::int64_t extent = shape[tensor::resolve_axis("InputSpec", to_integer(axis), std::ssize(shape))];
    if (!wanted.is_none() && extent >= 0 && extent != to_integer(wanted))
      return fmt::format("expected axis {} of input shape to have value {}", str(axis), str(wanted));
  }
  Shape wanted = spec.has("shape") ? spec.integers("shape") : Shape();
  for (Shape* side : {&shape, &wanted}) {
    if (spec.flag("allow_last_axis_squeeze") && !side->empty() && side->back() == 1) side->pop_back();
  }
  for (std::size_t axis = 0; axis < std::min(shape.size(), wanted.size()); ++axis) {
    if (shape[axis] >= 0 && wanted[axis] >= 0 && shape[axis] != wanted[axis])
      return "expected shape=" + describe_shape(spec.integers("shape"));
  }
  return {};
}

std::string misfit(const Config& spec, const Value& input) {
  const auto* symbolic = input.as<KerasTensor>();
  if (symbolic == nullptr && !input.is_tensor()) return "expected a tensor, found " + describe_value(input);
  const Shape shape = symbolic != nullptr ? symbolic->shape : input.tensor().shape();
  const DType dtype = symbolic != nullptr ? symbolic->dtype : input.tensor().dtype();
  if (spec.has("dtype") && to_dtype(spec["dtype"]) != dtype)
    return fmt::format("expected dtype={}, found dtype={}", dtype_name(to_dtype(spec["dtype"])),
                       dtype_name(dtype));
  std::string found = rank_misfit(spec, shape);
  if (found.empty()) found = extent_misfit(spec, shape);
  return found.empty() ? found : found + ". Full shape received: " + describe_shape(shape);
}

}  // namespace

void check_input_spec(const Layer& layer, const Value& inputs) {
  if (!truth(layer.input_spec)) return;
  const Values specs = nest::flatten(layer.input_spec);
  const Values given = nest::flatten(inputs);
  if (specs.size() != given.size()) {
    throw error("ValueError", "Layer \"{}\" expects {} input(s), but it received {} input tensors.",
                layer.name(), specs.size(), given.size());
  }
  for (std::size_t index = 0; index < specs.size(); ++index) {
    const auto* spec = specs[index].as<InputSpec>();
    if (spec == nullptr || (given[index].is_none() && spec->config.flag("optional"))) continue;
    if (const std::string found = misfit(spec->config, given[index]); !found.empty())
      throw error("ValueError", "Input {} of layer \"{}\" is incompatible with the layer: {}", index,
                  layer.name(), found);
  }
}

void add_input_spec(const Table& library) {
  library.add_class("keras.InputSpec");
  library.alias("keras.layers.InputSpec", "keras.InputSpec");
  library.add("keras.InputSpec", any_arguments, [](const Args& args) {
    return make<InputSpec>(
        Config("InputSpec",
               "dtype=None, shape=None, ndim=None, max_ndim=None, min_ndim=None, axes=None, "
               "allow_last_axis_squeeze=False, name=None, optional=False",
               collected(args)));
  });
}

}  // namespace whygrad::dsl::keras
