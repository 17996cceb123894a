#include "engine/analysis/history/loss_curve.hpp"
#include "engine/analysis/rules/zero_gradient/exemptions.hpp"
#include "engine/analysis/rules/zero_gradient/messages.hpp"

namespace whygrad::analysis::rules {
namespace {

constexpr Threshold satisfied_loss{"satisfied-loss", 1e-4,
                                   "a loss that has fallen to this share of its first value is satisfied"};
constexpr const Threshold* zero_thresholds[] = {&saturated_slope, &rounding_noise, &noise_margin,
                                                &nearly_all,      &satisfied_loss, &settling_steps};

constexpr Effect nearly_zero{Severity::warning, "gets next to no gradient", "get next to no gradient"};

SourceFinding zero_finding(const ZeroGradient& zero) {
  return {.rule = "zero-gradient",
          .effect = Effect::zero,
          .frame = zero.frame,
          .source_name = zero.name,
          .source = zero.source,
          .query = zero.query,
          .repeats = zero.repeats,
          .first_step = zero.first_step};
}

// Several steps up to this one have lowered the loss, and none has raised it.
bool descended_to(const LossCurve& curve, std::int64_t step) {
  const auto end = std::ranges::find_if(curve.spans, [&](const LossSpan& span) { return span.first > step; });
  constexpr int least_passes = 4;
  if (end - curve.spans.begin() < least_passes) return false;
  const double slack = 1e-3 * (curve.spans.front().high - std::prev(end)->low);
  const auto rises = [&](const LossSpan& before, const LossSpan& after) {
    return after.high > before.low + slack;
  };
  return slack > 0 && std::adjacent_find(curve.spans.begin(), end, rises) == end;
}

// The zero gradients of one query.
class ZeroSearch {
 public:
  ZeroSearch(const AnalysisContext& context, QueryId id, const LossCurve& curve,
             const std::vector<ValueId>& sources)
      : context_(context),
        index_(context.index),
        trace_(context.trace),
        query_(trace_.queries[id]),
        pass_(context.pass(id)),
        curve_(curve),
        others_learn_(std::ranges::any_of(context.verdicts[row(id)].sources, got_a_gradient)),
        dead_ops_(search_zeros([this](ValueId zero) { return is_made_by_a_dead_op(zero); })),
        learning_zeros_(search_zeros([this](ValueId zero) { return is_learning(zero); })),
        weights_(
            trace_, [this](const Node&, const Edge&, ValueId output) { return !is_variable(trace_, output); },
            [this](ValueId value) { return is_variable(trace_, value) && pass_.gradient(value) != nullptr; }),
        origins_(find_zero_origins(index_, query_, pass_, sources,
                                   [this](const ZeroOrigin& place) { return blame_rank(place); })) {}

  void report(const StarvedSource& starved, Findings& findings) {
    SourceFinding part = zero_finding(starved.zero);
    const ZeroOrigin nearest = origins_.get(starved.zero.source);
    if (nearest.step == nullptr) {
      part.wording = {.cause = "the op that makes it so was not recorded", .label = "zero in this query"};
      if (!was_recorded_in_full(trace_, query_.step)) {
        part.wording = describe_unknown_origin("it is zero", query_.step);
      } else if (!query_.seeds.empty()) {
        part.wording.cause = "the gradient that the query starts from is all zero";
      }
      return findings.add(std::move(part));
    }
    const ZeroOrigin root = root_of(nearest);
    if (has_vanished(root) || has_lost_its_main_path(root)) return;

    part.node = root.step->node;
    part.frame = place_of(trace_.nodes[root.step->node]);
    const FrozenValue* frozen = frozen_operand(root);
    part.exemption =
        frozen != nullptr && !starved.zero.first_step ? nullptr : exemption_for(starved, nearest, root);
    part.elaborate = [&context = context_, root, frozen](SourceFinding& lead) {
      const Query& query = context.trace.queries[lead.query];
      lead.path = context.pass(lead.query).main_path(lead.source);
      lead.wording = lead.exemption == &zero_exemptions::idle_bias
                         ? describe_idle_bias(root)
                         : describe_zero_origin(context.index, query, root, lead.first_step.has_value());
      if (frozen != nullptr) blame_frozen_value(context.trace, *frozen, lead.wording);
      if (lead.exemption != nullptr) lead.wording.help.clear();
      if (lead.exemption == &zero_exemptions::empty_batches ||
          lead.exemption == &zero_exemptions::not_chosen_yet)
        lead.wording.help = advice_to_run_on(lead.first_step.value_or(0));
    };
    findings.add(std::move(part));
  }

