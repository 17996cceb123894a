#include "engine/layers/training.hpp"

#include <fmt/core.h>

#include "engine/autodiff/backstage.hpp"
#include "engine/autodiff/context.hpp"
#include "engine/autodiff/tape.hpp"
#include "engine/ops/core.hpp"

namespace whygrad::layers {
namespace {

using autodiff::Context;

Tensor whole_loss(Model& model, const Item& inputs, const Objective& objective, bool training) {
  const autodiff::Guard<bool> placed(Backend::current().places_ops_at_layers, true);
  Tensor loss = objective(model({inputs.named(""), Item(training).named("training")}));
  for (const Tensor& penalty : model.losses()) loss = ops::add(loss, ops::cast(penalty, loss.dtype()));
  Context& context = Context::current();
  context.bind(context.trace().intern("loss"), loss, context.frame());
  return loss;
}

}  // namespace

Objective compiled_objective(Model& model, const Item& losses, const Item& shares, const Item& targets,
                             const Item& sample_weights) {
  return [&model, losses, shares, targets, sample_weights](const Item& outputs) {
    const Items results = outputs.is_nested() ? outputs.items : Items{outputs};
    const auto placeholders =
        model.nodes().empty() ? std::vector<const Placeholder*>() : placeholders_in(model.output());
    Tensor total;
    for (std::size_t index = 0; index < results.size(); ++index) {
      std::string name = results[index].key;
      if (name.empty() && index < placeholders.size()) name = placeholders[index]->node->layer->name();
      const auto pick = [&](const Item& given) {
        if (given.is(Item::Kind::dict)) return given[name].named("");
        const bool one_each = given.is(Item::Kind::list) && given.items.size() == results.size();
        return (one_each ? given.items[index] : given).named("");
      };
      if (pick(losses).is_none()) continue;
      Tensor term = tensor_from(batch_loss(pick(losses)),
                                {pick(targets), results[index].named(""), pick(sample_weights)});
      if (!pick(shares).is_none()) term = ops::multiply(term, as_tensor(pick(shares), term.dtype()));
      total = total ? ops::add(total, term) : term;
    }
    if (!total) throw tensor::value_error("No loss to compute.", "give `compile` a `loss`");
    return total;
  };
}

Differentiated differentiate(Model& model, const Item& inputs, const Objective& objective) {
  autodiff::Tape tape;
  tape.begin();
  const Tensor loss = whole_loss(model, inputs, objective, true);
  tape.end();
  autodiff::GradientQuery query{{loss}};
  const std::vector<Weight*> weights = model.trainable_weights();
  if (weights.empty())
    throw tensor::value_error(fmt::format("the model `{}` has no trainable weights", model.name()));
  for (const Weight* weight : weights) query.sources.push_back(weight->variable.value());
  const Tensors gradients = tape.gradient(query);
  std::vector<Update> updates;
  for (std::size_t index = 0; index < weights.size(); ++index)
    updates.push_back({gradients[index], weights[index]->variable, weights[index]->constraint});
  return {loss, std::move(updates)};
}

double run_batch(Model& model, const Item& inputs, const Objective& objective, Optimizer* optimizer) {
  if (optimizer == nullptr) {
    double loss = 0;
    autodiff::untraced([&] { loss = whole_loss(model, inputs, objective, false).array().number(); });
    return loss;
  }
  const Differentiated pass = differentiate(model, inputs, objective);
  optimizer->apply(pass.updates);
  return pass.loss.array().number();
}

}  // namespace whygrad::layers
