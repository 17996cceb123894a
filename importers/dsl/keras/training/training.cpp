#include "importers/dsl/keras/training/training.hpp"

#include <fmt/core.h>

#include "engine/autodiff/backstage.hpp"
#include "engine/autodiff/context.hpp"
#include "engine/autodiff/tape.hpp"
#include "engine/ops/core.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl::keras {
namespace {

using autodiff::Context;

Tensor whole_loss(Model& model, const Value& inputs, const Objective& objective, bool training) {
  const autodiff::Guard<bool> placed(Backend::current().places_ops_at_layers, true);
  Tensor loss = objective(call(Value(&model), Arguments{{inputs}, {{"training", training}}}));
  for (const Tensor& penalty : tensors_in(Value(model.losses())))
    loss = ops::add(loss, ops::cast(penalty, loss.dtype()));
  Context& context = Context::current();
  context.bind(context.trace().intern("loss"), loss, context.frame());
  return loss;
}

}  // namespace

Objective compiled_objective(Model& model, const Value& losses, const Value& shares, const Value& targets,
                             const Value& sample_weights) {
  return [&model, losses, shares, targets, sample_weights](const Value& outputs) {
    const Values results = nest::is_nested(outputs) ? nest::children(outputs) : Values{outputs};
    const Value names = outputs.is(Kind::dict) ? Value(nest::sorted_keys(outputs))
                                               : find_attribute(Value(&model), "output_names");
    Tensor total;
    for (std::size_t index = 0; index < results.size(); ++index) {
      const auto pick = [&](const Value& given) {
        if (given.is(Kind::dict)) return names.is_set() ? member(given, item(names, index)) : Value();
        return given.is_sequence() && given.items().size() == results.size() ? given.items()[index] : given;
      };
      if (pick(losses).is_none()) continue;
      Tensor term =
          tensor_from(batch_loss(pick(losses)), {pick(targets), results[index], pick(sample_weights)});
      if (!pick(shares).is_none()) term = ops::multiply(term, as_tensor(pick(shares), term.dtype()));
      total = total ? ops::add(total, term) : term;
    }
    if (!total) throw tensor::value_error("No loss to compute.", "give `compile` a `loss`");
    return total;
  };
}

Differentiated differentiate(Model& model, const Value& inputs, const Objective& objective) {
  autodiff::Tape tape;
  tape.begin();
  const Tensor loss = whole_loss(model, inputs, objective, true);
  tape.end();
  autodiff::GradientQuery query{{loss}};
  const Weights weights = model.trainable_weights();
  if (weights.empty())
    throw tensor::value_error(fmt::format("the model `{}` has no trainable weights", model.name()));
  for (const Ref<Weight>& weight : weights) query.sources.push_back(weight->variable.value());
  const Tensors gradients = tape.gradient(query);
  std::vector<Update> updates;
  for (std::size_t index = 0; index < weights.size(); ++index)
    updates.push_back({gradients[index], weights[index]->variable, weights[index]->constraint});
  return {loss, std::move(updates)};
}

double run_batch(Model& model, const Value& inputs, const Objective& objective, Optimizer* optimizer) {
  if (optimizer == nullptr) {
    double loss = 0;
    autodiff::untraced([&] { loss = whole_loss(model, inputs, objective, false).array().number(); });
    return loss;
  }
  const Differentiated pass = differentiate(model, inputs, objective);
  optimizer->apply(pass.updates);
  return pass.loss.array().number();
}

}  // namespace whygrad::dsl::keras
