#include "importers/dsl/keras/saved/saved_model.hpp"

#include <set>
#include <string>

#include <fmt/core.h>

#include "engine/autodiff/backstage.hpp"
#include "engine/ops/core.hpp"
#include "engine/trace/input_error.hpp"
#include "importers/dsl/program.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/table.hpp"
#include "importers/dsl/tensors/tensor_object.hpp"

namespace whygrad::dsl {
namespace {

trace::InputError weights_misfit(const Value& layer, const std::string& how) {
  return trace::InputError(
      fmt::format("the saved weights do not fit layer `{}`: {}", str(attribute(layer, "name")), how), {},
      "Keras cannot load such a file either; save the model again, or leave out `--input-shape`");
}

Values weights_outside(const Value& layer, const Values& inner_layers) {
  std::set<const Object*> theirs;
  for (const Value& inner : inner_layers) {
    for (const Value& weight : collect(attribute(inner, "weights"))) theirs.insert(weight.object());
  }
  Values weights = collect(attribute(layer, "weights"));
  std::erase_if(weights, [&](const Value& weight) { return theirs.contains(weight.object()); });
  return weights;
}

// Loading is left out of the Trace, unless it is where a NaN or an infinity comes from.
void assign_saved(const autodiff::Variable& variable, const Array& elements) {
  const tensor::Summary summary = elements.summary();
  if (summary.nans + summary.infinities == 0)
    return autodiff::unrecorded([&] { variable.assign(ops::constant(elements)); });
  autodiff::Context& context = autodiff::Context::current();
  const Tensor value = ops::constant(elements);
  context.bind(context.trace().intern("saved " + variable.name()), value, context.frame());
  variable.assign(value);
}

Value load_saved_weights(const Args& args) {
  const autodiff::CallGuard unnamed(trace::Symbol::empty);
  const std::vector<Array>& saved = Execution::current().program.saved_model->layers.at(args.integer(1));
  const Values weights = weights_outside(args[0], args[2].items());
  if (weights.size() != saved.size())
    throw weights_misfit(args[0],
                         fmt::format("it has {}, and the file holds {}", weights.size(), saved.size()));
  for (std::size_t index = 0; index < saved.size(); ++index) {
    const autodiff::Variable& variable = weights[index].as<VariableObject>()->variable;
    const Shape& shape = variable.value().shape();
    if (shape != saved[index].shape()) {
      throw weights_misfit(
          args[0],
          fmt::format("`{}` has shape {}, and the saved one {}", str(attribute(weights[index], "name")),
                      tensor::describe(shape), tensor::describe(saved[index].shape())));
    }
    // An array notes its summary when it is first measured, and other threads may be running this Program.
    assign_saved(variable, tensor::cast(saved[index].clone(), variable.dtype()));
  }
  return {};
}

}  // namespace

void add_saved_weights(const Table& library) {
  library.add(load_weights_function, "layer, index, *inner_layers", load_saved_weights);
}

}  // namespace whygrad::dsl
