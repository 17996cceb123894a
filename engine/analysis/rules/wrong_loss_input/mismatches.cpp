#include "engine/analysis/rules/wrong_loss_input/mismatches.hpp"

#include <algorithm>
#include <set>

#include "engine/analysis/objective/formula.hpp"
#include "engine/analysis/rules/wrong_loss_input/exemptions.hpp"
#include "engine/analysis/rules/wrong_loss_input/normalisation.hpp"

namespace whygrad::analysis::objective {
namespace {

using Verdict = std::optional<WrongInput>;

class SiteJudge {
 public:
  explicit SiteJudge(const LossGraph& graph)
      : graph_(graph), trace_(graph.trace), origins_(graph), sites_(find_loss_sites(graph)) {
    for (const LossSite& site : sites_) {
      if (graph_.trained(site.prediction)) scored_logits_.insert(logits_behind(site.prediction));
      counts_[line_of(site)].emplace(site.classes, site.classes_of_labels);
    }
  }

  std::vector<WrongInput> run() {
    std::vector<WrongInput> found;
    // One formula has several sites, such as `log(p)` and `log(1 - p)`. The last is nearest to the loss.
    std::set<std::tuple<QueryId, Mismatch, ValueId, bool>> reported;
    for (auto site = sites_.rbegin(); site != sites_.rend(); ++site) {
      const Verdict verdict = judge(*site);
      if (verdict &&
          reported
              .emplace(site->query, verdict->mismatch, verdict->origin.made_by, verdict->exemption == nullptr)
              .second)
        found.push_back(*verdict);
    }
    std::reverse(found.begin(), found.end());
    return found;
  }

 private:
  using Line = std::tuple<FrameId, Symbol, bool>;

  Line line_of(const LossSite& site) const {
    return {trace_.nodes[site.loss].frame, trace_.nodes[site.taker].op, site.is_binary};
  }

  // Every step gives the same number of classes, so it is not by chance that a count of labels fits an axis.
  bool has_steady_classes(const LossSite& site) const { return counts_.at(line_of(site)).size() == 1; }

  Verdict judge(const LossSite& site) {
    // A logarithm of a negative number is a NaN, and has its own rule.
    const Node& taker = trace_.nodes[site.taker];
    if (graph_.stats(taker.outputs[0]).nans > 0 || !graph_.stats(site.prediction).measured()) return {};
    if (site.takes == Takes::values) return site.classes == 0 ? Verdict() : wrong_axis(site);
    Verdict note;
    for (const auto check :
         {&SiteJudge::swapped, &SiteJudge::single_class, &SiteJudge::wrong_quantity, &SiteJudge::wrong_axis,
          &SiteJudge::batch_as_classes, &SiteJudge::wrong_labels}) {
      Verdict verdict = (this->*check)(site);
      if (verdict && verdict->exemption == nullptr) return verdict;
      if (!note) note = verdict;
    }
    return note;
  }

  Verdict swapped(const LossSite& site) {
    if (site.labels == ValueId::none || !graph_.trained(site.labels)) return {};
    WrongInput wrong{Mismatch::swapped, site, origins_.of(site.labels)};
    const Quantity in_labels = wrong.origin.quantity;
    if (graph_.modelled(site.prediction)) {
      const bool is_loss_op = graph_.loss(trace_.nodes[site.taker]) != nullptr;
      if (!is_loss_op || in_labels != Quantity::probability) return {};
      wrong.exemption = graph_.trained(site.prediction) ? &soft_labels : &distillation;
      return wrong;
    }
    // Any data between 0 and 1 is out of place among logits. Among probabilities, only hard labels are.
    const Stats& given = graph_.stats(site.prediction);
    const bool is_hard = given.max == 1 && (given.zeros > 0 || given.min == 1);
    const bool is_prediction = in_labels != Quantity::other || site.labels_are_probabilities;
    if (!lies_within(given, 0, 1) || !is_prediction) return {};
    if (site.takes == Takes::probabilities ? !is_hard
                                           : site.takes == Takes::log_probabilities && given.max == 0)
      return {};
    if (scored_logits_.contains(logits_behind(site.labels))) wrong.exemption = &symmetric_loss;
    return wrong;
  }

  Verdict single_class(const LossSite& site) {
    if (site.takes != Takes::logits || !graph_.trained(site.prediction)) return {};
    // A last batch, or a choice among candidates, may happen to have one.
    if (!has_steady_classes(site)) return {};
    ValueId softmax = site.classes == 1 ? trace_.nodes[site.taker].outputs[0] : ValueId::none;
    // Keras takes the logits from behind a softmax, so the loss may be sound while the model's output is not.
    for (const Use& use : graph_.index.uses(site.prediction)) {
      const Node& user = trace_.nodes[use.node];
      const bool over_one = graph_.index.op(user).is(Operation::softmax) && !user.outputs.empty() &&
                            graph_.size(user.outputs[0]) > 1 &&
                            lies_within(graph_.stats(user.outputs[0]), 0.99, 1);
      if (over_one && use.node < site.taker) softmax = user.outputs[0];
    }
    // `zero-gradient` has then told the same story.
    const std::vector<Source>& sources = trace_.queries[site.query].sources;
    if (softmax == ValueId::none || std::any_of(sources.begin(), sources.end(), [](const Source& source) {
          return source.gradient && source.gradient->all_zero();
        }))
      return {};
    return WrongInput{Mismatch::single_class, site, {.made_by = softmax}};
  }

