#include "engine/analysis/rules/left_framework/cures.hpp"

#include <algorithm>
#include <set>

#include "engine/analysis/cures/cuts/tidying.hpp"
#include "engine/analysis/cures/intent.hpp"
#include "engine/analysis/rules/left_framework/callbacks.hpp"
#include "engine/analysis/rules/left_framework/run_facts.hpp"
#include "engine/analysis/rules/left_framework/translation.hpp"

namespace whygrad::analysis::cures {
namespace {

class DetourCure {
 public:
  DetourCure(const CureSite& site, RunFacts run) : trace_(site.trace), run_(std::move(run)) {
    facts_.dtype = run_.dtype;
  }

  std::vector<Fix> fixes(Place exit, Place stop) {
    if (!exit || !begin_at(exit)) return {};
    Detour detour = follow();
    if (detour.way.empty() && detour.entries.empty() && !facts_.exits.empty()) return {};
    while (add_companions(detour)) detour = follow();

    std::vector<Fix> fixes{translated(exit, stop, detour)};
    for (const auto& [entry, dtype] : run_.entry_dtypes) {
      if (detour.entries.contains(entry) && dtype != facts_.dtype) facts_.entry_dtypes.emplace(entry, dtype);
    }
    if (facts_.entry_dtypes.empty()) return fixes;
    Fix with_cast = translated(exit, stop, detour);
    if (with_cast.edits != fixes.front().edits) fixes.push_back(std::move(with_cast));
    return fixes;
  }

 private:
  bool begin_at(Place exit) {
    if (const auto conversion = conversion_at(exit)) {
      facts_.exits[exit] = {{conversion->kind}, run_.rank_at(exit)};
      facts_.tensor = exit.at(conversion->tensor);
    } else if (const auto construction = construction_at(exit)) {
      copy_ = exit;
      facts_.exits[exit] = {{}, run_.rank_at(exit)};
      for (const Expr* part : edits::expressions_in(construction->data)) {
        if (!facts_.tensor && as<syntax::Name>(part) != nullptr &&
            as<syntax::Display>(exit.source->parent(part)) != nullptr && !host_kind_of(exit.at(part)))
          facts_.tensor = exit.at(part);
      }
    } else if (const auto* store = as<syntax::Assign>(exit.statement());
               store != nullptr && edits::is_target(*exit.source, exit.expression)) {
      const Place value = exit.at(store->value);
      facts_.exits[value] = {.is_implicit = true};
      if (const Expr* tensor = without_preparations(value); tensor != value.expression)
        base_.replace_by(value, tensor);
    } else if (is_host_call(exit) || method_receiver(exit, "predict predict_on_batch") != nullptr) {
      const bool is_number = reduces_to_number(exit) || exit.qualified_name().starts_with("math.");
      facts_.exits[exit] = {{is_number ? HostKind::number : HostKind::array}};
    } else {
      return edits::last_name(exit.expression) == "numpy_function" && begin_in_function(exit);
    }
    return true;
  }

  bool begin_in_function(Place call) {
    const auto reads = call_directly(base_, cut_code(trace_, *call.source, call.statement()), call);
    for (const Place read : reads.value_or(std::vector<Place>())) facts_.exits[read] = {.is_implicit = true};
    return reads.has_value();
  }

  Detour follow() {
    if (copy_) return {.entries = {copy_}};
    std::map<Place, Held> exits;
    for (const auto& [place, exit] : facts_.exits) exits.emplace(place, exit.held);
    Detour detour = follow_detour(exits, run_.landmarks);
    if (!detour.way.empty() || !run_.landmarks.are_complete) return detour;
    run_.landmarks.are_complete = false;
    return follow_detour(exits, run_.landmarks);
  }

  // Other tensors that left in order to meet this one. A number that only scales it may well be meant as one.
  bool add_companions(const Detour& detour) {
    const std::size_t before = facts_.exits.size();
    for (const auto& step : detour.way) {
      const Place place = step.first;
      const auto* binary = as<syntax::Binary>(place.expression);
      const bool scales = binary != nullptr && binary->op != syntax::BinaryOp::add &&
                          binary->op != syntax::BinaryOp::subtract;
      const bool joins = binary != nullptr || as<syntax::Display>(place.expression) != nullptr ||
                         as<syntax::Compare>(place.expression) != nullptr || is_host_call(place) ||
                         (host_function_at(place) != nullptr && !conversion_at(place));
      for (const Expr* operand : joins ? edits::operands(place.expression) : Operands()) {
        std::set<Place> seen;
        add_exits_behind(place.at(operand), detour, !scales && step.second.slot.empty(), seen);
      }
    }
    return facts_.exits.size() > before;
  }

