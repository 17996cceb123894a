#include "engine/analysis/rules/wrong_loss_input/cures.hpp"

#include <algorithm>
#include <array>

#include "engine/analysis/cures/formulas/activations.hpp"
#include "engine/analysis/cures/formulas/formula_rewrite.hpp"
#include "engine/analysis/objective/formula.hpp"
#include "engine/analysis/rules/wrong_loss_input/other_uses.hpp"

namespace whygrad::analysis::cures {
namespace {

using namespace objective;

class InputMender {
 public:
  InputMender(const LossGraph& graph, const CureSite& site, const WrongInput& wrong)
      : graph_(graph),
        trace_(graph.trace),
        site_(site),
        wrong_(wrong),
        loss_(loss_at(site, wrong.site.taker)) {
    const ValueId origin = wrong.origin.made_by;
    if (origin != ValueId::none)
      activation_ = activation_at(site, graph.index, trace_.values[origin].producer);
  }

  std::vector<Fix> fixes() {
    switch (wrong_.mismatch) {
      case Mismatch::probabilities_as_logits:
        pass_logits();
        break;
      case Mismatch::one_signed_logits:
        remove_activation();
        break;
      case Mismatch::not_log_probabilities:
        pass_log_probabilities();
        break;
      case Mismatch::not_probabilities:
        pass_probabilities();
        break;
      case Mismatch::wrong_axis:
        normalise_over_classes();
        break;
      case Mismatch::labels_on_other_axis:
        move_classes();
        break;
      case Mismatch::single_class:
      case Mismatch::batch_as_classes:
        make_binary();
        break;
      case Mismatch::swapped:
        swap_arguments();
        break;
      case Mismatch::labels_out_of_range:
        squash_labels();
        break;
    }
    return std::move(fixes_);
  }

 private:
  bool offer(std::string title, std::string change, const Rewrite& rewrite) {
    Fix fix = changing_values(std::move(title), std::move(change), rewrite);
    if (fix.edits.empty()) return false;
    fixes_.push_back(std::move(fix));
    return true;
  }

  static Rewrite wrapped(Place argument, const std::string& pattern) {
    Rewrite rewrite(*argument.source);
    for (const Place twin : twins_of(argument)) rewrite.replace(twin.expression, pattern, {twin.expression});
    return rewrite.replace(argument.expression, pattern, {argument.expression});
  }

  bool is_made_by(Operation operation) const { return graph_.index.op(wrong_.origin.made_by).is(operation); }
  std::string_view activation_name() const {
    return is_made_by(Operation::softmax)   ? "softmax"
           : is_made_by(Operation::sigmoid) ? "sigmoid"
                                            : "activation";
  }
  bool is_keras_loss(Place choice) const { return !keras_loss_class(loss_name(choice)).empty(); }

  // The code of what the taker is given: the loss's prediction, or the input of a second softmax.
  Place prediction() const {
    return loss_.call
               ? loss_.prediction
               : applied_to(place_of(site_.code(wrong_.site.taker)), "softmax log_softmax sigmoid logsumexp");
  }

  bool use_sibling(LossChange change) {
    if (scores_another_network(trace_, loss_)) return false;
    const bool to_logits = change == LossChange::to_logits;
    bool offered = false;
    for (const Place choice : loss_.choices) {
      const std::string_view sibling = sibling_loss(loss_name(choice), change);
      offered |=
          offer(is_keras_loss(choice) ? fmt::format("set `from_logits={}`", to_logits ? "True" : "False")
                                      : fmt::format("use `{}`", sibling.substr(sibling.rfind('.') + 1)),
                fmt::format("the loss takes the model's outputs for {}, as they are",
                            to_logits ? "logits" : "probabilities"),
                with_sibling_loss(loss_, choice, change));
    }
    return offered;
  }

  bool use_activation(Squashing squashing) {
    return activation_ &&
           offer(fmt::format("use `{}` in place of the {}", name_of(squashing), activation_name()),
                 fmt::format("the model's output is the {} of its scores", name_of(squashing)),
                 with_activation(site_, *activation_, squashing));
  }

  bool remove_activation() {
    if (!activation_) return false;
    Rewrite rewrite = without_activation(*activation_);
    // `probs = model(x)`
    const Place given = prediction();
    const Place call = activation_->call ? activation_->call : activation_->written;
    const auto binding = given && given.source == call.source
                             ? edits::sure_binding(*given.source, given.expression)
                             : std::nullopt;
    if (binding && binding->statement != call.statement())
      rename_probabilities(rewrite, *given.source, *binding);
    return offer(fmt::format("remove the {} before the loss", activation_name()),
                 "its result is now logits, so other code that wants probabilities must apply it itself",
                 rewrite);
  }

