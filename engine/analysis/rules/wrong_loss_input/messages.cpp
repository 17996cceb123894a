#include "engine/analysis/rules/wrong_loss_input/messages.hpp"

#include <cmath>

#include "engine/analysis/journey.hpp"
#include "engine/analysis/rule.hpp"
#include "engine/analysis/rules/wrong_loss_input/cures.hpp"
#include "engine/analysis/rules/wrong_loss_input/exemptions.hpp"

namespace whygrad::analysis::objective {
namespace {

class MismatchWriter {
 public:
  MismatchWriter(const LossGraph& graph, const WrongInput& wrong)
      : graph_(graph), trace_(graph.trace), wrong_(wrong), site_(wrong.site) {}

  Wording write() const {
    Wording wording = words();
    wording.cure = bind_cure(cures::mend_loss_input, std::cref(graph_.context), wrong_);
    std::vector<Waypoint> inputs = {waypoint_of(trace_, site_.prediction, "as the prediction")};
    if (site_.labels != ValueId::none) inputs.push_back(waypoint_of(trace_, site_.labels, "as the labels"));
    const Node& loss = trace_.nodes[site_.loss];
    wording.journey = {inputs,
                       {at_fault(waypoint_at(trace_, loss.frame, op_name(trace_, loss), wording.label))}};
    const ValueId origin = wrong_.origin.made_by;
    const bool is_named_by_it = origin == site_.prediction && trace_.values[origin].name == Symbol::empty;
    if (origin != ValueId::none && !is_named_by_it && is_about_the_prediction())
      wording.journey.front().front().detail += "\nfrom " + op_name(trace_, trace_.producer(origin));
    return wording;
  }

 private:
  bool is_about_the_prediction() const {
    return wrong_.mismatch != Mismatch::swapped && wrong_.mismatch != Mismatch::labels_out_of_range;
  }

  Wording words() const {
    switch (wrong_.mismatch) {
      case Mismatch::probabilities_as_logits:
        return probabilities_as_logits();
      case Mismatch::one_signed_logits:
        return one_signed_logits();
      case Mismatch::not_log_probabilities:
        return not_log_probabilities();
      case Mismatch::not_probabilities:
        return not_probabilities();
      case Mismatch::wrong_axis:
        return wrong_axis();
      case Mismatch::labels_on_other_axis:
        return labels_on_other_axis();
      case Mismatch::single_class:
        return single_class();
      case Mismatch::batch_as_classes:
        return batch_as_classes();
      case Mismatch::swapped:
        return swapped();
      case Mismatch::labels_out_of_range:
        return labels_out_of_range();
    }
    return {};
  }

  Wording probabilities_as_logits() const {
    const bool is_logged = wrong_.exemption == &log_softmax_as_logits;
    Wording wording{.cause = fmt::format("{} takes logits, and is given {}", taker(), given()),
                    .label = "takes logits"};
    relate(wording, is_logged ? "makes log-probabilities" : "makes probabilities");
    if (wrong_.exemption != nullptr) return wording;
    wording.reason =
        "they are squashed a second time, so no class can ever become likely, and the gradient "
        "fades where the model is most wrong";
    wording.help =
        "pass the logits from before the activation, and apply it only where probabilities are needed";
    wording.help += phrases(trace_).keep_probabilities;
    wording.evidence.push_back(measured(site_.prediction, "the loss is given values"));
    const double ceiling = std::exp(wrong_.origin.high);
    if (site_.is_binary) {
      wording.evidence.push_back(fmt::format("the probability that it scores stays between 0.5 and {:.2f}",
                                             ceiling / (ceiling + 1)));
    } else if (site_.classes > 1) {
      wording.evidence.push_back(fmt::format("of {} classes, none can get a probability above {:.2g}",
                                             site_.classes,
                                             ceiling / (ceiling + static_cast<double>(site_.classes) - 1)));
    }
    return wording;
  }

