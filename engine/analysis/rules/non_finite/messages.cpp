#include "engine/analysis/rules/non_finite/messages.hpp"

#include <algorithm>

#include "engine/analysis/rule.hpp"
#include "engine/analysis/rules/non_finite/cures.hpp"
#include "engine/analysis/rules/non_finite/op_messages.hpp"

namespace whygrad::analysis::rules {
namespace {

// A rebuilt step has only the ops with a gradient, so what made its bad data is missing. An earlier step
// shows which ops prepare the same input, and of those only a singular one turns finite numbers into others.
const Node* singular_op_on_data(const TraceIndex& index, const Origin& origin) {
  const Trace& trace = index.trace;
  const Node& reader = trace.nodes[origin.node];
  const Value& data = trace.values[origin.data];
  const auto has_no_gradient = [&](ValueId value) {
    return !is_variable(trace, value) &&
           index.first_differentiated_in(trace.values[value].producer) == QueryId::none;
  };
  if (trace.producer(origin.data).role != Role::constant) return nullptr;
  // The last batch of an epoch is often smaller than the others.
  const auto is_alike = [&](const Value& input) {
    return input.stats.size == data.stats.size ||
           (!data.shape.empty() && input.shape.size() == data.shape.size() &&
            std::equal(data.shape.begin() + 1, data.shape.end(), input.shape.begin() + 1));
  };
  std::vector<ValueId> inputs;
  for (std::size_t at = row(data.producer); at-- > 0 && inputs.empty();) {
    const Node& earlier = trace.nodes[static_cast<NodeId>(at)];
    if (earlier.frame != reader.frame || earlier.scope != reader.scope) continue;
    for (const Edge& edge : earlier.inputs) {
      const Value& input = trace.values[edge.from];
      if (is_alike(input) && input.domain == Domain::floating && !input.stats.non_finite() &&
          has_no_gradient(edge.from))
        inputs.push_back(edge.from);
    }
  }
  const auto is_data = [&](const Node&, const Edge& edge, ValueId) { return has_no_gradient(edge.from); };
  const Node* found = nullptr;
  for (const ValueId value : ancestors(trace, inputs, is_data)) {
    const Node& maker = trace.producer(value);
    if (data.stats.size == 1 && data.stats.nans > 0 && index.op(maker).is(Operation::deviation) &&
        !maker.inputs.empty() && trace.values[maker.inputs[0].from].stats.size > 1 &&
        is_alike(trace.values[maker.inputs[0].from]))
      return &maker;  // the batch has shrunk to one element
    if (singular_input(index, maker) == ValueId::none || index.op(maker).is(Operation::power) ||
        index.op(maker).has(Property::reduces))
      continue;
    if (found != nullptr && found->frame != maker.frame) return nullptr;
    found = &maker;
  }
  return found;
}

const Node* likely_maker(const TraceIndex& index, const Origin& origin, const Sighting& sighting) {
  return origin.kind == Origin::Kind::planted && sighting.is_rebuilt ? singular_op_on_data(index, origin)
                                                                     : nullptr;
}

// Below a library's training loop, every value would go by the text of that one call.
bool has_telling_name(const Trace& trace, ValueId value) {
  const FrameId frame = trace.producer(value).frame;
  return is_variable(trace, value) || trace.values[value].name != Symbol::empty ||
         std::none_of(trace.queries.begin(), trace.queries.end(),
                      [&](const Query& query) { return query.frame == frame; });
}

// An op inside a library's layer has the line that built the layer, where there is nothing to mend if the
// layer was handed a count of 0.
ValueId empty_count_given_to_library(const TraceIndex& index, const Node& node) {
  const Trace& trace = index.trace;
  const ValueId divisor = singular_input(index, node);
  if (divisor == ValueId::none || node.scope == ScopeId::none ||
      trace.scopes[node.scope].declared != node.frame)
    return ValueId::none;
  const Value& count = trace.values[divisor];
  return count.domain == Domain::integer && count.stats.all_zero() ? divisor : ValueId::none;
}

Wording describe_planted(const TraceIndex& index, const Origin& origin, const Sighting& sighting) {
  const Trace& trace = index.trace;
  const Stats& stats = trace.values[origin.data].stats;
  const std::string reader = quoted_op(trace, trace.nodes[origin.node]);
  const std::string_view what = stats.nans > 0 ? "NaN" : "an infinity";
  const bool is_anonymous = sighting.is_rebuilt && trace.producer(origin.data).role == Role::constant;
  const bool has_name = !is_anonymous && has_telling_name(trace, origin.data);
  const std::string data = has_name       ? quoted_value(trace, origin.data)
                           : is_anonymous ? "a tensor whose origin was not recorded"
                                          : "its input data";
  Wording wording{
      .cause = fmt::format("{} is given {} from {}", reader, what, data),
      .label = sighting.harm == Harm::loss ? "it enters the loss here" : "it reaches the gradient here",
      .reason =
          sighting.harm == Harm::loss
              ? "0 times NaN or infinity is NaN, so multiplying by a mask does not remove it"
              : "the backward pass multiplies by the op's inputs, and 0 times NaN or infinity is NaN, so "
                "masking the result does not help",
      .help = stats.nans > 0 ? "replace or drop the NaN before this op, not after it"
                             : "mask with a large finite number, such as `-1e9`, and never mask a whole row",
      .cure = bind_cure(cures::avoid_non_finite, std::cref(index), origin)};
  wording.evidence.push_back(
      fmt::format("{} is {} in {}", has_name ? data : "that input", non_finite_word(stats),
                  share_text(stats.nans > 0 ? stats.nans : stats.infinities, stats.size)));
  if (!has_name && !is_anonymous) {
    const Location entry = trace.location(creation_frame(trace, origin.data));
    if (!same_line(entry, trace.location(trace.nodes[origin.node].frame)))
      wording.related.push_back({entry, "the data comes in here"});
    wording.help =
        "check the data that the library is given, such as a dataset's items or an environment's rewards";
    return wording;
  }
  if (has_name) {
    wording.related.push_back(
        {trace.location(creation_frame(trace, origin.data)), fmt::format("{} here", non_finite_word(stats))});
    return wording;
  }
  if (const Node* maker = likely_maker(index, origin, sighting)) {
    const std::string op = quoted_op(trace, *maker);
    wording.cause = fmt::format("{} is given {} in data that {} computes", reader, what, op);
    wording.related.push_back({trace.location(trace.nodes[origin.node].frame), wording.label});
    wording.label = "probably born here";
    wording.cure =
        bind_cure(cures::guard_suspect, std::cref(index), trace.values[maker->outputs[0]].producer);
    wording.reason = fmt::format(
        "step {} was only watched; in the steps that were recorded, this is the one op on that input's way "
        "that is undefined for some finite numbers",
        sighting.step);
    wording.help = fmt::format("check the raw data, and whether {} can be given a 0", op);
    if (index.op(*maker).is(Operation::deviation)) {
      wording.reason = "the batch of this step has one element, whose sample standard deviation is NaN";
      wording.help = "drop a last batch of one, or take the statistic before splitting into batches";
    }
  }
  wording.help += "\n" + advice_to_record(sighting.step);
  return wording;
}

// The `where` that hides an op's bad elements from the loss, if there is one.
const Node* masking_select(const TraceIndex& index, const BackwardPass& pass, const Origin& origin) {
  const Gradient* incoming = main_incoming(*origin.step);
  if (incoming == nullptr || incoming->stats.zeros == 0) return nullptr;
  for (const ValueId value : pass.main_path(incoming->value)) {
    const Node& node = index.trace.producer(value);
    const bool has_condition =
        !node.inputs.empty() && index.trace.values[node.inputs[0].from].domain == Domain::boolean;
    if (index.op(node).is(Operation::where) && has_condition) return &node;
  }
  return nullptr;
}

void add_input_evidence(const Trace& trace, ValueId input, const std::string& name, Wording& wording) {
  const Stats& stats = trace.values[input].stats;
  if (stats.size <= 0) return;
  const bool zero_is_the_cause = stats.zeros > 0 && stats.min >= 0 && !stats.estimated;
  if (zero_is_the_cause) {
    wording.evidence.push_back(stats.size == 1
                                   ? name + " is 0"
                                   : fmt::format("{} is 0 in {}", name, share_text(stats.zeros, stats.size)));
    if (trace.values[input].name != Symbol::empty)
      wording.related.push_back({trace.location(creation_frame(trace, input)), "contains a 0"});
  } else {
    wording.evidence.push_back(fmt::format("{} is {}", name, range_text(trace, stats)));
  }
}

// The operand that an op is singular in, or else its first.
ValueId suspect_input(const TraceIndex& index, const Node& node) {
  const ValueId singular = singular_input(index, node);
  return singular != ValueId::none || node.inputs.empty() ? singular : node.inputs[0].from;
}

}  // namespace

std::string_view non_finite_word(const Stats& stats) { return stats.nans > 0 ? "NaN" : "infinite"; }

bool is_origin_known(const TraceIndex& index, const Origin& origin, const Sighting& sighting) {
  if (origin.kind == Origin::Kind::planted) return true;
  if (!sighting.is_rebuilt && sighting.harm == Harm::gradient) return true;  // a backward step shows the op
  const Trace& trace = index.trace;
  const Node& node = trace.nodes[origin.node];
  const auto is_measured = [&](const Edge& edge) {
    const Value& input = trace.values[edge.from];
    return input.stats.measured() || input.domain != Domain::floating || edge.flow == Flow::shape_only;
  };
  if (origin.kind == Origin::Kind::forward) {
    return must_be_non_finite(index, node) ||
           ((!node.inputs.empty() || !sighting.is_rebuilt) &&
            std::all_of(node.inputs.begin(), node.inputs.end(), is_measured));
  }
  // Without its input, an op's part is clear only if its slope can fail in just one way.
  const ValueId input = suspect_input(index, node);
  return node.role == Role::custom || (input != ValueId::none && trace.values[input].stats.measured()) ||
         index.op(node).is(Operation::root, Operation::norm, Operation::deviation, Operation::arc);
}

Blame blame_for(const TraceIndex& index, const Origin& origin, const Sighting& sighting) {
  if (const Node* maker = likely_maker(index, origin, sighting))
    return {.frame = maker->frame, .inferred = true};
  const Node& node = index.trace.nodes[origin.node];
  const ValueId count = empty_count_given_to_library(index, node);
  const FrameId counted = count == ValueId::none ? FrameId::none : index.trace.producer(count).frame;
  return {.frame = counted != FrameId::none ? counted : node.frame};
}

Wording describe_origin(const TraceIndex& index, const BackwardPass* pass, const Origin& origin,
                        const Sighting& sighting) {
  const Trace& trace = index.trace;
  if (origin.kind == Origin::Kind::planted) return describe_planted(index, origin, sighting);
  const Node& node = trace.nodes[origin.node];
  if (!is_origin_known(index, origin, sighting))
    return describe_unknown_origin(fmt::format("it is first seen in {}", quoted_op(trace, node)),
                                   sighting.step);

  Wording wording = describe_operation(index, origin, sighting.harm);
  wording.cure = bind_cure(cures::avoid_non_finite, std::cref(index), origin);
  if (wording.evidence.empty() || singular_input(index, node) != ValueId::none) {
    if (const ValueId input = suspect_input(index, node); input != ValueId::none) {
      // No assignment is seen in a watched step.
      const char* role = index.op(node).is(Operation::divide) ? "its divisor" : "its input";
      const bool has_name =
          is_variable(trace, input) || (!sighting.is_rebuilt && has_telling_name(trace, input));
      add_input_evidence(trace, input, has_name ? quoted_value(trace, input) : role, wording);
    }
  }
  if (pass == nullptr) return wording;
  wording.evidence.emplace_back(origin.kind == Origin::Kind::forward
                                    ? "born in the forward pass"
                                    : "born in the backward pass: the op's own result is finite");
  if (const Node* select = masking_select(index, *pass, origin)) {
    const std::string where = quoted_op(trace, *select);
    wording.related.push_back({trace.location(select->frame), "discards the value, but not its gradient"});
    wording.reason = fmt::format(
        "{} sends a gradient of 0 into the branch that it did not take, and 0 times NaN or infinity is NaN",
        where);
    wording.help =
        fmt::format("make the input safe too: `safe = {}.where(condition, x, 1.0)`, and apply {} to `safe`",
                    phrases(trace).module, quoted_op(trace, node));
  }
  return wording;
}

Wording describe_spoilt_variable(const Trace& trace, ValueId variable, std::int64_t step) {
  const std::string name = quoted_value(trace, variable);
  const bool has_nan = trace.values[variable].stats.nans > 0;
  Wording wording{
      .cause = fmt::format("{} already holds {} when the step begins", name, has_nan ? "NaN" : "an infinity"),
      .label = "first seen here",
      .reason = "it comes from an earlier update or write, and from no op of this step",
      .help = fmt::format(
          "check the learning rate, the optimizer's epsilon, and whatever loads or overwrites {}", name)};
  if (step > 0 && !was_recorded_in_full(trace, step - 1)) {
    wording.cause += ", and its origin is unknown";
    wording.reason = "the step that put it there was not recorded op by op";
    wording.help = advice_to_record(step - 1);
  }
  return wording;
}

}  // namespace whygrad::analysis::rules
