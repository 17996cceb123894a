#pragma once

#include <string>
#include <vector>

#include "importers/dsl/runtime/value.hpp"

namespace whygrad::dsl::keras {

// What `compile` makes of `loss` and `loss_weights`. The first call matches them to the model's outputs.
class CompiledLoss {
 public:
  // `output_names` is None for a model that is not functional.
  CompiledLoss(Value losses, Value weights, Value output_names);

  // The weighted sum. Empty if no output has a loss.
  Tensor operator()(const Value& y_true, const Value& y_pred, const Value& sample_weight);

  Values trackers;  // a `Mean` for each term, if there are several
  // In a graph that does not know the size of a batch, those count each batch once, and not each sample.
  bool varying_batch = false;

 private:
  struct Term {
    Values path;  // to its output
    Value loss;
    Value weight;
    std::string name;
  };

  Value conformed_targets(const Value& y_true, const Value& y_pred) const;
  void build(const Value& y_true, const Value& y_pred);
  // `choice` is a nest of positions in `listed_`, or None for an output without a loss.
  void add_terms(const Value& y_true, const Value& y_pred, Value choice, const Value& names,
                 const Values& path);

  Value losses_;
  Value weights_;
  Value output_names_;
  trace::FrameId compiled_at_;
  std::vector<std::pair<Value, Value>> listed_;  // each loss with its weight
  std::vector<Term> terms_;
  bool built_ = false;
};

// Which kind of accuracy or cross-entropy fits these shapes.
enum class Labels : std::uint8_t { binary, sparse, one_hot };
Labels kind_of_labels(const Value& y_true, const Value& y_pred);

}  // namespace whygrad::dsl::keras
