#include "engine/analysis/rules/left_framework/cure.hpp"

#include <algorithm>
#include <set>

#include "engine/analysis/cures/cuts/tidying.hpp"
#include "engine/analysis/rules/left_framework/translation.hpp"

namespace whygrad::analysis::rules {
namespace {

// What the Trace says of one place where tensors leave.
struct Departure {
  ValueId tensor = ValueId::none;
  bool is_trained = false;
  bool has_weights = false;
};

class DetourCure {
 public:
  explicit DetourCure(const CureSite& site) : site_(site), trace_(site.trace) {}

  void read_run(const CutSite& cut) {
    cut_ = &cut;
    facts_.dtype = trace_.text(trace_.values[cut.hop.from].dtype);
    std::set<std::pair<FrameId, bool>> seen;
    for (const NodeId id : cut.routes.nodes()) {
      const Node& node = trace_.nodes[id];
      const auto leaves = std::ranges::find(node.inputs, Flow::leaves_framework, &Edge::flow);
      if (leaves != node.inputs.end() && seen.emplace(node.frame, true).second) {
        add_calls_around(node.frame);
        for (const Place place : places_of(id)) departures_.emplace(place, leaves->from);
      }
      if (takes_host_value(node) && seen.emplace(node.frame, false).second) add_entry(id);
    }
    for (std::size_t row = 0; row < trace_.nodes.size(); ++row) {
      const auto id = static_cast<NodeId>(row);
      if (!takes_host_value(trace_.nodes[id]) || !seen.emplace(trace_.nodes[id].frame, false).second)
        continue;
      if (const Place place = place_of(site_.code(id))) landmarks_.other_entries.insert(place);
    }
  }

  // A helper such as `to_numpy` may serve the log too, so its call is the place.
  std::vector<Place> places_of(NodeId node) const {
    const Place own = place_of(site_.code(node));
    const FrameId frame = trace_.nodes[node].frame;
    const Place call = frame != FrameId::none ? place_of(site_.code(trace_.frames()[frame].caller)) : Place();
    const bool is_helper = own && call && !own.parent() && as<syntax::Return>(own.statement()) != nullptr &&
                           edits::definition_of(*call.source, call.expression) && conversion_at(call);
    return is_helper ? std::vector{call} : own ? std::vector{own} : std::vector<Place>();
  }

  void add_calls_around(FrameId frame) {
    for (; frame != FrameId::none; frame = trace_.frames()[frame].caller) {
      const Code inner = site_.code(frame);
      const Place call = place_of(site_.code(trace_.frames()[frame].caller));
      const Stmt* function = inner.source != nullptr ? inner.source->function_of(inner.statement) : nullptr;
      if (!call || function == nullptr || call.statement() == inner.statement) continue;
      const std::string& name = edits::defined_by<syntax::Function>(function)->name;
      const std::string_view called = edits::last_name(call.expression);
      if (called == name ||
          (is_one_of(name, "forward call __call__") && !is_one_of(called, "fit train_on_batch")))
        landmarks_.calls.emplace(function, call);
    }
  }

  std::vector<Fix> fixes(Place exit, Place stop) {
    if (!exit || !begin_at(exit)) return {};
    Detour detour = follow();
    if (detour.way.empty() && detour.entries.empty()) return {};
    while (add_companions(detour)) detour = follow();

    std::vector<Fix> fixes{translated(exit, stop, detour)};
    for (const auto& [entry, dtype] : entry_dtypes_) {
      if (detour.entries.contains(entry) && dtype != facts_.dtype) facts_.entry_dtypes.emplace(entry, dtype);
    }
    if (facts_.entry_dtypes.empty()) return fixes;
    Fix with_cast = translated(exit, stop, detour);
    if (with_cast.edits != fixes.front().edits) fixes.push_back(std::move(with_cast));
    return fixes;
  }

  void forget_entries() { landmarks_.are_complete = false; }

 private:
  bool takes_host_value(const Node& node) const {
    const auto is_host = [&](const Edge& edge) { return trace_.values[edge.from].home == Home::host; };
    return !node.outputs.empty() && trace_.values[node.outputs[0]].home != Home::host &&
           std::ranges::any_of(node.inputs, is_host);
  }

