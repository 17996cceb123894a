#include "importers/dsl/keras/core/untracked_weights.hpp"

#include "engine/autodiff/context.hpp"
#include "engine/trace/weights.hpp"
#include "importers/dsl/keras/core/layer.hpp"

namespace whygrad::dsl::keras {

void UntrackedWeights::weight_added(const Ref<Weight>& weight, bool layer_was_made_in_a_call) {
  if (weight->variable.id() != trace::VariableId::none)
    owned_[weight->variable.id()] = {weight, layer_was_made_in_a_call};
}

void UntrackedWeights::model_called(Layer& model, const Arguments& arguments, trace::Moment began) {
  using trace::Edge, trace::NodeId, trace::VariableId, trace::WhyUntracked;
  trace::Trace& trace = autodiff::Context::current().trace();
  std::set<VariableId> read;
  for (std::size_t node = row(began); node < trace.nodes.size(); ++node) {
    for (const Edge& edge : trace.nodes[static_cast<NodeId>(node)].inputs) {
      const VariableId variable = trace.values[edge.from].variable;
      if (variable != VariableId::none && settled_.emplace(model.name(), variable).second)
        read.insert(variable);
    }
  }
  if (read.empty()) return;
  for (const Ref<Weight>& weight : model.weights()) read.erase(weight->variable.id());
  // A variable that is a model's input, such as an image under optimisation, is no weight of it.
  for (const Value& given : leaves_of(arguments)) {
    if (const auto* held = given.as<VariableObject>()) read.erase(held->variable.id());
  }
  for (const VariableId variable : read) {
    const auto owned = owned_.find(variable);
    if (owned == owned_.end()) {
      if (trace.variables[variable].trainable) trace.weights->untracked.push_back({.variable = variable});
    } else if (owned->second.weight->trainable) {
      trace.weights->untracked.push_back(
          {.variable = variable,
           .reason = owned->second.made_in_a_call ? WhyUntracked::made_in_call : WhyUntracked::other_layer});
    }
  }
}

}  // namespace whygrad::dsl::keras
