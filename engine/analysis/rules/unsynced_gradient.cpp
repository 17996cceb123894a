#include "engine/analysis/rules/unsynced_gradient.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "engine/analysis/journey.hpp"
#include "engine/trace/gradient_use.hpp"

namespace whygrad::analysis::rules {
namespace replicas {
namespace {

constexpr Effect unsynced{Severity::warning, "is updated with an unaveraged gradient",
                          "are updated with unaveraged gradients"};

constexpr Threshold rank_difference{
    "rank-difference", 1e-3,
    "the share of a gradient's size by which its norm or mean differs between ranks"};
constexpr Threshold differing_steps{"differing-steps", 2, "the steps in which a gradient must differ"};

// The examples are for `torchrun --nproc-per-node 2`.
constexpr Exemption local_sgd{"local-sgd",
                              "the program changes the weights between steps, as averaging them does",
                              R"(torch.distributed.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(2, 1, bias=False))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for step in range(6):
    optimizer.zero_grad()
    with model.no_sync():
        model(torch.rand(2) + torch.distributed.get_rank()).square().backward()
    optimizer.step()
    if step % 2 == 1:
        torch.distributed.all_reduce(model.module.weight.data)
        model.module.weight.data /= 2
)",
                              Dialect::pytorch};

constexpr Exemption own_reduction{
    "own-reduction", "a communication hook decides what each rank gets, as in post-local SGD or gossip",
    R"(from torch.distributed.algorithms.ddp_comm_hooks.debugging_hooks import noop_hook
torch.distributed.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(2, 1))
model.register_comm_hook(None, noop_hook)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for step in range(3):
    optimizer.zero_grad()
    model(torch.rand(2) + torch.distributed.get_rank()).square().backward()
    optimizer.step()
)",
    Dialect::pytorch};

constexpr Exemption rank_local{"rank-local",
                               "the wrapper was told to ignore it, or it lies outside and each rank starts "
                               "with its own, as a shard does",
                               R"(torch.distributed.init_process_group("gloo")
body = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(2, 2))
shard = torch.nn.Parameter(torch.ones(2) + torch.distributed.get_rank())
optimizer = torch.optim.SGD([*body.parameters(), shard], lr=0.01)
for step in range(3):
    optimizer.zero_grad()
    (body(torch.rand(2)) @ shard).square().backward()
    optimizer.step()
)",
                               Dialect::pytorch};

bool differ(const Stats& a, const Stats& b) {
  const double slack = rank_difference.value * std::max(a.norm, b.norm);
  const double root_of_size = std::sqrt(static_cast<double>(a.size));
  return std::abs(a.norm - b.norm) > slack ||
         (!a.estimated && !b.estimated && std::abs(a.mean - b.mean) * root_of_size > slack);
}

bool can_be_compared(const HeldVariable& a, const HeldVariable& b) {
  const auto is_sound = [](const auto& gradient) {
    return gradient && gradient->size > 0 && !gradient->non_finite();
  };
  return is_sound(a.gradient) && is_sound(b.gradient) && a.gradient->size == b.gradient->size;
}

// One variable's gradients on two ranks, over the steps that both kept.
struct Comparison {
  VariableId theirs = VariableId::none;
  int compared = 0;
  int differing = 0;
  bool differs_at_once = false;
  const ReplicaStep* first = nullptr;  // that differs
  double own_norm = 0;
  double their_norm = 0;
};