  // The activation stays for its other uses, in the same function, and the loss gets its input.
  bool bypass_activation() {
    Place given = prediction();
    if (!given || !activation_ || !activation_->call) return false;
    while (const Place inner = applied_to(given, "squeeze view reshape flatten")) given = inner;
    FormulaRewrite formula(*given.source);
    if (formula.open(given) != activation_->call) return false;
    formula.replace(given, "$0", {activation_->input});
    return offer("give the loss the logits",
                 fmt::format("the loss no longer applies a second {}", activation_name()), formula.finish());
  }

  bool take_logarithm() {
    const Place given = prediction();
    if (!given) return false;
    const bool is_half = trace_.text(trace_.values[wrong_.site.prediction].dtype) == "float16";
    const std::string pattern =
        fmt::format("{}($0 + {})", formula_code(trace_, *given.source, given.statement()).log,
                    is_half ? "1e-4" : "1e-12");
    return offer("give the loss the logarithm of the probabilities",
                 "the loss scores the probabilities themselves; the model's output stays as it is",
                 wrapped(given, pattern));
  }

  void pass_logits() {
    const bool fits_the_loss = wrong_.site.is_binary != is_made_by(Operation::softmax) || !activation_;
    const bool has_keyword =
        std::ranges::any_of(loss_.choices, [&](Place one) { return is_keras_loss(one); });
    if (has_keyword && fits_the_loss && use_sibling(LossChange::to_probabilities)) return;
    if (activation_ && !has_other_uses(graph_, site_, wrong_, loss_) && remove_activation()) return;
    if (bypass_activation() || !fits_the_loss) return;
    if (wrong_.site.is_binary) {
      use_sibling(LossChange::to_probabilities);
    } else if (!is_made_by(Operation::sigmoid)) {
      take_logarithm();
    }
  }

  void pass_log_probabilities() {
    if (wrong_.origin.quantity == Quantity::probability) {
      const bool may_change = is_made_by(Operation::softmax) && !has_other_uses(graph_, site_, wrong_, loss_);
      if (!(may_change && use_activation(Squashing::log_softmax)) && !is_made_by(Operation::sigmoid))
        take_logarithm();
      return;
    }
    if (use_sibling(LossChange::to_logits) || !loss_.prediction) return;
    const FormulaCode& code = formula_code_at(site_, loss_.call);
    if (const std::optional<std::int64_t> axis = class_axis(wrong_.site.prediction)) {
      offer("apply `log_softmax` before the loss", "the loss is given log-probabilities",
            wrapped(loss_.prediction, fmt::format("{}($0, {}={})", code.log_softmax, code.axis, *axis)));
    }
  }

  void pass_probabilities() {
    const bool is_binary = wrong_.site.is_binary || graph_.shape(wrong_.origin.made_by).empty() ||
                           graph_.shape(wrong_.origin.made_by).back() == 1;
    const Squashing squashing = is_binary ? Squashing::sigmoid : Squashing::softmax;
    if (wrong_.origin.quantity == Quantity::activation) {
      use_activation(squashing);
      return;
    }
    // The softmax of log-probabilities is those probabilities, which is not so for a sigmoid.
    if (wrong_.origin.quantity == Quantity::log_probability && is_binary) return;
    use_sibling(LossChange::to_logits);
    const Place layer =
        layer_with_activation(site_, graph_.index, trace_.values[wrong_.origin.made_by].producer);
    if (!layer || wrong_.origin.quantity != Quantity::layer_output) return;
    const bool offered = offer(
        fmt::format("end the model with a {}", name_of(squashing)), "the model's output is now probabilities",
        Rewrite(*layer.source)
            .set_keyword(layer.expression, "activation", fmt::format("\"{}\"", name_of(squashing))));
    // The binary metrics of `fit` hold the output against 0.5, while the others only rank it.
    if (offered && is_binary && !loss_.call) std::rotate(fixes_.begin(), fixes_.end() - 1, fixes_.end());
  }

  // Nothing if several axes could be meant.
  std::optional<std::int64_t> class_axis(ValueId scores) const {
    const Shape& shape = graph_.shape(scores);
    const std::int64_t classes = wrong_.site.classes;
    if (classes == 0) return shape.size() == 2 ? std::optional<std::int64_t>(-1) : std::nullopt;
    if (std::ranges::count(shape, classes) != 1) return std::nullopt;
    return shape.back() == classes ? -1 : std::ranges::find(shape, classes) - shape.begin();
  }

