#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "engine/trace/weights.hpp"
#include "importers/dsl/keras/core/weight.hpp"

namespace whygrad::dsl::keras {

class Layer;

// Tells the Trace of the variables that a model computes with, and that its training might not know. The
// analysis drops those whose gradient is asked for after all.
class UntrackedWeights {
 public:
  void weight_added(const Weight& weight, bool layer_was_made_in_a_call);
  // `layer` is where the layer or model was constructed that it was set on.
  void trainable_changed(const Weight& weight, trace::FrameId layer);
  // After `fit` or `train_on_batch` of a model that has no trainable weight.
  void trained_while_frozen(Layer& model);

  // A graph that was traced while the weight was frozen runs after it was unfrozen.
  void unfrozen_late(const Weight& weight);

  // Each of these follows a call whose ops are those from `began` on.
  void frozen_layer_called(trace::Moment began);
  // Of an outermost layer.
  void model_called(Layer& model, const Arguments& arguments, trace::Moment began);

  trace::FrameId training = trace::FrameId::none;  // the call of `fit` or `train_on_batch`, while it lasts

 private:
  struct Owned {
    std::string name;
    bool made_in_a_call = false;
    bool trainable = true;
    trace::UntrackedWeight latest_change;
  };

  std::set<trace::VariableId> newly_read(Layer& model, trace::Moment began);
  void state(trace::VariableId variable, trace::WhyUntracked reason);

  std::map<trace::VariableId, Owned> owned_;
  std::map<std::string, std::set<trace::VariableId>> settled_;  // by the model's name
  std::set<std::pair<trace::VariableId, trace::WhyUntracked>> stated_;
  std::vector<std::pair<trace::Moment, trace::Moment>> frozen_calls_;
  std::set<std::pair<trace::FrameId, std::string>> remade_;  // a layer that each call makes anew counts once
};

}  // namespace whygrad::dsl::keras