std::map<VariableId, Comparison> compare(const Trace& own, const Trace& other) {
  std::map<std::pair<std::uint32_t, std::int64_t>, const OptimizerStep*> their_steps;
  for (const OptimizerStep& step : other.optimizer_steps) their_steps[{step.optimizer, step.step}] = &step;
  // A step has one for each wrapper. A variable goes with its own, or else with the first.
  std::map<std::size_t, std::vector<const ReplicaStep*>> by_step;
  for (const ReplicaStep& replica : own.gradient_use->replica_steps)
    by_step[replica.step].push_back(&replica);
  std::vector<IdSet<VariableId>> averaged;
  std::vector<bool> is_shared;
  for (const DataParallel& wrapper : own.gradient_use->wrappers) {
    averaged.push_back(set_of(wrapper.variables));
    is_shared.push_back(contains(wrapper.ranks, other.run.rank.value_or(-1)));
  }

  std::map<VariableId, Comparison> comparisons;
  for (const auto& [position, states] : by_step) {
    const OptimizerStep& step = own.optimizer_steps[position];
    const auto theirs = their_steps.find({step.optimizer, step.step});
    if (theirs == their_steps.end() || theirs->second->variables.size() != step.variables.size()) continue;
    for (std::size_t at = 0; at < step.variables.size(); ++at) {
      const HeldVariable& a = step.variables[at];
      const HeldVariable& b = theirs->second->variables[at];
      const auto found = std::find_if(states.begin(), states.end(), [&](const ReplicaStep* state) {
        return averaged[state->wrapper].contains(a.variable);
      });
      const ReplicaStep* state = found == states.end() ? states.front() : *found;
      if (!is_shared[state->wrapper] || !can_be_compared(a, b)) continue;
      Comparison& comparison = comparisons[a.variable];
      comparison.compared += a.gradient->all_zero() && b.gradient->all_zero() ? 0 : 1;
      if (!differ(*a.gradient, *b.gradient) || comparison.differing++ > 0) continue;
      comparison = {b.variable,       comparison.compared, 1, comparison.compared == 1, state,
                    a.gradient->norm, b.gradient->norm};
    }
  }
  return comparisons;
}

class Judge {
 public:
  Judge(const Trace& own, const Trace& other) : trace_(own), other_(other), index_(own), other_index_(other) {
    for (const ReplicaStep& replica : own.gradient_use->replica_steps) {
      if (replica.rewritten) rewritten_.push_back(replica.wrapper);
    }
  }

  void judge(VariableId variable, const Comparison& comparison, Findings& findings) {
    const ReplicaStep& state = *comparison.first;
    const DataParallel& wrapper = trace_.gradient_use->wrappers[state.wrapper];
    const OptimizerStep& step = trace_.optimizer_steps[state.step];
    const ValueId value = index_.version_at(variable, step.moment);
    if (value == ValueId::none) return;
    SourceFinding part{
        .rule = "unsynced-gradient",
        .effect = unsynced,
        .frame = step.frame,
        .repeats = comparison.differing,
        .first_step = comparison.differs_at_once ? std::nullopt : unless_first(step_of_run(trace_, step))};
    if (!contains(wrapper.variables, variable)) {
      describe_left_out(wrapper, variable, comparison, part);
    } else if (const NodeId bypass = find_bypass(wrapper, state.step); bypass != NodeId::none) {
      describe_bypass(wrapper, bypass, part);
    } else if (state.paused) {
      describe_pause(part);
    } else if (comparison.differs_at_once || state.own_reduction) {
      part.wording = {.cause =
                          "the ranks differ at this step, for a reason that the recording does not show"};
    } else {
      return;  // ranks with uneven inputs take different numbers of steps, and then count them differently
    }

    if (part.wording.label.empty()) part.wording.label = "each rank steps with its own gradient";
    part.wording.reason =
        "each rank then trains its own copy on its own share of the data, and the copies drift apart";
    part.wording.evidence.push_back(
        fmt::format("at step {} the gradient of `{}` has norm {:.4g} on rank {} and {:.4g} on rank {}",
                    step_of_run(trace_, step), index_.name(value), comparison.own_norm,
                    trace_.run.rank.value_or(0), comparison.their_norm, other_.run.rank.value_or(0)));
    const auto on_rank = [&](const Trace& rank, double norm) {
      return dead_end(
          {fmt::format("rank {}", rank.run.rank.value_or(0)), fmt::format("gradient norm {:.4g}", norm)});
    };
    part.wording.journey = {
        {on_rank(trace_, comparison.own_norm), on_rank(other_, comparison.their_norm)},
        {at_fault(waypoint_at(trace_, wrapper.frame, trace_.text(wrapper.type),
                              fmt::format("does not average those of {}", index_.name(value))))},
        {waypoint_at(trace_, step.frame, "optimizer step", "each rank uses its own")}};
    if (contains(rewritten_, state.wrapper) && contains(wrapper.variables, variable))
      part.exemption = &local_sgd;
    if (state.own_reduction && part.exemption == nullptr && part.wording.help.empty())
      part.exemption = &own_reduction;
    if (part.exemption != nullptr) {
      part.wording.help.clear();
    } else if (comparison.differing < differing_steps.value) {
      part.severity = Severity::note;
      part.wording.evidence.emplace_back("it differs in one step only; one more would settle it");
    }
    findings.add_for({index_.name(value), value}, std::move(part));
  }

