#include "importers/dsl/tensorflow/graphs/frozen_values.hpp"

#include <algorithm>
#include <cmath>

#include "engine/trace/weights.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/tensorflow/graphs/symbols.hpp"

namespace whygrad::dsl {
namespace {

bool is_one_number(const Value& value) {
  return value.is_tensor() && !value.is(Kind::variable) && value.tensor().rank() == 0 &&
         value.tensor().dtype() != DType::string;
}

bool can_be_frozen(const Value& value) {
  return value.is_none() || value.is_number() || value.is_text() ||
         (value.is_tensor() && symbol_of(value) == nullptr);
}

// A scalar tensor as the number that it holds, and an array as it is now.
Value comparable(const Value& value) {
  if (!is_one_number(value)) return value.is(Kind::array) ? Value(value.tensor()) : value;
  const Array array = value.tensor().array();
  return tensor::is_floating(array.dtype()) ? Value(array.number()) : Value(array.integer());
}

bool is_unchanged(const Value& a, const Value& b) {
  if (a.is_tensor() && b.is_tensor()) return a.tensor().key() == b.tensor().key();
  if (a.is_tensor() || b.is_tensor()) return false;
  return equals(a, b) || (a.is_number() && b.is_number() && std::isnan(a.number()) && std::isnan(b.number()));
}

std::string shown(const Value& value, bool is_later) {
  if (!value.is_tensor()) return clipped(repr(value));
  const char* noun = value.is(Kind::variable) ? "variable" : value.is(Kind::array) ? "array" : "tensor";
  return fmt::format("{} {}", is_later ? "another" : value.is(Kind::array) ? "an" : "a", noun);
}

}  // namespace

void FrozenValues::note(PythonRead read) {
  if (!can_be_frozen(read.value) || !known_reads_.emplace(read.expression, read.owner, read.name).second)
    return;
  read.value = comparable(read.value);
  Execution& execution = Execution::current();
  if (!execution.context.rehearsing()) reads_.push_back({std::move(read), execution.frame(), {}});
}

void FrozenValues::note_setting(const Value& owner, const std::string& attribute, const Value& value) {
  settings_.try_emplace({owner.object(), attribute}, Setting{owner, value});
}

Value FrozenValues::setting(const Value& owner, const std::string& attribute) const {
  const auto found = settings_.find({owner.object(), attribute});
  return found != settings_.end() ? found->second.value : Value::unset();
}

// What the function itself changed while it was traced has not changed since.
void FrozenValues::finish(const std::set<autodiff::Key>& trained) {
  const autodiff::Guard<Stage*> eager(Execution::current().stage, nullptr);
  known_reads_.clear();
  for (Read& read : reads_) read.latest = read.read.read_again();
  std::erase_if(reads_, [](const Read& read) { return !can_be_frozen(read.latest); });
  for (Read& read : reads_) read.latest = comparable(read.latest);

  for (const auto& [key, setting] : settings_) {
    if (trained.empty() || key.second != "trainable" || truth(setting.value)) continue;
    const Value& owner = setting.owner;
    for (const Value& weight :
         owner.is(Kind::variable) ? Values{owner} : collect(attribute(owner, "weights"))) {
      if (trained.contains(weight.tensor().key()) && !truth(attribute(weight, "trainable")))
        frozen_weights_.emplace(weight.tensor().key(), weight);
    }
  }
}

void FrozenValues::report_changes() {
  Execution& execution = Execution::current();
  if (execution.context.rehearsing()) return;
  const DepthGuard depth(execution);
  const autodiff::Guard<Stage*> eager(execution.stage, nullptr);
  report_reads();
  report_unfrozen_weights();
  for (const std::shared_ptr<FrozenValues>& inner : inner_) inner->report_changes();
}

void FrozenValues::report_reads() {
  trace::Trace& trace = Execution::current().trace;
  for (Read& entry : reads_) {
    const Value held = entry.read.read_again();
    if (!can_be_frozen(held)) continue;
    const Value now = comparable(held);
    if (is_unchanged(now, entry.latest) || is_unchanged(now, entry.read.value)) continue;
    entry.latest = now;
    const trace::Frame& frame = trace.frames()[entry.frame];
    trace::FrozenValue change{.name = entry.read.name,
                              .traced = shown(entry.read.value, false),
                              .current = shown(now, entry.read.value.is_tensor()),
                              .function = std::string(trace.text(frame.function)),
                              .frame = entry.frame};
    auto& changes = trace.run.frozen_values;
    const auto earlier = std::find_if(changes.begin(), changes.end(), [&](const trace::FrozenValue& other) {
      return other.name == change.name && other.function == change.function &&
             trace.location(other.frame).span.line == frame.location.span.line;
    });
    if (earlier == changes.end()) {
      changes.push_back(std::move(change));
    } else if (earlier->traced == change.traced) {
      earlier->current = change.current;
    }
  }
}

void FrozenValues::report_unfrozen_weights() {
  Execution& execution = Execution::current();
  std::erase_if(frozen_weights_, [&](const auto& entry) {
    const Value& weight = entry.second;
    if (!truth(attribute(weight, "trainable"))) return false;
    const trace::VariableId variable = weight.as<VariableObject>()->variable.id();
    if (variable == trace::VariableId::none) return true;
    execution.trace.weights->untracked.push_back(
        {.variable = variable, .reason = trace::WhyUntracked::unfrozen_late, .training = execution.frame()});
    return true;
  });
}

}  // namespace whygrad::dsl