  void normalise_over_classes() {
    if (!activation_) return;
    if (wrong_.site.classes <= 1) {
      if (is_made_by(Operation::softmax)) use_activation(Squashing::sigmoid);
    } else if (const std::optional<std::int64_t> axis = class_axis(wrong_.origin.made_by)) {
      offer("normalise over the classes", "the probabilities of each example sum to 1",
            with_axis(site_, *activation_, *axis));
    }
  }

  // The softmax may be the model's, the loss's own, or both.
  void make_binary() {
    fixes_ = binary_loss_fixes(site_, graph_.index, wrong_.site.loss);
    if (!activation_ || !is_made_by(Operation::softmax)) return;
    std::erase_if(fixes_, [](const Fix& fix) { return fix.edits.empty(); });
    if (fixes_.empty()) {
      use_activation(Squashing::sigmoid);
    } else {
      fixes_.front().title += ", after a sigmoid";
      add_edits(fixes_.front(), with_activation(site_, *activation_, Squashing::sigmoid));
    }
  }

  void move_classes() {
    if (!loss_.call) return;
    const std::string pattern = filled(formula_code_at(site_, loss_.call).to_second_axis, -1);
    Rewrite rewrite(*loss_.call.source);
    for (const Place one : {loss_.prediction, loss_.labels})
      rewrite.replace(one.expression, pattern, {one.expression});
    offer("move the classes to the second axis", "the loss normalises over the classes", rewrite);
  }

  static bool speaks_of_labels(Place place) {
    const std::string_view text = place ? place.text() : "";
    return std::ranges::any_of(std::array{"label", "target", "true"},
                               [&](const char* word) { return text.find(word) != std::string_view::npos; });
  }

  void swap_arguments() {
    Place one = loss_.prediction;
    Place other = loss_.labels;
    // A formula, or a call whose own names are in order, is in a function that was called the wrong way
    // round.
    if (!loss_.call || speaks_of_labels(loss_.labels)) {
      const FrameId frame = trace_.nodes[wrong_.site.taker].frame;
      const Place outer =
          frame != FrameId::none ? place_of(site_.code(trace_.frames()[frame].caller)) : Place();
      const auto* call = as<syntax::Call>(outer.expression);
      const bool is_plain_call = call != nullptr && call->arguments.size() == 2 &&
                                 loss_.choices.size() <= 1 &&
                                 !is_one_of(edits::last_name(call->callee), "fit compile train_on_batch");
      if (is_plain_call && wrong_.origin.made_by != ValueId::none &&
          !computes(site_, outer, wrong_.origin.made_by)) {
        one = outer.at(call->arguments[0]);
        other = outer.at(call->arguments[1]);
      }
    }
    if (!one || !other) return;
    offer("exchange the prediction and the labels", "the loss scores the model's output against the labels",
          Rewrite(*one.source)
              .replace(one.expression, "$0", {other.expression})
              .replace(other.expression, "$0", {one.expression}));
  }

  // A teacher's logits. Labels of -1 or 255 are data, whose meaning only the author knows.
  void squash_labels() {
    if (!loss_.labels || wrong_.origin.quantity != Quantity::layer_output) return;
    const FormulaCode& code = formula_code(trace_, *loss_.call.source, loss_.call.statement());
    const std::optional<std::int64_t> axis = class_axis(wrong_.site.labels);
    if (!wrong_.site.is_binary && !axis) return;
    const std::string pattern =
        wrong_.site.is_binary ? fmt::format("{}($0)", code.sigmoid)
                              : fmt::format("{}($0, {}={})", code.softmax, code.axis, axis.value_or(-1));
    offer("turn the labels' logits into probabilities", "the loss has soft labels between 0 and 1",
          Rewrite(*loss_.call.source).replace(loss_.labels.expression, pattern, {loss_.labels.expression}));
  }

  const LossGraph& graph_;
  const Trace& trace_;
  const CureSite& site_;
  const WrongInput& wrong_;
  WrittenLoss loss_;
  std::optional<Activation> activation_;  // that made what is at fault
  std::vector<Fix> fixes_;
};

}  // namespace

std::vector<Fix> mend_loss_input(const CureSite& site, const AnalysisContext& context,
                                 const WrongInput& wrong) {
  const LossGraph graph(context);
  return InputMender(graph, site, wrong).fixes();
}

}  // namespace whygrad::analysis::cures