  Verdict wrong_quantity(const LossSite& site) {
    if (!graph_.modelled(site.prediction)) return {};
    const Origin origin = origins_.of(site.prediction);
    if (site.takes == Takes::logits) return not_logits(site, origin);
    return site.takes == Takes::probabilities ? not_probabilities(site, origin)
                                              : not_log_probabilities(site, origin);
  }

  Verdict not_logits(const LossSite& site, const Origin& origin) const {
    if (origin.quantity == Quantity::probability) {
      const bool is_narrow = origin.low >= 0 && origin.high <= widest_probabilities.value;
      return WrongInput{Mismatch::probabilities_as_logits, site, origin, 0,
                        is_narrow ? nullptr : &bounded_logits};
    }
    const bool is_log_softmax = origin.quantity == Quantity::log_probability &&
                                graph_.index.op(origin.made_by).is(Operation::log_softmax);
    if (!site.is_binary) {
      if (!is_log_softmax) return {};
      return WrongInput{Mismatch::probabilities_as_logits, site, origin, 0, &log_softmax_as_logits};
    }
    if (site.labels == ValueId::none || !lies_within(graph_.stats(site.labels), 0, 1)) return {};
    // A sigmoid of numbers of one sign stays on one side of a half.
    const Stats& labels = graph_.stats(site.labels);
    const bool misses_zeros = origin.quantity == Quantity::activation && origin.low >= 0 && labels.zeros > 0;
    const bool misses_ones = origin.quantity == Quantity::log_probability && labels.max == 1;
    return misses_zeros || misses_ones ? Verdict({Mismatch::one_signed_logits, site, origin}) : Verdict();
  }

  Verdict not_log_probabilities(const LossSite& site, const Origin& origin) const {
    const bool is_positive = !origin.from_logarithm && graph_.stats(site.prediction).max > 0;
    if (origin.quantity != Quantity::probability && !is_positive) return {};
    WrongInput wrong{Mismatch::not_log_probabilities, site, origin};
    if (origin.quantity != Quantity::probability && has_use_in_loss(site.prediction, [&](const Node& user) {
          return graph_.index.op(user).is(Operation::logsumexp, Operation::exp);
        }))
      wrong.exemption = &normalised_elsewhere;
    return wrong;
  }

  Verdict not_probabilities(const LossSite& site, const Origin& origin) const {
    const bool is_raw = origin.quantity == Quantity::layer_output ||
                        origin.quantity == Quantity::activation ||
                        origin.quantity == Quantity::log_probability;
    const Stats& given = graph_.stats(site.prediction);
    const bool is_outside = given.min <= 0 || given.max > 1;
    if (!site.expects_probability || !is_raw || !is_outside) return {};
    return WrongInput{Mismatch::not_probabilities, site, origin};
  }

  Verdict wrong_axis(const LossSite& site) {
    const ValueId normalised = trace_.nodes[site.taker].outputs[0];
    const OpInfo& op = graph_.index.op(normalised);
    if (!graph_.trained(normalised) || !has_steady_classes(site)) return {};
    if (op.is(Operation::loss) && site.takes == Takes::logits && site.classes_of_labels > 0 &&
        site.classes_of_labels != site.classes && site.classes_of_labels == graph_.shape(site.labels).back())
      return WrongInput{Mismatch::labels_on_other_axis, site};
    if (!op.is(Operation::softmax, Operation::log_softmax)) return {};
    const Shape extents = squeezed(graph_.shape(normalised));
    WrongInput wrong{Mismatch::wrong_axis, site, {.made_by = normalised}};
    if (extents.size() == 1) {
      // Each example has one probability, and several examples are positive.
      const bool is_binary_loss =
          graph_.loss(trace_.nodes[site.loss]) != nullptr || site.labels_are_probabilities;
      if (site.classes != 0 || !is_binary_loss || !has_several_ones(site) ||
          !sums_over(extents[0], normalised))
        return {};
      wrong.normalised_over = extents[0];
      return wrong;
    }
    if (!contains(extents, site.classes) || sums_over(site.classes, normalised)) return {};
    for (const std::int64_t extent : extents) {
      if (wrong.normalised_over == 0 && sums_over(extent, normalised)) wrong.normalised_over = extent;
    }
    if (is_also_normalised_over(site.classes, before_moves(graph_, site.prediction), 0))
      wrong.exemption = &both_axes;
    return wrong;
  }

  bool sums_over(std::int64_t classes, ValueId softmax) const {
    return graph_.index.op(softmax).is(Operation::softmax)
               ? may_be_probabilities_over(classes, graph_.stats(softmax))
               : may_be_log_probabilities_over(classes, graph_.stats(softmax));
  }

