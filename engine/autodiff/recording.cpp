#include "engine/autodiff/recording.hpp"

#include "engine/autodiff/long_run/schedule.hpp"
#include "engine/autodiff/run_state.hpp"

namespace whygrad::autodiff {

Recording::Recording(RunState& run, trace::TapeId id, Watches watches)
    : run_(run), id_(id), watches_(watches), first_key_(run.next_key) {
  if (run.tracing != Tracing::on) return;
  run.schedule->count_recording();
  run.partly_watched_tapes.erase(id);
}

void Recording::start() {
  run_.start_listening(*this);
  listening_ = true;
}

void Recording::stop() {
  if (listening_) run_.stop_listening(*this);
  listening_ = false;
}

void Recording::track(Key key) {
  if (key < first_key_) {
    older_keys_.insert(key);
    return;
  }
  const std::size_t index = key - first_key_;
  if (index >= newer_keys_.size()) newer_keys_.resize(2 * index + 1);
  newer_keys_[index] = true;
}

void Recording::watch(const Tensor& x) {
  if (!x.is_variable()) return track(x.key());
  variables_.try_emplace(x.key(), WatchedVariable{run_.variable(x.key()), records_.size()});
}

bool Recording::tracks(const Tensor& input, std::size_t position) const {
  if (!tensor::is_floating(input.dtype()) || input.home() != Home::framework) return false;
  if (watches_everything()) return true;
  if (input.is_variable()) {
    const auto found = variables_.find(input.key());
    return found != variables_.end() && found->second.since <= position;
  }
  if (input.key() < first_key_) return older_keys_.contains(input.key());
  const std::size_t index = input.key() - first_key_;
  return index < newer_keys_.size() && newer_keys_[index];
}

bool Recording::cares_about(std::span<const Tensor> inputs) {
  bool cares = false;
  for (const Tensor& input : inputs) {
    if (input.is_variable() && watches_ == Watches::trainable_variables &&
        !variables_.contains(input.key())) {
      const std::shared_ptr<VariableState> variable = run_.variable(input.key());
      if (variable && variable->trainable) watch(input);
    }
    cares = cares || tracks(input, records_.size());
  }
  return cares;
}

void Recording::add(HeardOp op) {
  for (const Tensor& result : op.results) track(result.key());
  has_user_ops_ = has_user_ops_ || op.user_op != nullptr;
  if (run_.watching && run_.tracing == Tracing::on && id_ != unseen_tape)
    run_.partly_watched_tapes.insert(id_);
  records_.add(std::move(op));
}

std::vector<std::shared_ptr<VariableState>> Recording::watched_variables() const {
  std::vector<std::shared_ptr<VariableState>> watched;
  for (const auto& [key, entry] : variables_) {
    if (entry.variable) watched.push_back(entry.variable);
  }
  return watched;
}

}  // namespace whygrad::autodiff
