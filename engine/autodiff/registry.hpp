#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "engine/autodiff/op.hpp"

namespace whygrad::autodiff {

enum class GradientState : std::uint8_t {
  differentiable,
  non_differentiable,  // gives None
  unregistered,        // raises LookupError
};

// Which ops have a gradient. Each run has its own, since models change it.
class Registry {
 public:
  struct Entry {
    std::string op;
    GradientState state = GradientState::unregistered;
    Rule user_rule;  // set by `register_gradient`
  };

  // Lists one of the engine's ops.
  void declare(std::string_view op, GradientState state);

  // `tf.RegisterGradient` and `tf.no_gradient`. Both throw KeyError if the op has an entry already.
  void register_gradient(std::string_view op, Rule rule);
  void register_no_gradient(std::string_view op);

  // Null for a name that is not listed.
  const Entry* find(std::string_view op) const;
  // Sorted by name.
  std::vector<Entry> entries() const;

 private:
  Entry& claim(std::string_view op);

  std::map<std::string, Entry, std::less<>> entries_;
};

}  // namespace whygrad::autodiff
