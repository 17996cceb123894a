#include "engine/analysis/rules/zero_gradient/messages.hpp"

#include "engine/analysis/code_text.hpp"
#include "engine/analysis/cures/cuts/straight_through.hpp"
#include "engine/analysis/cures/formulas/written_losses.hpp"
#include "engine/analysis/flow/non_finite_origin.hpp"
#include "engine/analysis/flow/unscaled_data.hpp"
#include "engine/analysis/rules/zero_gradient/cures.hpp"

namespace whygrad::analysis::rules {
namespace {

constexpr const char* why_units_stay_dead =
    "a ReLU passes a gradient only where its input is positive, so dead units cannot recover";
constexpr const char* cure_for_dying_units =
    "lower the learning rate or any penalty on these activations, or use a leaky ReLU";
constexpr const char* why_zero_factors_matter = "the gradient of one factor is proportional to the other";

// Puts an op that was given a gradient and passed none of it on into words.
class ZeroMessage {
 public:
  ZeroMessage(const TraceIndex& index, const Query& query, const ZeroOrigin& origin, bool in_training)
      : index_(index),
        trace_(index.trace),
        query_(query),
        origin_(origin),
        node_(trace_.nodes[origin.step->node]),
        op_(index.op(node_)),
        name_(quoted_op(trace_, node_)),
        input_(trace_.values[origin.input]),
        incoming_(main_incoming(*origin.step)),
        in_training_(in_training) {}

  Wording describe() const {
    Wording wording = describe_cause();
    if (input_.stats.size > 0 && zero_operand(index_, origin_) == ValueId::none) {
      wording.evidence.push_back(fmt::format("its input {} is {}", quoted_value(trace_, origin_.input),
                                             range_text(trace_, input_.stats)));
    }
    const auto sent = std::ranges::find(origin_.step->outgoing, origin_.input, &Gradient::value);
    if (incoming_ != nullptr && !incoming_->stats.all_zero() && sent != origin_.step->outgoing.end() &&
        !origin_.cancelled) {
      wording.evidence.push_back(fmt::format("a gradient of norm {} comes in, and {} goes on",
                                             number_text(incoming_->stats.norm / query_.loss_scale),
                                             number_text(sent->stats.norm / query_.loss_scale)));
    }
    return wording;
  }

 private:
  Wording say(std::string_view what, std::string label, std::string reason, std::string help = {}) const {
    return {.cause = fmt::format("{} {}", name_, what),
            .label = std::move(label),
            .reason = std::move(reason),
            .help = std::move(help)};
  }

  // It follows from the model's shapes and ops alone.
  static Wording for_any_data(Wording wording, Cure cure = {}) {
    wording.depends_on_values = false;
    wording.cure = std::move(cure);
    return wording;
  }

  // A Python number becomes a tensor at the place of the op that takes it, and has no name of its own.
  bool is_python_number(ValueId operand) const {
    const Node& made = trace_.producer(operand);
    return made.role == Role::constant && made.frame == node_.frame &&
           trace_.values[operand].name == Symbol::empty;
  }

  Wording describe_zero_factor(ValueId factor) const {
    Wording wording =
        say(fmt::format("multiplies it by {}, which is all zero", quoted_value(trace_, factor)),
            "multiplied by 0", why_zero_factors_matter,
            is_variable(trace_, factor) ? "initialise the weights with small random values instead of zeros"
                                        : "check why this factor is 0");
    if (!is_python_number(factor)) {
      wording.related.push_back({trace_.location(creation_frame(trace_, factor)), "all zero"});
      return wording;
    }
    const std::string_view code =
        factor_code(trace_.source_text(trace_.location(node_.frame)), node_.inputs[0].from == factor ? 0 : 1);
    const char* zero = trace_.values[factor].shape.empty() ? "0" : "all zero";
    wording.cause = code.empty() ? fmt::format("{} multiplies it by a constant that is {}", name_, zero)
                                 : fmt::format("{} multiplies it by `{}`, which is {}", name_, code, zero);
    return wording;
  }

  bool has_one_unit() const { return !input_.shape.empty() && input_.shape.back() == 1; }

