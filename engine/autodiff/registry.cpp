#include "engine/autodiff/registry.hpp"

#include <fmt/core.h>

namespace whygrad::autodiff {

void Registry::declare(std::string_view op, GradientState state) {
  entries_[std::string(op)] = {.op = std::string(op), .state = state};
}

Registry::Entry& Registry::claim(std::string_view op) {
  Entry& entry = entries_[std::string(op)];
  if (entry.state != GradientState::unregistered) {
    throw tensor::Error(
        "KeyError", fmt::format("Registering two gradient with name '{}'!", op),
        "the registry has an entry for this op; wrap its call in a `@tf.custom_gradient` function instead");
  }
  entry.op = op;
  return entry;
}

void Registry::register_gradient(std::string_view op, Rule rule) {
  Entry& entry = claim(op);
  entry.state = GradientState::differentiable;
  entry.user_rule = std::move(rule);
}

void Registry::register_no_gradient(std::string_view op) {
  claim(op).state = GradientState::non_differentiable;
}

const Registry::Entry* Registry::find(std::string_view op) const {
  const auto found = entries_.find(op);
  return found == entries_.end() ? nullptr : &found->second;
}

std::vector<Registry::Entry> Registry::entries() const {
  std::vector<Entry> listed;
  listed.reserve(entries_.size());
  for (const auto& [op, entry] : entries_) listed.push_back(entry);
  return listed;
}

}  // namespace whygrad::autodiff