  void add_entry(NodeId id) {
    const Node& node = trace_.nodes[id];
    const Code code = site_.code(id);
    if (code.expression != nullptr) {
      landmarks_.entries.insert(place_of(code));
      entry_dtypes_[place_of(code)] = trace_.text(trace_.values[node.outputs[0]].dtype);
    } else if (code.statement != nullptr) {
      landmarks_.entry_statements.insert(code.statement);
    }
    for (FrameId frame = node.frame; frame != FrameId::none; frame = trace_.frames()[frame].caller) {
      if (const Place call = place_of(site_.code(frame))) landmarks_.calls_around_entries.insert(call);
    }
  }

  std::size_t rank_at(Place exit) const {
    const auto found = departures_.find(exit);
    return found != departures_.end() ? trace_.values[found->second].shape.size() : 0;
  }

  bool begin_at(Place exit) {
    if (const auto conversion = conversion_at(exit)) {
      facts_.exits[exit] = {{conversion->kind}, rank_at(exit)};
      facts_.tensor = exit.at(conversion->tensor);
    } else if (const auto construction = construction_at(exit)) {
      copy_ = exit;
      facts_.exits[exit] = {{}, rank_at(exit)};
      for (const Expr* part : edits::expressions_in(construction->data)) {
        if (!facts_.tensor && as<syntax::Name>(part) != nullptr &&
            as<syntax::Display>(exit.source->parent(part)) != nullptr && !host_kind_of(exit.at(part)))
          facts_.tensor = exit.at(part);
      }
    } else if (is_host_call(exit) || method_receiver(exit, "predict predict_on_batch") != nullptr) {
      const bool is_number = reduces_to_number(exit) || exit.qualified_name().starts_with("math.");
      facts_.exits[exit] = {{is_number ? HostKind::number : HostKind::array}};
    } else {
      return edits::last_name(exit.expression) == "numpy_function" && begin_in_function(exit);
    }
    return true;
  }

  // `tf.numpy_function(f, [x], dtype)` becomes `f(x)`, and `f` computes with tensors.
  bool begin_in_function(Place call) {
    const Expr* callee = edits::argument(call.expression, 0, "func");
    const auto* inputs = as<syntax::Display>(edits::argument(call.expression, 1, "inp"));
    const edits::Definition function = edits::definition_of(*call.source, callee);
    const auto* defined = as<syntax::Function>(callee) != nullptr
                              ? as<syntax::Function>(callee)
                              : edits::defined_by<syntax::Function>(function.statement);
    if (inputs == nullptr || defined == nullptr ||
        (function && !edits::calls_of(*call.source, function).empty()))
      return false;
    const bool is_lambda = !function;
    Changes::Operands operands{callee};
    std::string holes;
    for (const Expr* input : inputs->items) {
      holes += fmt::format("{}${}", holes.empty() ? "" : ", ", operands.size());
      operands.push_back(input);
    }
    const std::size_t skipped =
        defined->parameters.size() > inputs->items.size() && defined->parameters[0].name == "self" ? 1 : 0;
    for (std::size_t at = 0; at < inputs->items.size() && at + skipped < defined->parameters.size(); ++at) {
      const syntax::Parameter& parameter = defined->parameters[at + skipped];
      std::vector<Place> reads;
      if (is_lambda) {
        for (const Expr* part : edits::expressions_in(callee)) {
          if (edits::dotted_name(part) == parameter.name) reads.push_back(call.at(part));
        }
      } else {
        const edits::Binding binding{
            .source = function.source, .statement = function.statement, .parameter = &parameter};
        for (const edits::Occurrence& read : edits::reads_of(*function.source, binding))
          reads.push_back({read.source, read.expression});
      }
      for (const Place read : reads) {
        facts_.exits[read] = {.is_implicit = true};
        if (is_lambda) base_.rename(read, "$0", {inputs->items[at]});
      }
    }
    if (is_lambda) {
      base_.replace_by(call, edits::operands(callee).back());
    } else {
      base_.replace(call, fmt::format("$0({})", holes), operands);
    }
    return true;
  }