 private:
  const OpInfo& op_of(const ZeroOrigin& origin) const { return index_.op(origin.step->node); }

  // A frozen factor of 0, or a frozen condition that selects nothing.
  const FrozenValue* frozen_operand(const ZeroOrigin& origin) const {
    const Node& node = trace_.nodes[origin.step->node];
    if (const ValueId factor = zero_operand(index_, origin); factor != ValueId::none)
      return context_.frozen.behind(node, factor);
    if (!op_of(origin).is(Operation::where)) return nullptr;
    for (const Edge& edge : node.inputs) {
      if (trace_.values[edge.from].domain == Domain::boolean) return context_.frozen.behind(node, edge.from);
    }
    // A recorder leaves out a condition that is a constant.
    return context_.frozen.feeding(node.frame);
  }

  // A mask or an index zeroes gradients by design, so of several places it is the last to blame. So does the
  // slope of a ReLU, when it is differentiated again.
  int blame_rank(const ZeroOrigin& origin) const {
    if (run_by_a_backward_pass(trace_, trace_.nodes[origin.step->node])) return 3;
    if (op_of(origin).has(Property::selects, Property::plants)) return 3;
    if (origin.cancelled || sums_to_zero(origin)) return 2;
    return op_of(origin).has(Property::multilinear) ? 1 : 0;
  }

  // Among a zero and the zeros that it was computed from.
  AncestorSearch search_zeros(std::function<bool(ValueId)> wanted) const {
    const auto from_zeros = [this](const Node&, const Edge& edge, ValueId output) {
      return !is_variable(trace_, output) && trace_.values[edge.from].stats.all_zero();
    };
    return {trace_, from_zeros, std::move(wanted)};
  }

  bool is_made_by_a_dead_op(ValueId value) const {
    const BackwardStep* step = pass_.step(trace_.values[value].producer);
    if (step == nullptr || step->outgoing.empty() || !step->outgoing.front().stats.all_zero()) return false;
    const Gradient* incoming = main_incoming(*step);
    return (incoming != nullptr && !incoming->stats.all_zero()) ||
           (index_.op(value).has(Property::flat_somewhere) &&
            has_size(trace_.values[step->outgoing.front().value].stats));
  }

  bool is_learning(ValueId value) const {
    const Stats* gradient = pass_.gradient(value);
    return is_variable(trace_, value) && gradient != nullptr && !gradient->all_zero();
  }

  // The zeros that a dead ReLU sends forward starve the weights behind it, and put a square at its minimum.
  ZeroOrigin root_of(const ZeroOrigin& origin) {
    ValueId zero = zero_operand(index_, origin);
    if (zero == ValueId::none && trace_.values[origin.input].stats.all_zero()) zero = origin.input;
    const std::optional<ValueId> dead = zero == ValueId::none ? std::nullopt : dead_ops_.latest(zero);
    if (!dead) return origin;
    const BackwardStep* step = pass_.step(trace_.values[*dead].producer);
    return {step, step->outgoing.front().value};
  }

  // The gradient had all but gone already, which is the vanishing rule's to report.
  static bool has_vanished(const ZeroOrigin& origin) {
    constexpr double near_the_smallest_float = 1e-30;
    const Gradient* incoming = main_incoming(*origin.step);
    return incoming != nullptr && has_size(incoming->stats) && incoming->stats.norm < near_the_smallest_float;
  }

  // A cut leaves a bias only its penalty, which is flat at 0. The cut is the finding.
  bool has_lost_its_main_path(const ZeroOrigin& origin) const {
    const Value& input = trace_.values[origin.input];
    const auto is_about_it = [&](const MissingGradient& missing) {
      return missing.effect == Effect::partial && trace_.values[missing.source].variable == input.variable;
    };
    return input.variable != VariableId::none && input.stats.all_zero() &&
           std::ranges::any_of(context_.missing_gradients, is_about_it);
  }

  // An op inside a library's model is placed where that was made, but labels come in where it is trained.
  FrameId place_of(const Node& node) const {
    const bool is_at_construction =
        node.scope != ScopeId::none && trace_.scopes[node.scope].declared == node.frame;
    return is_at_construction && has_no_labels(index_, node) ? query_.frame : node.frame;
  }

