#pragma once

#include <map>
#include <set>

#include "engine/trace/ids.hpp"
#include "importers/dsl/keras/core/weight.hpp"

namespace whygrad::dsl::keras {

class Layer;

// Tells the Trace of the variables that a model computes with, and does not list among its weights.
class UntrackedWeights {
 public:
  void weight_added(const Ref<Weight>& weight, bool layer_was_made_in_a_call);
  // After a call of an outermost layer, whose ops are those from `began` on.
  void model_called(Layer& model, const Arguments& arguments, trace::Moment began);

 private:
  struct Owned {
    Ref<Weight> weight;
    bool made_in_a_call = false;
  };

  std::map<trace::VariableId, Owned> owned_;
  std::set<std::pair<std::string, trace::VariableId>> settled_;  // by the model's name
};

}  // namespace whygrad::dsl::keras