  Wording one_signed_logits() const {
    const bool positive = wrong_.origin.low >= 0;
    const std::string_view never = positive ? "negative" : "positive";
    Wording wording{
        .cause = fmt::format("{} takes logits, and is given {}, which is never {}", taker(), given(), never),
        .label = "takes logits of either sign",
        .reason = fmt::format("their sigmoid is never {} 0.5, so the model cannot predict a label of {}",
                              positive ? "below" : "above", positive ? 0 : 1),
        .help = "remove the activation before it",
        .evidence = {measured(site_.prediction, "the loss is given values")}};
    relate(wording, fmt::format("is never {}", never));
    return wording;
  }

  Wording not_log_probabilities() const {
    const bool is_probability = wrong_.origin.quantity == Quantity::probability;
    Wording wording{
        .cause = fmt::format("{} takes log-probabilities, and is given {}", taker(), given()),
        .label = "takes log-probabilities",
        .reason = is_probability
                      ? "it takes no logarithm itself, so a confident mistake costs little and gets "
                        "almost no gradient"
                      : "it does not normalise them, so the loss falls without end as they grow, whether "
                        "or not the right class is ahead",
        .help = is_probability ? "take their logarithm, best with `log_softmax` in place of `softmax`"
                               : "apply `log_softmax` over the classes first",
        .evidence = {measured(site_.prediction, "the loss is given values") +
                     "; a log-probability is never above 0"}};
    relate(wording, is_probability ? "makes probabilities" : "is not normalised");
    return wording;
  }

  Wording not_probabilities() const {
    Wording wording{
        .cause = fmt::format("the loss takes probabilities, and is given {}", given()),
        .label = "takes probabilities",
        .reason =
            "what is not strictly between 0 and 1 is clipped or gives no gradient, so the worst predictions "
            "are never corrected",
        .evidence = {measured(site_.prediction, "the loss is given values")}};
    const std::string_view for_logits = phrases(trace_).loss_for_logits;
    wording.help =
        wrong_.origin.quantity == Quantity::layer_output
            ? fmt::format("use {}, or end the model with a softmax or a sigmoid", for_logits)
            : fmt::format("replace that activation with a softmax or a sigmoid, or remove it and use {}",
                          for_logits);
    relate(wording, "is not held between 0 and 1");
    return wording;
  }

  Wording wrong_axis() const {
    const std::string axis =
        wrong_.normalised_over == 0 ? "another axis" : fmt::format("an axis of {}", wrong_.normalised_over);
    const bool has_classes = site_.classes > 1;
    Wording wording{
        .cause =
            has_classes
                ? fmt::format("{} normalises over {}, not over the {} classes", maker(), axis, site_.classes)
                : fmt::format("{} normalises over the {} examples", maker(), wrong_.normalised_over),
        .label = "needs each example's probabilities to sum to 1",
        .reason =
            "examples then compete with each other for one share of probability, and a prediction depends on "
            "the rest of its batch",
        .help = has_classes ? fmt::format("give it the axis of the classes, with `{}=`", phrases(trace_).axis)
                            : "for one probability for each example, use a sigmoid"};
    relate(wording, "normalises over " + axis);
    return wording;
  }

  Wording labels_on_other_axis() const {
    return {.cause = fmt::format(
                "{} normalises over an axis of {}, but the labels have their {} classes on the last axis",
                taker(), site_.classes, site_.classes_of_labels),
            .label = "takes the second axis for the classes",
            .reason = "positions then compete with each other, and the classes of one position do not",
            .help = "move the classes to the second axis, or flatten all other axes into one",
            .evidence = {"the logits have shape " + shape_text(graph_.shape(site_.prediction))}};
  }

  Wording single_class() const {
    Wording wording{
        .cause = "a softmax is taken over a single class",
        .label = "has one class to choose from",
        .reason = "its probability is 1 whatever the model computes",
        .help =
            "for two classes, give one output to a sigmoid and a binary cross-entropy, or give the "
            "model one output for each class",
        .evidence = {"the logits have shape " + shape_text(graph_.shape(site_.prediction))}};
    relate(wording, "is always 1");
    return wording;
  }

  Wording batch_as_classes() const {
    Wording wording{
        .cause =
            fmt::format("{} takes these {} examples for the classes of a single one", taker(), site_.classes),
        .label = "normalises over the batch",
        .reason =
            "it is given one score for each example and labels that do not sum to 1, so it only ranks the "
            "examples of a batch",
        .help = fmt::format("for two classes, use `{}`", phrases(trace_).binary_loss_for_logits)};
    relate(wording, "has one output");
    return wording;
  }

