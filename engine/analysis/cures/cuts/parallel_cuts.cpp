#include "engine/analysis/cures/cuts/parallel_cuts.hpp"

#include <algorithm>
#include <set>

#include "engine/analysis/cures/intent.hpp"
#include "engine/analysis/cures/joint_title.hpp"
#include "engine/analysis/flow/walk.hpp"
#include "engine/edits/revision.hpp"

namespace whygrad::analysis::cures {
namespace {

constexpr std::size_t most_parallel_cuts = 32;

bool is_written_out(const Hop& cut) {
  return cut.cut == CutKind::stop_gradient || cut.cut == CutKind::left_framework;
}

// Tells the other branches of a model from the cuts that may be meant.
class Branches {
 public:
  explicit Branches(const CutSite& cut) : cut_(cut), trace_(cut.trace) {
    for (const ValueId value : ancestors_up_to_variables(trace_, {cut.hop.from}))
      cut_off_.insert(trace_.values[value].variable);
    behind_cut_.insert(cut.hop.to);
    const auto is_behind_cut = [&](const Edge& edge) { return behind_cut_.contains(edge.from); };
    const auto is_learnt = [&](const Edge& edge) { return learnt_.contains(edge.from); };
    for (const NodeId id : cut.routes.nodes()) {
      const Node& node = trace_.nodes[id];
      for (const ValueId output : node.outputs) {
        if (std::ranges::any_of(node.inputs, is_behind_cut)) behind_cut_.insert(output);
        if (is_variable(trace_, output) || std::ranges::any_of(node.inputs, is_learnt))
          learnt_.insert(output);
      }
    }
  }

  bool has(const Hop& other) const {
    const Location place = trace_.location(frame_of(trace_, other));
    const std::string_view line = trace_.source_line(place.file, place.span.line);
    return is_written_out(other) && !behind_cut_.contains(other.to) && !names_a_fixed_part(line) &&
           line.find("whygrad") == std::string_view::npos &&  // a comment that silences it
           !is_a_correction(other.from) && frees_no_other_weights(other) && only_joins(other);
  }

 private:
  // `round(z) - z`, which an estimator adds to `z`.
  bool is_a_correction(ValueId value) const {
    const Node& node = trace_.producer(value);
    return cut_.index.op(node).is(Operation::subtract) && node.inputs.size() == 2 &&
           learnt_.contains(node.inputs[1].from);
  }

  // Those would have a finding of their own, or be meant to stay fixed.
  bool frees_no_other_weights(const Hop& other) const {
    return std::ranges::all_of(ancestors_up_to_variables(trace_, {other.from}), [&](ValueId value) {
      const VariableId variable = trace_.values[value].variable;
      return variable == VariableId::none || !trace_.variables[variable].trainable ||
             cut_off_.contains(variable);
    });
  }

  // Follows its result until that meets the first cut's.
  bool only_joins(const Hop& other) const {
    IdSet<ValueId> branch;
    branch.insert(other.to);
    bool meets_weights = false;
    bool makes_a_loss = false;
    for (std::set<ValueId> pending{other.to}; !pending.empty();) {
      const ValueId value = pending.extract(pending.begin()).value();
      const Node& node = trace_.producer(value);
      const OpInfo& op = cut_.index.op(node);
      const bool joins = op.is(Operation::add, Operation::concatenate);
      if (behind_cut_.contains(value)) {
        if (!joins) return false;
        makes_a_loss |= trace_.values[value].stats.size == 1;
        continue;
      }
      if (op.is(Operation::negate) || is_variable(trace_, value)) return false;
      makes_a_loss |= op.is(Operation::subtract, Operation::squared_difference, Operation::loss);
      for (const Edge& edge : node.inputs) {
        if (value == other.to || joins || branch.contains(edge.from) || !learnt_.contains(edge.from))
          continue;
        if (!is_variable(trace_, edge.from) || op.is(Operation::subtract)) return false;
        meets_weights = true;
      }
      for (const Hop& hop : cut_.routes.hops_from(value)) {
        if (hop.cut && hop.cut != CutKind::left_framework) return false;
        if (branch.insert(hop.to)) pending.insert(hop.to);
      }
    }
    return !(meets_weights && makes_a_loss);  // a head with a loss of its own is often kept off the model
  }

  const CutSite& cut_;
  const Trace& trace_;
  std::set<VariableId> cut_off_;  // by the first cut
  IdSet<ValueId> behind_cut_;     // computed from its result
  IdSet<ValueId> learnt_;         // computed from any variable
};

// Null unless the likeliest of these only restores a path.
const Fix* plain_removal(const std::vector<Fix>& fixes) {
  const auto first = std::ranges::find_if(fixes, [](const Fix& fix) { return !fix.edits.empty(); });
  return first != fixes.end() && first->effect == FixEffect::restores_path ? &*first : nullptr;
}

Fix joint_fix(const Fix& own, const CutSite& cut, const CureSite& site) {
  const Trace& trace = cut.trace;
  std::vector<Hop> others = cut.routes.first_cuts(site.finding.source_values);
  // A later pass of the same code is mended already.
  std::set<Location> places{trace.location(frame_of(trace, cut.hop))};
  std::erase_if(others, [&](const Hop& other) {
    return !places.insert(trace.location(frame_of(trace, other))).second;
  });
  if (others.empty()) return {};
  others.resize(std::min(others.size(), most_parallel_cuts));

  const Branches branches(cut);
  Fix joint = own;
  std::vector<std::string> titles{own.title};
  Finding finding = site.finding;
  for (const Hop& other : others) {
    if (!branches.has(other)) continue;
    finding.node = other.node;
    finding.frame = frame_of(trace, other);
    finding.location = trace.location(finding.frame);
    const Cure cure = describe_cut({trace, cut.index, cut.query, cut.routes, other}).cure;
    const std::vector<Fix> fixes = cure ? cure({trace, finding, site.sources}) : std::vector<Fix>();
    const Fix* removal = plain_removal(fixes);
    const auto all = removal != nullptr ? edits::combined(joint.edits, removal->edits) : std::nullopt;
    if (!all || all->size() == joint.edits.size()) continue;
    joint.edits = *all;
    titles.push_back(removal->title);
  }
  if (titles.size() == 1) return {};
  joint.title = joint_title(titles);
  return joint;
}

}  // namespace

Cure with_parallel_cuts(Cure own, const CutSite& cut) {
  if (!own || !is_written_out(cut.hop)) return own;
  return [own = std::move(own), cut](const CureSite& site) {
    std::vector<Fix> fixes = own(site);
    if (const Fix* removal = plain_removal(fixes))
      fixes.insert(fixes.begin(), joint_fix(*removal, cut, site));
    return fixes;
  };
}

}  // namespace whygrad::analysis::cures