 private:
  // The call of the outermost layer around a node; none if the wrapper is among those layers.
  std::optional<FrameId> call_outside(const DataParallel& wrapper, const Node& node) const {
    FrameId call = node.frame;
    for (ScopeId id = node.scope; id != ScopeId::none; id = trace_.scopes[id].parent) {
      const Scope& scope = trace_.scopes[id];
      if (scope.kind == ScopeKind::layer && scope.type == wrapper.type) return std::nullopt;
      if (scope.kind == ScopeKind::layer) call = scope.frame;
    }
    return call;
  }

  // The first op on the wrapper's variables in the last pass before a step, if all of them ran outside it.
  NodeId find_bypass(const DataParallel& wrapper, std::size_t step) {
    const auto [known, is_new] = bypasses_.try_emplace({&wrapper, step}, NodeId::none);
    if (!is_new) return known->second;
    const Query* pass = nullptr;
    for (const Query& query : trace_.queries) {
      if (query.kind == QueryKind::backward && query.moment <= trace_.optimizer_steps[step].moment)
        pass = &query;
    }
    if (pass == nullptr) return NodeId::none;
    const IdSet<VariableId> averaged = set_of(wrapper.variables);
    NodeId first = NodeId::none;
    for (const BackwardStep& backward : pass->steps) {
      const Node& node = trace_.nodes[backward.node];
      const auto is_averaged = [&](const Edge& edge) {
        return averaged.contains(trace_.values[edge.from].variable);
      };
      if (std::none_of(node.inputs.begin(), node.inputs.end(), is_averaged)) continue;
      if (!call_outside(wrapper, node)) return NodeId::none;
      first = std::min(first, backward.node);
    }
    return known->second = first;
  }

  void describe_bypass(const DataParallel& wrapper, NodeId bypass, SourceFinding& part) const {
    part.node = bypass;
    part.frame = call_outside(wrapper, trace_.nodes[bypass]).value_or(part.frame);
    // A method of the model's own that calls its layers is entered from further out.
    const FrameId pass = trace_.queries[index_.first_differentiated_in(bypass)].frame;
    const Symbol trainer = pass == FrameId::none ? Symbol::empty : trace_.frames()[pass].function;
    for (FrameId frame = part.frame; frame != FrameId::none; frame = trace_.frames()[frame].caller) {
      if (trace_.frames()[frame].function != trainer) continue;
      part.frame = frame;
      break;
    }
    part.wording = {.cause = fmt::format("this runs the model without its `{}`", trace_.text(wrapper.type)),
                    .label = "bypasses the wrapper",
                    .help = "call the wrapper itself, and move what this calls into the model's `forward`",
                    .related = {{trace_.location(wrapper.frame),
                                 "only a call of this wrapper makes `backward()` average"}}};
  }

  void describe_pause(SourceFinding& part) const {
    part.wording = {
        .cause = "the last forward pass before this step ran under `no_sync`",
        .help = "run the last micro-batch of each step, forward pass included, outside `no_sync`"};
    if (!trace_.run.truncated && !trace_.run.stopped && !trace_.run.failure) return;
    part.severity = Severity::note;
    part.wording.evidence.emplace_back(
        "local SGD would average the weights later; a whole run would settle it");
  }

