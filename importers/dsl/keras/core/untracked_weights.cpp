#include "importers/dsl/keras/core/untracked_weights.hpp"

#include <algorithm>

#include "importers/dsl/keras/core/layer.hpp"

namespace whygrad::dsl::keras {
namespace {

using trace::VariableId;
using trace::WhyUntracked;

trace::Trace& current_trace() { return autodiff::Context::current().trace(); }

}  // namespace

void UntrackedWeights::weight_added(const Weight& weight, bool layer_was_made_in_a_call) {
  if (weight.variable.id() != VariableId::none)
    owned_[weight.variable.id()] = {weight.name, layer_was_made_in_a_call, weight.trainable};
}

// A backbone is often called once before it is frozen.
void UntrackedWeights::trainable_changed(const Weight& weight, trace::FrameId layer) {
  const VariableId variable = weight.variable.id();
  if (variable == VariableId::none) return;
  trace::Trace& trace = current_trace();
  owned_[variable].trainable = weight.trainable;
  owned_[variable].latest_change = {
      .layer = layer,
      .switched = autodiff::Context::current().frame(),
      .step = trace.queries.size() == 0 ? 0 : (trace.queries.end() - 1)->step + 1};
  if (weight.trainable) {
    for (auto& model : settled_) model.second.erase(variable);
    return;
  }
  std::erase_if(trace.weights->untracked, [&](const trace::UntrackedWeight& stated) {
    return stated.variable == variable && stated.reason != WhyUntracked::frozen &&
           stated_.erase({variable, stated.reason}) > 0;
  });
}

void UntrackedWeights::trained_while_frozen(Layer& model) {
  for (const Ref<Layer>& layer : model.flattened()) {
    for (const Ref<Weight>& weight : layer->own().trainable)
      state(weight->variable.id(), WhyUntracked::frozen);
  }
}

void UntrackedWeights::unfrozen_late(const Weight& weight) {
  const VariableId variable = weight.variable.id();
  if (stated_.contains({variable, WhyUntracked::unfrozen_late})) return;
  // That it is left out follows from this.
  stated_.emplace(variable, WhyUntracked::left_out);
  std::erase_if(current_trace().weights->untracked, [&](const trace::UntrackedWeight& stated) {
    return stated.variable == variable && stated.reason == WhyUntracked::left_out;
  });
  state(variable, WhyUntracked::unfrozen_late);
}

void UntrackedWeights::frozen_layer_called(trace::Moment began) {
  while (!frozen_calls_.empty() && frozen_calls_.back().first >= began) frozen_calls_.pop_back();
  frozen_calls_.emplace_back(began, current_trace().now());
}

// What a frozen layer reads is meant to stay.
std::set<VariableId> UntrackedWeights::newly_read(Layer& model, trace::Moment began) {
  const trace::Trace& trace = current_trace();
  std::set<VariableId>& settled = settled_[model.name()];
  std::set<VariableId> read;
  auto frozen = frozen_calls_.begin();
  for (std::size_t row = trace::row(began); row < trace.nodes.size(); ++row) {
    while (frozen != frozen_calls_.end() && trace::row(frozen->second) <= row) ++frozen;
    if (frozen != frozen_calls_.end() && trace::row(frozen->first) <= row) continue;
    for (const trace::Edge& edge : trace.nodes[static_cast<trace::NodeId>(row)].inputs) {
      const VariableId variable = trace.values[edge.from].variable;
      if (variable != VariableId::none && settled.insert(variable).second) read.insert(variable);
    }
  }
  frozen_calls_.clear();
  std::erase_if(read, [&](VariableId variable) {
    const auto owned = owned_.find(variable);
    return !trace.variables[variable].trainable || (owned != owned_.end() && !owned->second.trainable);
  });
  return read;
}

void UntrackedWeights::state(VariableId variable, WhyUntracked reason) {
  if (variable == VariableId::none || !stated_.emplace(variable, reason).second) return;
  const bool switched = reason == WhyUntracked::frozen || reason == WhyUntracked::unfrozen_late;
  trace::UntrackedWeight weight = switched ? owned_[variable].latest_change : trace::UntrackedWeight();
  weight.variable = variable;
  weight.reason = reason;
  weight.training = training;
  current_trace().weights->untracked.push_back(weight);
}

void UntrackedWeights::model_called(Layer& model, const Arguments& arguments, trace::Moment began) {
  std::set<VariableId> read = newly_read(model, began);
  if (read.empty()) return;
  for (const Ref<Weight>& weight : model.weights()) {
    if (read.erase(weight->variable.id()) > 0) state(weight->variable.id(), WhyUntracked::left_out);
  }
  // A variable that is a model's input, such as an image under optimisation, is no weight of it.
  for (const Value& given : leaves_of(arguments)) {
    if (const auto* held = given.as<VariableObject>()) read.erase(held->variable.id());
  }
  for (const VariableId variable : read) {
    const auto owned = owned_.find(variable);
    if (owned == owned_.end() || owned->second.name.empty()) {
      state(variable, WhyUntracked::plain_variable);
    } else if (!owned->second.made_in_a_call) {
      state(variable, WhyUntracked::other_layer);
    } else if (remade_.emplace(current_trace().variables[variable].frame, owned->second.name).second) {
      state(variable, WhyUntracked::made_in_call);
    }
  }
}

}  // namespace whygrad::dsl::keras
