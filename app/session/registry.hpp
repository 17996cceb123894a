#pragma once

#include <string>
#include <string_view>
#include <vector>

// The engine's gradient registry, as it is before a model changes it.
namespace whygrad::session {

struct RegistryEntry {
  std::string op;
  std::string_view state;   // `differentiable`, `non-differentiable` or `unregistered`
  std::string_view effect;  // on a query that depends on the op; empty if it is differentiable
};

// By name.
std::vector<RegistryEntry> registry_entries();

}  // namespace whygrad::session