  Wording swapped() const {
    if (wrong_.exemption == &soft_labels || wrong_.exemption == &distillation)
      return {.cause = fmt::format("the labels of {} get a gradient", taker()), .label = "trains its labels"};
    Wording wording{
        .cause = "the prediction and the labels are swapped",
        .label = "is given the model's output as its labels",
        .reason =
            "this loss is not symmetric: it is linear in its labels, so it drives the model's output to an "
            "extreme, and no mistake costs more for being confident",
        .help = fmt::format("exchange the two arguments; {}", phrases(trace_).order_of_loss_arguments),
        .evidence = {measured(site_.prediction, "the prediction's place holds data") +
                     ", and only the labels get a gradient"}};
    relate(wording, "the model's output");
    return wording;
  }

  Wording labels_out_of_range() const {
    const bool are_modelled = graph_.modelled(site_.labels);
    Wording wording{
        .cause = are_modelled
                     ? fmt::format("the loss takes probabilities as its labels, and is given {}", given())
                     : "the labels of a cross-entropy are not between 0 and 1",
        .label = "takes labels between 0 and 1",
        .reason = "with such labels the loss has no minimum, and falls below 0 as the logits grow",
        .help = are_modelled || !site_.is_binary
                    ? "turn them into probabilities with a softmax or a sigmoid"
                    : "map the labels to 0 and 1; for more than two classes use a categorical cross-entropy",
        .evidence = {measured(site_.labels, "the labels are")}};
    relate(wording, "the labels");
    return wording;
  }

  // A Keras layer or loss says more than the op inside it.
  std::string subject(const Node& node) const {
    const bool in_layer = node.call == Symbol::empty && node.scope != ScopeId::none &&
                          trace_.scopes[node.scope].kind == ScopeKind::layer;
    const OpInfo& op = graph_.index.op(node);
    if (in_layer && op.has(Property::linear, Property::multilinear))
      return "`" + scope_path(trace_, node.scope) + "`";
    return quoted_op(trace_, node);
  }

  std::string taker() const {
    const Node& node = trace_.nodes[site_.taker];
    const OpInfo& op = graph_.index.op(node);
    if (op.is(Operation::log, Operation::log1p, Operation::softplus)) return "a sigmoid cross-entropy";
    return quoted_op(trace_, node);
  }

  std::string maker() const { return subject(trace_.producer(wrong_.origin.made_by)); }

  std::string given() const {
    if (wrong_.origin.made_by == ValueId::none) return "scores that are not normalised";
    const OpInfo& op = graph_.index.op(wrong_.origin.made_by);
    const bool is_written_out =
        op.is(Operation::divide, Operation::reciprocal, Operation::exp, Operation::subtract, Operation::log);
    const std::string source = is_written_out ? "" : " of " + maker();
    switch (wrong_.origin.quantity) {
      case Quantity::probability:
        return is_written_out ? "probabilities" : "the probabilities" + source;
      case Quantity::log_probability:
        return is_written_out ? "log-probabilities" : "the log-probabilities" + source;
      case Quantity::layer_output:
        return "the logits" + source;
      default:
        return "the output of " + maker();
    }
  }

  std::string measured(ValueId value, std::string_view subject) const {
    return fmt::format("{} {}", subject, range_text(trace_, graph_.stats(value)));
  }

  void relate(Wording& wording, std::string text) const {
    if (wrong_.origin.made_by == ValueId::none) return;
    const Location place = trace_.location(trace_.producer(wrong_.origin.made_by).frame);
    if (place.known() && place != trace_.location(trace_.nodes[site_.loss].frame))
      wording.related.push_back({place, std::move(text)});
  }

  const LossGraph& graph_;
  const Trace& trace_;
  const WrongInput& wrong_;
  const LossSite& site_;
};

}  // namespace

Wording describe_wrong_input(const LossGraph& graph, const WrongInput& wrong) {
  return MismatchWriter(graph, wrong).write();
}

}  // namespace whygrad::analysis::objective
