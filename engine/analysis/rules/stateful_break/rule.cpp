#include "engine/analysis/rule.hpp"

#include "engine/analysis/cut_findings.hpp"
#include "engine/analysis/rules/stateful_break/cures.hpp"

namespace whygrad::analysis::rules {
namespace {

Wording describe_stateful_break(const CutSite& site) {
  const Trace& trace = site.trace;
  const Node& node = site.node();
  const std::string op = quoted_op(trace, node);
  const std::string value = identifier_or(site.index, site.hop.from, "value");
  Wording wording{
      .label = "only the numbers are stored",
      .reason =
          "state keeps a value's numbers but not how they were computed, so reading it starts a new history"};

  if (node.copy) {
    wording.cause = "the model computes with copies that are made here";
    wording.reason = "`copy.deepcopy` makes new parameters, and their gradients do not reach the originals";
    wording.help =
        "make the optimizer from the copy's parameters, and keep no mere template as a submodule; to "
        "differentiate through a copy, use `torch.func.functional_call`";
  } else if (node.role == Role::variable) {
    wording.cause = fmt::format("the value becomes the initial value of a new {}", phrases(trace).trainable);
    wording.help = fmt::format("use the tensor itself; a computed value needs no `{}` around it",
                               phrases(trace).make_trainable);
    wording.cure = bind_cure(cures::use_initial_value, site);
  } else if (is_variable(trace, site.hop.to)) {
    const std::string variable = quoted_value(trace, site.hop.to);
    wording.cause = fmt::format("{} writes the value into {}", op, variable);
    wording.help = filled(phrases(trace).compute_without_storing, variable);
    wording.cure = bind_cure(cures::use_written_value, site);
  } else if (trace.values[site.hop.to].home == Home::state) {
    wording.cause = fmt::format("{} hands the value to a dataset or queue", op);
    wording.help = fmt::format(
        "take the pieces from the tensor itself, as in `{0}[i]` or `{0}[i:i + n]`, or put the raw data in "
        "and compute after reading it",
        value);
    wording.cure = cures::use_python_container;
  } else {
    wording.cause = fmt::format("{} copies the value without its history", op);
    wording.help = fmt::format("use `{}` itself", value);
    wording.cure = bind_cure(cures::use_written_value, site);
  }
  return wording;
}

constexpr const Exemption* stateful_break_exemptions[] = {&template_layer};

}  // namespace

extern const Rule stateful_break{
    .info = {.name = "stateful-break",
             .summary = "the value went through an assignment, a new variable, a dataset or a queue",
             .points_at = "the write",
             .why =
                 "A tape sees the read of a variable or an iterator, but not where its contents came from.",
             .bad = R"(w = tf.Variable(2.0)
total = tf.Variable(1.0, trainable=False)
with tf.GradientTape() as tape:
    total.assign_add(w)
    loss = total * total
tape.gradient(loss, w)
)",
             .good = R"(w = tf.Variable(2.0)
total = tf.Variable(1.0, trainable=False)
with tf.GradientTape() as tape:
    new_total = total + w
    loss = new_total * new_total
total.assign(new_total)
tape.gradient(loss, w)
)",
             .exemptions = stateful_break_exemptions},
    .describe_cut = describe_stateful_break};

}  // namespace whygrad::analysis::rules