  // Nothing with weights follows.
  bool is_output() const {
    return std::ranges::none_of(query_.steps, [&](const BackwardStep& step) {
      return step.node > origin_.step->node && index_.op(step.node).has(Property::contracts);
    });
  }

  Wording describe_cause() const {
    if (origin_.cancelled) return describe_cancellation();
    if (input_.stats.size == 0) {
      return say("is given no element of it", "this is empty", "a layer that is run on no rows has no effect",
                 "check the mask or the indices that select its rows");
    }
    if (normalises_one_unit(index_, node_) && zero_operand(index_, origin_) == ValueId::none) {
      return for_any_data(
          say("normalises a single unit, so it always gives the same value", "a normalisation over one unit",
              "one number minus its own mean is 0, and divided by its own size 1, whatever the number",
              "remove this normalisation, or move it in front of the layer with one output"));
    }
    constexpr double near_the_smallest_half = 1e-5;
    if (trace_.text(input_.dtype) == "float16" && incoming_ != nullptr && has_size(incoming_->stats) &&
        largest_magnitude(incoming_->stats) < near_the_smallest_half) {
      return {
          .cause = fmt::format("the gradient underflows in float16 at {}", name_),
          .label = "too small for float16",
          .reason = "float16 rounds anything below 3e-08 to 0",
          .help = fmt::format("scale the loss, as `{}` does, or use bfloat16", phrases(trace_).loss_scaler)};
    }
    if (const ValueId factor = zero_operand(index_, origin_); factor != ValueId::none)
      return describe_zero_factor(factor);
    if (node_.role == Role::custom) {
      return {.cause = fmt::format("the custom gradient of {} is all zero", name_),
              .label = "returns zeros",
              .reason = "it was given a gradient and passed none of it on",
              .help = "check what its gradient function returns for this input"};
    }
    if (run_by_a_backward_pass(trace_, node_) && op_.has(Property::linear_in_first)) {
      return {.cause = fmt::format("the second derivative of {} is 0", name_),
              .label = "made of straight pieces",
              .reason =
                  "the target is computed from a gradient, and this op's slope does not vary with its input",
              .help = "use a smooth activation such as `tanh`, `softplus` or `silu`"};
    }
    return describe_by_op();
  }

  Wording describe_by_op() const {
    if (op_.is(Operation::loss)) return describe_loss();
    if (op_.is(Operation::softmax, Operation::log_softmax)) return describe_softmax();
    if (op_.has(Property::rectifies) && input_.stats.max <= 0) return describe_dead_units();
    if (op_.is(Operation::multiply)) {
      return say("multiplies it by 0, or nearly 0, wherever a gradient arrives", "multiplied by 0",
                 why_zero_factors_matter, "check the weight or mask that it is multiplied by");
    }
    if (op_.has(Property::flat_somewhere)) {
      return say("replaces every element by a bound", "always at the bound",
                 "a clipped element no longer depends on the input",
                 "check the bounds and their order, start the value inside them, or bound it smoothly with a "
                 "sigmoid or softplus");
    }
    if (op_.has(Property::overflows)) {
      return say("underflows, or is lost in the sum that follows", "underflows here",
                 "the slope of an exponential is its value",
                 "work with logarithms, or scale the exponent down");
    }
    if (op_.has(Property::saturates)) return describe_saturation();
    if (op_.has(Property::steps)) {
      return for_any_data(
          say("is flat wherever it has a slope", "its slope is 0",
              "its result moves in steps, so the framework gives it a gradient of zeros",
              fmt::format("use a smooth stand-in such as `tanh`, or a straight-through estimator: `{}`",
                          straight_through(trace_, "hard"))),
          bind_cure(cures::straight_through_fixes, origin_.step->node));
    }
    if (op_.has(Property::selects, Property::selects_by_value, Property::plants)) {
      return say("selects none of this input's elements that matter", "nothing is taken from this input",
                 "the gradient goes only to the elements that were selected",
                 op_.is(Operation::dropout) ? "its rate is the share to drop, not the share to keep"
                                            : "check the condition, mask or indices");
    }
    if (op_.has(Property::joins)) {
      return say("puts it into a part of its result that the target never uses", "this part is not used",
                 "the gradient goes only to the elements that are taken from the result");
    }
    if (op_.has(Property::scale_invariant)) {
      return say("takes out the only thing that the target depends on", "at most rounding errors get through",
                 "a normalisation ignores the length or the mean of its input, and along an axis of one "
                 "element nothing else is left",
                 "check the axis that it runs over, and do not average its result over that axis");
    }
    if (op_.is(Operation::square, Operation::squared_difference, Operation::power, Operation::abs,
               Operation::norm))
      return describe_minimum();
    return say("passes none of it on", "the gradient becomes 0 here",
               "why its slope is 0 at this input is unknown");
  }