  void add_exits_behind(Place place, const Detour& detour, bool also_numbers, std::set<Place>& seen) {
    constexpr std::size_t farthest = 200;  // expressions
    if (detour.way.contains(place) || seen.size() > farthest || !seen.insert(place).second) return;
    if (const auto conversion = conversion_at(place)) {
      const RunFacts::Weights weights = run_.weights_behind(place);
      const bool stays_fixed = weights == RunFacts::Weights::fixed ||
                               (weights == RunFacts::Weights::trained && is_named_as_fixed(place));
      if (conversion->kind != HostKind::number ||
          (also_numbers && weights == RunFacts::Weights::trained && !stays_fixed))
        facts_.exits.emplace(place, Exit{{conversion->kind}, run_.rank_at(place), stays_fixed});
      return;
    }
    if (takes_trained_tensor(place)) {
      facts_.exits.emplace(place, Exit{{HostKind::number}});
      return;
    }
    if (as<syntax::Call>(place.expression) != nullptr && !is_host_call(place) && !host_kind_of(place)) return;
    for (const Expr* operand : edits::operands(place.expression))
      add_exits_behind(place.at(operand), detour, also_numbers, seen);
    // Data that was converted once, elsewhere, has other uses as an array.
    for (const Place origin : origins_of(place)) {
      const auto is_beside = [&](const auto& step) {
        return step.first.source == origin.source && &origin.source->block_of(step.first.statement()) ==
                                                         &origin.source->block_of(origin.statement());
      };
      if (std::ranges::any_of(detour.way, is_beside)) add_exits_behind(origin, detour, also_numbers, seen);
    }
  }

  // `math.sin(t)`, beside `math.cos(t)`. Of equal numbers, a recording follows only one.
  bool takes_trained_tensor(Place call) const {
    const auto argument_of = [](Place place) {
      const bool is_math =
          as<syntax::Call>(place.expression) != nullptr && place.qualified_name().starts_with("math.");
      return is_math ? edits::dotted_name(edits::argument(place.expression, 0)) : std::string();
    };
    const auto takes_the_same = [&](const auto& exit) {
      return exit.first.source == call.source && argument_of(exit.first) == argument_of(call) &&
             call.source->scope_of(exit.first.statement()) == call.source->scope_of(call.statement());
    };
    return is_host_call(call) && call.qualified_name().starts_with("math.") &&
           (run_.weights_behind(call) == RunFacts::Weights::trained ||
            (!argument_of(call).empty() && std::ranges::any_of(facts_.exits, takes_the_same)));
  }

  static bool is_named_as_fixed(Place exit) {
    const auto* assign = as<syntax::Assign>(exit.statement());
    return names_a_fixed_part(exit.text()) ||
           (assign != nullptr && names_a_fixed_part(exit.at(assign->targets.front()).text()));
  }

  Fix translated(Place exit, Place stop, const Detour& detour) const {
    ChangeSet changes = base_;
    std::vector<Place> values;
    if (stop) {
      changes.replace_by(stop, stopped_operand(stop));
      values.push_back(stop);
    }
    Translation translation(trace_, facts_, detour, changes);
    if (!translation.run(values)) return {};
    tidy(changes, trace_, values);
    return restoring(title(exit, translation.replaced()), changes);
  }

  std::string title(Place exit, const std::map<std::string, std::string>& replaced) const {
    const std::string_view name = edits::last_name(exit.expression);
    if (replaced.size() == 1 && !replaced.begin()->second.empty())
      return fmt::format("use `{}` instead of `{}`", replaced.begin()->second, replaced.begin()->first);
    if (copy_)
      return fmt::format("keep the tensors instead of copying their numbers with `{}`",
                         exit.at(as<syntax::Call>(exit.expression)->callee).text());
    if (replaced.empty() && conversion_at(exit))
      return fmt::format("remove `{}{}()`", edits::receiver(exit.expression) != nullptr ? "." : "", name);
    return fmt::format("compute this with {}'s ops", phrases(trace_).framework);
  }

  const Trace& trace_;
  RunFacts run_;
  Translation::Facts facts_;
  Place copy_;  // a constructor that is given tensors, and so is the whole detour
  ChangeSet base_;
};

}  // namespace

std::vector<Fix> stay_in_framework(const CureSite& site, const CutSite& cut, Place stop) {
  if (starves_only_fixed_parts(site.finding)) return {};
  return DetourCure(site, RunFacts(site, cut)).fixes(exit_of(site, cut.hop.node), stop);
}

std::vector<Fix> stay_in_graph(const CureSite& site) {
  const Code code = site.code();
  if (code.source == nullptr) return {};
  // The first to run of those that ask for a value.
  Place exit;
  const Place blamed = place_of(code);
  const bool is_callee = blamed && as<syntax::Attribute>(blamed.expression) != nullptr && blamed.parent();
  for (const Expr* part : blamed ? Operands{is_callee ? blamed.parent().expression : blamed.expression}
                                 : edits::expressions_in(code.statement)) {
    const Place place = blamed.at(part);
    const bool asks = conversion_at(place) ||
                      (is_host_call(place) && host_kind_of(place) != HostKind::number) ||
                      reduces_to_number(place);
    if (blamed || (asks && (!exit || part->extent.end_column <= exit.expression->extent.end_column)))
      exit = place;
  }
  if (!exit) return {};

  const auto conversion = conversion_at(exit);
  const Place use = exit.parent();
  const std::string_view print = cut_code(site.trace, *code.source, code.statement).print;
  if (conversion && use && is_builtin_call(use, "print") && !print.empty()) {
    ChangeSet changes;
    for (const Expr* argument : as<syntax::Call>(use.expression)->arguments) {
      if (const auto shown = conversion_at(use.at(argument)))
        changes.replace_by(use.at(argument), shown->tensor);
    }
    changes.replace(use.at(as<syntax::Call>(use.expression)->callee), std::string(print));
    return {restoring("print the tensor when the graph runs", changes)};
  }
  return DetourCure(site, {}).fixes(exit, {});
}

}  // namespace whygrad::analysis::cures
