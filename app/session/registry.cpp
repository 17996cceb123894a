#include "app/session/registry.hpp"

#include "engine/ops/catalog.hpp"

namespace whygrad::session {
namespace {

RegistryEntry describe_entry(const autodiff::Registry::Entry& entry) {
  if (entry.state == autodiff::GradientState::differentiable) return {entry.op, "differentiable"};
  if (entry.state == autodiff::GradientState::non_differentiable)
    return {entry.op, "non-differentiable", "gives None"};
  return {entry.op, "unregistered", "raises LookupError"};
}

}  // namespace

std::vector<RegistryEntry> registry_entries() {
  std::vector<RegistryEntry> entries;
  for (const auto& entry : ops::standard_registry().entries()) entries.push_back(describe_entry(entry));
  return entries;
}

}  // namespace whygrad::session