  Wording describe_minimum() const {
    return {.cause = fmt::format("the slope of {} is 0 at its input", name_),
            .label = "the gradient becomes 0 here",
            .reason = "the input sits exactly where this op is flat, such as at a minimum",
            .help = "start from another point, and check that the loss compares two different things"};
  }

  Wording describe_cancellation() const {
    const auto divides = [&](const Use& use) { return index_.op(use.node).is(Operation::divide); };
    if (std::ranges::any_of(index_.uses(origin_.input), divides)) {
      return {.cause = fmt::format("{} is divided by its own size, and nothing else of it counts",
                                   quoted_value(trace_, origin_.input)),
              .label = "cancels out",
              .reason =
                  "a single weight that is normalised is 1 whatever it was, so at most rounding errors get "
                  "through",
              .help = "normalise over two or more elements, or leave the division out"};
    }
    return {.cause = fmt::format("the gradient from {} is cancelled by another use of {}", name_,
                                 quoted_value(trace_, origin_.input)),
            .label = "cancels out",
            .reason = "the target depends on this value in two ways whose effects are exactly opposite",
            .help = "check whether a value is subtracted from, or divided by, itself"};
  }

  Wording describe_loss() const {
    if (has_no_labels(index_, node_)) {
      const ValueId labels = node_.inputs[1].from;
      Wording wording = say("ignores every label", "no row counts",
                            "a row whose label is the ignored index adds nothing to the loss",
                            "check the code that masks the labels, and that truncation leaves some of them");
      wording.related.push_back(
          {trace_.location(creation_frame(trace_, labels)),
           fmt::format("the labels are {}", range_text(trace_, trace_.values[labels].stats))});
      return wording;
    }
    if (op_.has(Property::shift_invariant) &&
        (has_one_unit() || (input_.shape.size() > 1 && input_.shape[1] == 1))) {
      return for_any_data(
          say("has a single class to choose from", "a softmax over one unit",
              "one class has probability 1 whatever its logit, so the loss is always 0",
              "give the model one output for each class, or use a binary cross-entropy on the logit"),
          bind_cure(cures::binary_loss_fixes, std::cref(index_), origin_.step->node));
    }
    return describe_minimum();
  }

  Wording describe_softmax() const {
    const Stats& output = trace_.values[node_.outputs[0]].stats;
    const double certainty = op_.high;
    if (output.measured() ? output.min == certainty : has_one_unit()) {
      return for_any_data(
          say("runs over a single unit, so it always gives the same value", "a softmax over one unit",
              "a softmax shares 1 among the units of an axis, and one unit gets all of it whatever its input",
              "use a sigmoid for one output, or take the softmax over the axis that has the alternatives"),
          bind_cure(cures::mend_softmax_over_one, std::cref(index_), origin_.step->node));
    }
    if (output.measured() &&
        output.max + rounding_error(trace_, output.max) < certainty - saturated_slope.value) {
      return say("is only summed or averaged over the axis that it runs over", "always sums to 1",
                 "the probabilities along that axis sum to 1 whatever the input",
                 "check the axis of the softmax, and that of the sum or mean that follows");
    }
    Wording wording =
        say("is saturated", "every output is 0 or 1",
            "when one logit is far above the rest, the probabilities no longer respond to any of them",
            "scale the logits down, and give the loss the logits rather than the probabilities");
    advise_on_unscaled_data(index_, query_, wording);
    return wording;
  }