  const Exemption* exemption_for(const StarvedSource& starved, const ZeroOrigin& nearest,
                                 const ZeroOrigin& root) {
    using namespace zero_exemptions;
    const ValueId factor = zero_operand(index_, root);
    if (factor != ValueId::none && learning_zeros_.latest(factor)) return &starts_at_zero;
    if (sums_to_zero(root)) return &idle_bias;
    if (trace_.values[root.input].stats.size == 0 && others_learn_ && is_early_in_training(trace_))
      return &not_chosen_yet;
    if (!starved.zero.first_step && !starved.flickers) return nullptr;

    // It has had gradients.
    const OpInfo& op = op_of(root);
    const Node& node = trace_.nodes[root.step->node];
    if (!root.cancelled &&
        (trace_.values[root.input].stats.size == 0 ||
         op.has(Property::selects, Property::selects_by_value, Property::plants, Property::multilinear) ||
         has_no_labels(index_, node))) {
      if (starved.flickers || others_learn_ || is_masked_by_the_model(root)) return &switched_off;
      const auto steps = static_cast<double>(steps_since(trace_, starved.zero.step));
      return steps <= settling_steps.value ? &empty_batches : nullptr;
    }
    // A cast is flat where it underflows.
    const bool is_flat = op.has(Property::flat_somewhere, Property::saturates, Property::moves);
    if (!is_flat || op.is(Operation::loss) || curve_.fell_to(satisfied_loss.value) ||
        is_margin(root, nearest))
      return &loss_satisfied;
    // A result of zeros is a dead ReLU, however it is spelt.
    const bool is_capped = op.is(Operation::clip, Operation::maximum, Operation::minimum) &&
                           !trace_.values[node.outputs[0]].stats.all_zero();
    if (is_capped && others_learn_ && curve_.fell_to(1)) return &at_its_cap;
    const bool is_at_its_best =
        op.has(Property::saturates) && !misses_a_target(root) && descended_to(curve_, query_.step);
    return is_at_its_best ? &best_at_the_limit : nullptr;
  }

  // As in `where(margin > 0, margin, 0)`, or where hard examples are mined.
  bool is_masked_by_the_model(const ZeroOrigin& origin) {
    const Edges& inputs = trace_.nodes[origin.step->node].inputs;
    const auto is_mask = [&](const Edge& edge) {
      return edge.from != origin.input && weights_.latest(edge.from);
    };
    return std::ranges::any_of(inputs, is_mask) || trace_.values[origin.input].stats.all_zero();
  }

  // A hinge, a squared hinge or a capped objective: the op's flat result is itself a term of the loss.
  bool is_margin(const ZeroOrigin& root, const ZeroOrigin& nearest) {
    const Gradient* incoming = main_incoming(*nearest.step);
    if (incoming == nullptr) return false;
    const auto is_cap = [](const OpInfo& op) {
      return op.has(Property::flat_somewhere) && !op.is(Operation::relu);
    };
    if (!is_cap(op_of(root)) && !trace_.values[incoming->value].stats.all_zero()) return false;
    const ValueId sum = sums_.from(incoming->value, [&](ValueId value) {
      const ValueId next = pass_.main_successor(value);
      if (next == ValueId::none) return next;
      const OpInfo& op = index_.op(next);
      const bool scales =
          op.is(Operation::multiply, Operation::divide) && !all_get_gradients(trace_.producer(next));
      return op.has(Property::linear) || scales || is_cap(op) ? next : ValueId::none;
    });
    return pass_.main_successor(sum) == ValueId::none;
  }

  // The op's result is compared with a target that it cannot reach.
  bool misses_a_target(const ZeroOrigin& origin) const {
    ValueId next = pass_.main_successor(trace_.nodes[origin.step->node].outputs[0]);
    bool is_difference = false;
    for (; next != ValueId::none && index_.op(next).has(Property::linear); next = pass_.main_successor(next))
      is_difference |= index_.op(next).is(Operation::subtract);
    if (next == ValueId::none) return false;
    return index_.op(next).is(Operation::loss, Operation::squared_difference) ||
           (is_difference && index_.op(next).is(Operation::square, Operation::power, Operation::abs));
  }

  bool all_get_gradients(const Node& node) const {
    return node.inputs.size() > 1 && std::ranges::all_of(node.inputs, [&](const Edge& edge) {
             return pass_.gradient(edge.from) != nullptr;
           });
  }

  bool sums_to_zero(const ZeroOrigin& origin) const {
    if (origin.cancelled) return is_shared_bias(origin.input);
    return op_of(origin).is(Operation::add, Operation::subtract, Operation::broadcast) ||
           is_fused_bias(trace_.nodes[origin.step->node], origin.input);
  }

