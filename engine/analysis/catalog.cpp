#include "engine/analysis/catalog.hpp"

#include <algorithm>

#include "engine/analysis/rule.hpp"

namespace whygrad::analysis {

namespace rules {
extern const Rule unconnected, variable_replaced, not_watched, outside_tape, left_framework, integer_path,
    stateful_break, stop_gradient, non_differentiable, unregistered_gradient, tape_reused, zero_gradient,
    non_finite_gradient, wrong_gradient, vanishing_gradient, exploding_gradient, modified_in_place,
    never_updated, stale_gradient, non_finite_loss, broadcast_loss, wrong_loss_input, unused_loss,
    discarded_gradient, unsynced_gradient, loss_scale_mismatch, lost_update, not_traceable;
}  // namespace rules

std::span<const Rule* const> all_rules() {
  static constexpr const Rule* list[] = {
      &rules::unconnected,           &rules::variable_replaced,   &rules::not_watched,
      &rules::outside_tape,          &rules::left_framework,      &rules::integer_path,
      &rules::stateful_break,        &rules::stop_gradient,       &rules::non_differentiable,
      &rules::unregistered_gradient, &rules::tape_reused,         &rules::zero_gradient,
      &rules::non_finite_gradient,   &rules::wrong_gradient,      &rules::vanishing_gradient,
      &rules::exploding_gradient,    &rules::modified_in_place,   &rules::never_updated,
      &rules::stale_gradient,        &rules::non_finite_loss,     &rules::broadcast_loss,
      &rules::wrong_loss_input,      &rules::unused_loss,         &rules::discarded_gradient,
      &rules::unsynced_gradient,     &rules::loss_scale_mismatch, &rules::lost_update,
      &rules::not_traceable,
  };
  return list;
}

const Rule& rule_named(std::string_view name) {
  return **std::ranges::find(all_rules(), name, [](const Rule* rule) { return rule->info.name; });
}

std::vector<const RuleInfo*> rule_catalog() {
  std::vector<const RuleInfo*> catalog;
  for (const Rule* rule : all_rules()) catalog.push_back(&rule->info);
  return catalog;
}

const RuleInfo* find_rule(std::string_view name) {
  for (const Rule* rule : all_rules()) {
    if (rule->info.name == name) return &rule->info;
  }
  return nullptr;
}

}  // namespace whygrad::analysis