  void describe_left_out(const DataParallel& wrapper, VariableId variable, const Comparison& comparison,
                         SourceFinding& part) const {
    if (contains(wrapper.frozen, variable)) {
      part.wording = {.cause = "the wrapper averages only what required a gradient when it was made",
                      .help = "wrap the model again after unfreezing",
                      .related = {{trace_.location(wrapper.frame), "frozen when it was wrapped here"}}};
      return;
    }
    part.wording = {
        .cause = "the wrapper averages only the parameters that its model had when it was made",
        .help = "make it a part of the model before wrapping that, or give it a wrapper of its own",
        .related = {{trace_.location(wrapper.frame), "not among this wrapper's parameters"},
                    {trace_.location(trace_.variables[variable].frame), "created here"}}};
    const ValueId own = first_used(index_, variable);
    const ValueId theirs = first_used(other_index_, comparison.theirs);
    const auto is_inside = [&](const Use& use) { return !call_outside(wrapper, trace_.nodes[use.node]); };
    const bool is_replica = own != ValueId::none && theirs != ValueId::none &&
                            (trace_.values[own].stats == other_.values[theirs].stats ||
                             std::any_of(index_.uses(own).begin(), index_.uses(own).end(), is_inside));
    if (contains(wrapper.ignored, variable) || !is_replica) part.exemption = &rank_local;
  }

  // The first version that a gradient reached, which is after any initialisation.
  static ValueId first_used(const TraceIndex& index, VariableId variable) {
    for (const ValueId version : index.versions(variable)) {
      for (const Use& use : index.uses(version)) {
        if (index.first_differentiated_in(use.node) != QueryId::none) return version;
      }
    }
    return ValueId::none;
  }

  const Trace& trace_;
  const Trace& other_;
  TraceIndex index_;
  TraceIndex other_index_;
  std::vector<std::size_t> rewritten_;  // wrappers
  std::map<std::pair<const DataParallel*, std::size_t>, NodeId> bypasses_;
};

constexpr const Exemption* exemptions[] = {&local_sgd, &own_reduction, &rank_local};
constexpr const Threshold* thresholds[] = {&rank_difference, &differing_steps};

}  // namespace
}  // namespace replicas

void check_unsynced_gradients(const Trace& own, const std::map<int, const Trace*>& by_rank,
                              Findings& findings) {
  const int rank = own.run.rank.value_or(0);
  std::set<int> partners;
  for (const DataParallel& wrapper : own.gradient_use->wrappers) {
    std::set<int> present;
    for (const int other : wrapper.ranks) {
      if (other != rank && by_rank.contains(other)) present.insert(other);
    }
    const auto next = present.upper_bound(rank);
    if (!present.empty()) partners.insert(next == present.end() ? *present.begin() : *next);
  }
  for (const int partner : partners) {
    const Trace& other = *by_rank.at(partner);
    std::optional<replicas::Judge> judge;  // its indexes are only worth making if something differs
    for (const auto& [variable, comparison] : replicas::compare(own, other)) {
      if (comparison.first == nullptr) continue;
      if (!judge) judge.emplace(own, other);
      judge->judge(variable, comparison, findings);
    }
  }
}

extern const Rule unsynced_gradient{
    .info = {
        .name = "unsynced-gradient",
        .severity = Severity::warning,
        .summary = "ranks of a data-parallel wrapper step with different gradients",
        .points_at = "the call that bypassed it, or the step",
        .why =
            "`DistributedDataParallel` averages gradients only after a call of the wrapper itself, and "
            "only those of the parameters that it was made with. Otherwise each rank trains a model of its "
            "own. Passes under `no_sync` are fine if the last one before the step is averaged. The "
            "examples are for `torchrun --nproc-per-node 2`.",
        .dialect = Dialect::pytorch,
        .bad = R"(torch.distributed.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(2, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for step in range(3):
    optimizer.zero_grad()
    model.module(torch.rand(2) + torch.distributed.get_rank()).square().backward()
    optimizer.step()
)",
        .good = R"(torch.distributed.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(2, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for step in range(3):
    optimizer.zero_grad()
    model(torch.rand(2) + torch.distributed.get_rank()).square().backward()
    optimizer.step()
)",
        .exemptions = replicas::exemptions,
        .thresholds = replicas::thresholds,
        .horizon = Horizon::few_steps}};

}  // namespace whygrad::analysis::rules