  Detour follow() {
    if (copy_) return {.entries = {copy_}};
    std::map<Place, Held> exits;
    for (const auto& [place, exit] : facts_.exits) exits.emplace(place, exit.held);
    Detour detour = follow_detour(exits, landmarks_);
    if (!detour.way.empty() || !landmarks_.are_complete) return detour;
    forget_entries();
    return follow_detour(exits, landmarks_);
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
      for (const Expr* operand : joins ? edits::operands(place.expression) : Changes::Operands()) {
        std::set<Place> seen;
        add_exits_behind(place.at(operand), detour, !scales && step.second.slot.empty(), seen);
      }
    }
    return facts_.exits.size() > before;
  }

  void add_exits_behind(Place place, const Detour& detour, bool also_numbers, std::set<Place>& seen) {
    if (detour.way.contains(place) || !seen.insert(place).second) return;
    if (const auto conversion = conversion_at(place)) {
      const Departure departure = departure_at(place);
      const bool stays_fixed = departure.has_weights && (!departure.is_trained || is_named_as_fixed(place));
      if (conversion->kind != HostKind::number || (also_numbers && departure.is_trained && !stays_fixed))
        facts_.exits.emplace(place, Exit{{conversion->kind}, rank_at(place), stays_fixed});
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

  static bool is_named_as_fixed(Place exit) {
    const auto* assign = as<syntax::Assign>(exit.statement());
    return names_a_fixed_part(exit.text()) ||
           (assign != nullptr && names_a_fixed_part(exit.at(assign->targets.front()).text()));
  }

  Departure departure_at(Place exit) const {
    const auto found = departures_.find(exit);
    if (found == departures_.end()) return {};
    Departure departure{found->second};
    for (const ValueId value : ancestors_up_to_variables(trace_, {departure.tensor})) {
      const VariableId variable = trace_.values[value].variable;
      if (variable == VariableId::none || !trace_.variables[variable].trainable) continue;
      const auto is_it = [&](const trace::Source& source) {
        return trace_.values[source.value].variable == variable;
      };
      departure.has_weights = true;
      departure.is_trained = departure.is_trained || cut_->index.setup_holding(variable) != nullptr ||
                             std::ranges::any_of(cut_->query.sources, is_it);
    }
    return departure;
  }

  Fix translated(Place exit, Place stop, const Detour& detour) const {
    Changes changes = base_;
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
    if (copy_) return fmt::format("keep the tensors instead of copying their numbers with `{}`", name);
    if (replaced.empty() && conversion_at(exit))
      return fmt::format("remove `{}{}()`", edits::receiver(exit.expression) != nullptr ? "." : "", name);
    return fmt::format("compute this with {}'s ops", phrases(trace_).framework);
  }

  const CureSite& site_;
  const Trace& trace_;
  const CutSite* cut_ = nullptr;
  Landmarks landmarks_;
  Translation::Facts facts_;
  std::map<Place, ValueId> departures_;
  std::map<Place, std::string> entry_dtypes_;
  Place copy_;  // a constructor that is given tensors, and so is the whole detour
  Changes base_;
};

}  // namespace

std::vector<Fix> stay_in_framework(const CutSite& cut, const CureSite& site, Place stop) {
  if (starves_only_fixed_parts(site.finding)) return {};
  DetourCure cure(site);
  cure.read_run(cut);
  const std::vector<Place> exits = cure.places_of(cut.hop.node);
  return exits.empty() ? std::vector<Fix>() : cure.fixes(exits.front(), stop);
}

std::vector<Fix> stay_in_graph(const CureSite& site) {
  const Code code = site.code();
  if (code.source == nullptr) return {};
  // The first to run of those that ask for a value.
  Place exit;
  const Place blamed = place_of(code);
  const bool is_callee = blamed && as<syntax::Attribute>(blamed.expression) != nullptr && blamed.parent();
  for (const Expr* part : blamed
                              ? Changes::Operands{is_callee ? blamed.parent().expression : blamed.expression}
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
    Changes changes;
    for (const Expr* argument : as<syntax::Call>(use.expression)->arguments) {
      if (const auto shown = conversion_at(use.at(argument)))
        changes.replace_by(use.at(argument), shown->tensor);
    }
    changes.replace(use.at(as<syntax::Call>(use.expression)->callee), std::string(print));
    return {restoring("print the tensor when the graph runs", changes)};
  }
  DetourCure cure(site);
  cure.forget_entries();
  return cure.fixes(exit, {});
}

}  // namespace whygrad::analysis::rules
