#pragma once

#include <string>
#include <vector>

#include "importers/dsl/keras/training/metric.hpp"

namespace whygrad::dsl::keras {

// What `compile` makes of `metrics` and `weighted_metrics`. The first update matches them to the model's
// outputs. Its work is unrecorded, since none of it can reach a loss.
class CompiledMetrics final : public Metric {
 public:
  static constexpr const char* path = "keras.metrics.<compiled>";

  // `output_names` is None for a model that is not functional.
  CompiledMetrics(Value plain, Value weighted, Value output_names);

  void update(const Value& y_true, const Value& y_pred, const Value& sample_weight);
  // A dict, by the names that the logs have.
  Value result() const;
  Values members() const;

 private:
  struct Member {
    Value metric;
    std::size_t output = 0;
    std::string prefix;  // `decoder_`, if there are several outputs
    bool weighted = false;
  };

  void build(const Value& y_true, const Value& y_pred);
  void add_members(const Value& given, const Value& y_true, const Value& y_pred, bool weighted);
  Values by_output(const Value& structure) const;

  Value plain_;
  Value weighted_;
  Value output_names_;
  Values names_;  // of the outputs, if there are several and they have any
  std::vector<Member> members_;
  bool built_ = false;
};

void add_compiled_metrics(const Table& library);

}  // namespace whygrad::dsl::keras