  Wording describe_dead_units() const {
    Wording wording{.cause = fmt::format("every unit of {} is dead", name_),
                    .label = "no input is above 0",
                    .reason = why_units_stay_dead,
                    .help = "start the bias at 0 or above, or use a leaky ReLU"};
    if (input_.stats.all_zero()) {
      wording.help = "its input is exactly 0: initialise the weights before it with small random values";
    } else if (is_output()) {
      wording.help = "leave the output linear, or use softplus if it has to be positive";
    } else if (in_training_) {
      wording.help = cure_for_dying_units;
      advise_on_unscaled_data(index_, query_, wording);
    }
    return wording;
  }

  Wording describe_saturation() const {
    Wording wording = say("is saturated", "flat for every input",
                          "far from 0 its slope is smaller than the precision of a float",
                          "normalise the inputs or start with smaller weights; before a cross-entropy, pass "
                          "logits instead");
    if (in_training_) wording.help = "lower the learning rate";
    advise_on_unscaled_data(index_, query_, wording);
    if (in_training_ && is_output())
      wording.help = "check that the targets lie within its range; if they do, " + wording.help;
    return wording;
  }

  const TraceIndex& index_;
  const Trace& trace_;
  const Query& query_;
  const ZeroOrigin& origin_;
  const Node& node_;
  const OpInfo& op_;
  std::string name_;
  const Value& input_;
  const Gradient* incoming_;
  bool in_training_;
};

}  // namespace

ValueId zero_operand(const TraceIndex& index, const ZeroOrigin& origin) {
  const Node& node = index.trace.nodes[origin.step->node];
  const OpInfo& op = index.op(node);
  // A normalisation takes its weight, and then its bias, last.
  if (op.has(Property::scale_invariant) && op.has(Property::adds_bias) && node.inputs.size() > 2) {
    const ValueId weight = node.inputs[node.inputs.size() - 2].from;
    const auto is_zero = [&](ValueId value) { return index.trace.values[value].stats.all_zero(); };
    return is_zero(weight) && is_zero(node.outputs[0]) ? weight : ValueId::none;
  }
  if (!op.has(Property::multilinear, Property::contracts)) return ValueId::none;
  // What follows the two factors is a bias.
  for (std::size_t at = 0; at < std::min<std::size_t>(node.inputs.size(), 2); ++at) {
    const ValueId operand = node.inputs[at].from;
    if (operand != origin.input && index.trace.values[operand].stats.all_zero()) return operand;
  }
  return ValueId::none;
}

bool has_no_labels(const TraceIndex& index, const Node& node) {
  if (!index.op(node).is(Operation::loss) || node.inputs.size() < 2) return false;
  const Value& labels = index.trace.values[node.inputs[1].from];
  return ignored_labels(index, node) != ValueId::none ||
         (labels.domain == Domain::integer && labels.stats.size > 0 && labels.stats.max < 0);
}

Wording describe_zero_origin(const TraceIndex& index, const Query& query, const ZeroOrigin& origin,
                             bool in_training) {
  return ZeroMessage(index, query, origin, in_training).describe();
}

Wording describe_dead_layer(const TraceIndex& index, const DeadLayer& layer) {
  Wording wording{.cause = fmt::format("{} of the {} units of {} are dead", layer.usually_dead, layer.units,
                                       quoted_op(index.trace, index.trace.nodes[layer.activation])),
                  .label = "next to no input is above 0",
                  .reason = why_units_stay_dead,
                  .help = cure_for_dying_units};
  if (layer.often_all_dead)
    wording.evidence.emplace_back("in most of these steps, no unit at all gets a gradient");
  advise_on_unscaled_data(index, index.trace.queries[layer.bias.query], wording);
  return wording;
}

Wording describe_idle_bias(const ZeroOrigin& origin) {
  return {.cause = origin.cancelled ? "a later difference removes whatever is added here"
                                    : "a later normalisation or softmax removes whatever is added here",
          .label = "has no effect",
          .reason = "the gradients of the elements that share this bias sum to 0"};
}

}  // namespace whygrad::analysis::rules
