#pragma once

#include <string>
#include <vector>

#include "engine/analysis/findings.hpp"
#include "engine/analysis/flow/trace_index.hpp"

namespace whygrad::trace {
struct Update;
}

namespace whygrad::analysis {

// Ties the Python values that compiled functions froze to what they may have caused. Python's own arithmetic
// leaves no op, so the ties go by the code of the lines that read a value and that use it.
class FrozenValues {
 public:
  explicit FrozenValues(const TraceIndex& index);

  // The one that gave `op` this operand, as a number that Python computed. Null if there is none.
  const FrozenValue* behind(const Node& op, ValueId operand) const;
  // The first that the code at this place reads or is handed, or null.
  const FrozenValue* feeding(FrameId frame) const;
  // The one that set the rate of an optimizer's step, or null.
  const FrozenValue* setting_rate(const Update& update, double rate) const;

  // Those whose `if` chose the code at this place.
  std::vector<const FrozenValue*> leading_to(FrameId frame) const;
  // Those that chose among the branches of a query's forward pass, or among its sources.
  std::vector<const FrozenValue*> deciding_before(const Query& query) const;
  // Those that chose what its function does with the gradients.
  std::vector<const FrozenValue*> deciding_after(const Query& query) const;

  // All but those that are only printed.
  std::vector<const FrozenValue*> in_use() const;

 private:
  struct Read {
    const FrozenValue* value = nullptr;
    Frame frame;
    bool decides = false;               // it stands in a condition, or bounds a loop
    std::vector<std::string> carriers;  // its own name, and those that its line hands it on to
  };

  bool feeds(const Read& read, FrameId frame) const;

  const TraceIndex& index_;
  const Trace& trace_;
  std::vector<Read> reads_;
};

// "`warmup` was 0.0 when `step` was traced, and is now 1.0"
std::string describe_change(const FrozenValue& value);

// Makes a frozen value the cause that a wording names, and gives the cure.
void blame_frozen_value(const Trace& trace, const FrozenValue& value, Wording& wording);

// The same for conditions, of which no run shows what the other branch would have done. `if_it` says what
// that would have to be, as in "uses `w`". The help that the wording had remains as the alternative.
void blame_frozen_conditions(const Trace& trace, const std::vector<const FrozenValue*>& values,
                             std::string_view if_it, Wording& wording);

}  // namespace whygrad::analysis