  bool is_fused_bias(const Node& node, ValueId value) const {
    return index_.op(node).has(Property::adds_bias) && node.inputs.size() > 2 &&
           node.inputs.back().from == value && trace_.values[value].shape.size() == 1;
  }

  // The last bias of a critic, a ranker or a twin network, whose loss takes the difference of two calls.
  bool is_shared_bias(ValueId value) const {
    std::optional<bool>& known = shared_biases_[value];
    if (known) return *known;
    const auto adds_a_bias = [&](const Contribution& use) {
      const Node& node = trace_.nodes[use.step->node];
      if (!index_.op(node).is(Operation::add)) return is_fused_bias(node, value);
      return trace_.values[node.outputs[0]].shape != trace_.values[value].shape || all_get_gradients(node);
    };
    return known.emplace(is_variable(trace_, value) &&
                         std::ranges::all_of(pass_.contributions(value), adds_a_bias));
  }

  const AnalysisContext& context_;
  const TraceIndex& index_;
  const Trace& trace_;
  const Query& query_;
  const BackwardPass& pass_;
  const LossCurve& curve_;
  bool others_learn_;
  mutable SparseMap<ValueId, std::optional<bool>> shared_biases_;
  ChainEnds sums_;
  AncestorSearch dead_ops_;
  AncestorSearch learning_zeros_;
  AncestorSearch weights_;
  SparseMap<ValueId, ZeroOrigin> origins_;
};

void check_zero_gradient(const AnalysisContext& context, Findings& findings) {
  const Trace& trace = context.trace;
  const LastingZeros zeros = find_lasting_zeros(context);
  const std::map<FrameId, LossCurve> curves = loss_curves(trace);
  std::map<QueryId, std::vector<ValueId>> sources;
  for (const StarvedSource& starved : zeros.sources)
    sources[starved.zero.query].push_back(starved.zero.source);
  std::map<QueryId, ZeroSearch> searches;
  for (const StarvedSource& starved : zeros.sources) {
    const QueryId id = starved.zero.query;
    if (id != QueryId::none) {
      searches.try_emplace(id, context, id, curves.at(trace.queries[id].frame), sources[id])
          .first->second.report(starved, findings);
      continue;
    }
    SourceFinding part = zero_finding(starved.zero);
    part.wording = describe_unknown_origin("it is first zero", starved.zero.step);
    // A satisfied hinge or a mask ends a gradient too, and only the ops could tell that from dead units.
    if (starved.zero.first_step) part.severity = Severity::note;
    findings.add(std::move(part));
  }

  for (const DeadLayer& layer : zeros.layers) {
    SourceFinding part = zero_finding(layer.bias);
    part.effect = nearly_zero;
    part.node = layer.activation;
    part.frame = trace.nodes[layer.activation].frame;
    part.path = context.pass(part.query).main_path(part.source);
    part.wording = describe_dead_layer(context.index, layer);
    const LossCurve& curve = curves.at(trace.queries[part.query].frame);
    if (curve.fell_to(layer.often_all_dead ? satisfied_loss.value : 0.5))
      part.exemption = &zero_exemptions::enough_units;
    findings.add(std::move(part));
  }
}

}  // namespace

extern const Rule zero_gradient{
    .info = {.name = "zero-gradient",
             .severity = Severity::warning,
             .summary =
                 "a source's gradient is zero or only rounding noise, or a layer's units are nearly all dead",
             .points_at = "the op whose backward step turned it to zero",
             .why = "The path is intact, so nothing raises and nothing is None, but one op is flat at every "
                    "element: dead ReLUs, a saturated clip or sigmoid, `sign`, a softmax over one unit, "
                    "float16 underflow.",
             .bad = R"(x = tf.constant([[0.2, 1.1]])
w = tf.Variable([[0.5], [-0.3]])
with tf.GradientTape() as tape:
    probability = tf.nn.softmax(x @ w)
    loss = tf.reduce_sum(tf.square(probability))
tape.gradient(loss, w)
)",
             .good = R"(x = tf.constant([[0.2, 1.1]])
w = tf.Variable([[0.5], [-0.3]])
with tf.GradientTape() as tape:
    probability = tf.sigmoid(x @ w)
    loss = tf.reduce_sum(tf.square(probability))
tape.gradient(loss, w)
)",
             .exemptions = zero_exemptions::all,
             .thresholds = zero_thresholds},
    .check = check_zero_gradient};

}  // namespace whygrad::analysis::rules