  bool is_also_normalised_over(std::int64_t classes, ValueId logits, int depth) const {
    constexpr int most_moves = 3;
    return has_use_in_loss(logits, [&](const Node& user) {
      const OpInfo& op = graph_.index.op(user);
      if (op.has(Property::moves))
        return depth < most_moves && is_also_normalised_over(classes, user.outputs[0], depth + 1);
      return op.is(Operation::softmax, Operation::log_softmax) && sums_over(classes, user.outputs[0]);
    });
  }

  // `cross_entropy(model(x).squeeze(1), labels.float())`
  Verdict batch_as_classes(const LossSite& site) {
    if (site.takes != Takes::logits || site.loss != site.taker || !site.labels_are_probabilities) return {};
    if (site.classes < 2 || graph_.size(site.prediction) != site.classes || !has_several_ones(site))
      return {};
    const Origin origin = origins_.of(site.prediction);
    if (origin.made_by == ValueId::none) return {};
    const Shape& made = graph_.shape(origin.made_by);
    if (made.size() < 2 || made.back() != 1) return {};
    return WrongInput{Mismatch::batch_as_classes, site, origin};
  }

  bool has_several_ones(const LossSite& site) const {
    if (site.labels == ValueId::none) return false;
    const Stats& labels = graph_.stats(site.labels);
    return lies_within(labels, 0, 1) && labels.max == 1 && labels.size - labels.zeros > 1;
  }

  Verdict wrong_labels(const LossSite& site) {
    if (!site.labels_are_probabilities || site.labels == ValueId::none) return {};
    const Stats& labels = graph_.stats(site.labels);
    if (!labels.measured() || lies_within(labels, 0, 1)) return {};
    const Origin origin = origins_.of(site.labels);
    const bool are_logits =
        origin.quantity == Quantity::layer_output || origin.quantity == Quantity::log_probability;
    // One-hot labels times an advantage are a way to write a policy gradient, and counts one to weigh
    // classes.
    const bool are_scores = labels.zeros == 0 && labels.min <= -label_slack.value;
    if (!are_logits && !(site.is_binary ? is_far_outside(site.labels) : are_scores)) return {};
    return WrongInput{Mismatch::labels_out_of_range, site, origin, 0,
                      is_masked(site) ? &masked_labels : nullptr};
  }

  bool is_far_outside(ValueId labels) const {
    const Stats& stats = graph_.stats(labels);
    if (trace_.values[before_moves(graph_, labels)].domain == Domain::integer) return true;
    // A recorder keeps one digit of data and never rounds to 1, so its 2 may stand for 1.01.
    const bool may_be_near_one =
        trace_.run.recorded && !graph_.modelled(labels) && stats.max == 2 && stats.min != 1;
    return stats.min <= -label_slack.value || (stats.max >= 1 + label_slack.value && !may_be_near_one);
  }

  bool is_masked(const LossSite& site) const {
    const BackwardStep* step = graph_.context.pass(site.query).step(site.term);
    if (step == nullptr) return false;
    const Node& node = trace_.nodes[site.term];
    const auto has_zeros = [&](const Gradient& gradient) { return gradient.stats.zeros > 0; };
    const bool has_weights = graph_.loss(node) != nullptr && graph_.inputs(node).size() > labels_operand + 1;
    return std::any_of(step->incoming.begin(), step->incoming.end(), has_zeros) ||
           (has_weights && graph_.stats(node.inputs[labels_operand + 1].from).zeros > 0);
  }

  template <typename Wanted>
  bool has_use_in_loss(ValueId value, Wanted wanted) const {
    const std::span<const Use> uses = graph_.index.uses(value);
    return std::any_of(uses.begin(), uses.end(), [&](const Use& use) {
      const Node& user = trace_.nodes[use.node];
      return !user.outputs.empty() && graph_.in_loss(user.outputs[0]) && wanted(user);
    });
  }

  // The last layer's output, behind the functions of it alone that make a prediction.
  ValueId logits_behind(ValueId value) const {
    for (int depth = 0; depth < longest_formula; ++depth) {
      value = before_moves(graph_, value);
      const OpInfo& op = graph_.index.op(value);
      std::vector<ValueId> operands = graph_.operands(trace_.producer(value));
      std::erase_if(operands, [&](ValueId operand) { return !graph_.trained(operand); });
      const bool is_function =
          op.has(Property::elementwise) || op.is(Operation::softmax, Operation::log_softmax);
      if (is_variable(trace_, value) || !is_function || operands.size() != 1) break;
      value = operands[0];
    }
    return value;
  }

  const LossGraph& graph_;
  const Trace& trace_;
  Origins origins_;
  std::vector<LossSite> sites_;
  std::set<ValueId> scored_logits_;
  std::map<Line, std::set<std::pair<std::int64_t, std::int64_t>>> counts_;
};

}  // namespace

std::vector<WrongInput> find_wrong_inputs(const LossGraph& graph) { return SiteJudge(graph).run(); }

}  // namespace whygrad::analysis::objective
