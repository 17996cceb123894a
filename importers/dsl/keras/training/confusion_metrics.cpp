// The metrics that count right and wrong decisions at some thresholds: precision, recall and their curves.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "engine/autodiff/backstage.hpp"
#include "engine/ops/core.hpp"
#include "engine/ops/indexing.hpp"
#include "engine/ops/ordering.hpp"
#include "importers/dsl/keras/core/backend.hpp"
#include "importers/dsl/keras/training/metric.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl::keras {
namespace {

using namespace ops;

// A cell of the confusion matrix, and the variable that counts it.
struct ConfusionCell {
  const char* state;
  bool label;
  bool decision;
};

constexpr ConfusionCell true_positives{"true_positives", true, true};
constexpr ConfusionCell false_positives{"false_positives", false, true};
constexpr ConfusionCell true_negatives{"true_negatives", false, false};
constexpr ConfusionCell false_negatives{"false_negatives", true, false};
constexpr std::array all_cells{true_positives, false_positives, true_negatives, false_negatives};

constexpr double below_any_score = -1e10;

// Labels, scores and weights of one shape: [samples, labels], where labels that are not told apart count as
// one.
struct Decisions {
  Tensor labels;
  Tensor scores;
  Tensor weights;
};

Decisions read_decisions(const Args& args, const Config& config) {
  Tensor labels = as_tensor(args["y_true"], DType::float32);
  Tensor scores = as_tensor(args["y_pred"], DType::float32);
  if (config.flag("_from_logits")) scores = sigmoid(scores);
  match_ranks(scores, labels);
  Tensor weights = scalar(1);
  if (args.has("sample_weight")) {
    weights = expand_dims(as_tensor(args["sample_weight"], DType::float32), -1);
    Tensor like = labels;
    match_ranks(like, weights, false);
  }
  if (config.has("top_k")) {
    const Tensor kept =
        reduce_sum(one_hot(top_k(scores, config.count("top_k"))[1], scores.extent(-1)), Axes{-2});
    scores = scores * kept + below_any_score * (1 - kept);
  }
  if (config.has("class_id")) {
    if (scores.rank() < 2) throw config.error("with `class_id`, the predictions need an axis of classes");
    const std::vector<Index> column{
        {Index::Kind::ellipsis}, Index::at(config.integer("class_id")), {Index::Kind::new_axis}};
    labels = strided_slice(labels, column);
    scores = strided_slice(scores, column);
  }
  if (labels.size() != scores.size()) {
    throw error("InvalidArgumentError", "`{}`: the targets have shape {}, but the predictions {}",
                config.owner(), tensor::describe(labels.shape()), tensor::describe(scores.shape()));
  }
  if (config.flag("multi_label") && scores.rank() != 2)
    throw config.error("with `multi_label`, the predictions must have rank 2");
  const Shape shape{-1, config.flag("multi_label") ? scores.extent(1) : 1};
  weights = reshape(broadcast_to(weights, scores.shape()), shape);
  return {reshape(labels, shape), reshape(scores, shape), weights};
}

// Keras sorts scores into buckets if the thresholds divide [0, 1] evenly, which rounds in a way of its own.
bool divide_evenly(const std::vector<double>& thresholds) {
  const auto steps = static_cast<double>(thresholds.size()) - 1;
  for (std::size_t index = 0; index < thresholds.size(); ++index) {
    const double even = static_cast<double>(index) / steps;
    if (!(std::abs(thresholds[index] - even) <= 2 * fuzz + 1e-5 * even)) return false;
  }
  return thresholds.size() >= 3;
}

// [thresholds, samples, labels]
Tensor above_thresholds(const Tensor& scores, const std::vector<double>& thresholds) {
  const Shape shape{std::ssize(thresholds), 1, 1};
  if (!divide_evenly(thresholds))
    return greater(scores, constant(Array::from_doubles(DType::float32, shape, thresholds)));
  Tensor buckets = ceil(clip_by_value(scores, scalar(0), scalar(1)) * static_cast<double>(shape[0] - 1)) - 1;
  if (thresholds.front() < 0) buckets = relu(buckets);
  std::vector<double> positions(thresholds.size());
  std::iota(positions.begin(), positions.end(), 0.0);
  return greater_equal(buckets, constant(Array::from_doubles(DType::float32, shape, positions)));
}

std::vector<double> threshold_list(const Value& given) {
  std::vector<double> thresholds;
  for (const Value& one : given.is_number() ? Values{given} : collect(given))
    thresholds.push_back(to_number(one));
  return thresholds;
}

void count_decisions(const Args& args, const Config& config, std::span<const ConfusionCell> cells) {
  auto& metric = args.self<Metric>();
  std::vector<Array> counts;
  autodiff::unrecorded([&] {
    const Decisions given = read_decisions(args, config);
    const std::vector<double> thresholds = threshold_list(config["thresholds"]);
    if (config.flag("multi_label") && !stored_attribute(metric, true_positives.state).is_set()) {
      for (const ConfusionCell& cell : cells)
        metric.add_state(cell.state, {std::ssize(thresholds), given.scores.extent(1)});
    }
    const Tensor decided = above_thresholds(given.scores, thresholds);
    const Tensor positive = not_equal(given.labels, scalar(0));
    for (const ConfusionCell& cell : cells) {
      const Tensor inside = logical_and(cell.label ? positive : logical_not(positive),
                                        cell.decision ? decided : logical_not(decided));
      const autodiff::Variable total = metric.state(cell.state);
      const Tensor count = reduce_sum(where(inside, given.weights, scalar(0)), Axes{1});
      counts.push_back(cast(reshape(count, total.shape()), total.dtype()).array());
    }
  });
  for (std::size_t index = 0; index < cells.size(); ++index) {
    // One node stands for the comparisons, and shows that no gradient crosses them.
    const Tensor count = constant(counts[index], "Greater");
    if (args["y_pred"].is_tensor()) autodiff::add_operands(count, {args["y_pred"].tensor()});
    metric.state(cells[index].state).assign_add(count);
  }
}

Tensor cell_count(const Args& args, const ConfusionCell& cell) {
  return args.self<Metric>().state(cell.state).value();
}

Tensor share_of(const Tensor& part, const Tensor& rest) { return divide_no_nan(part, part + rest); }

// A metric of one or two cells. With two, it is the share of the first.
struct CountingMetric {
  const char* name;
  std::vector<ConfusionCell> cells;
};

void initialize_counts(const Value& self, const Config& given, const CountingMetric& known) {
  std::vector<double> thresholds{given.has("top_k") ? below_any_score : 0.5};
  if (given.has("thresholds")) {
    thresholds = threshold_list(given["thresholds"]);
    if (!std::all_of(thresholds.begin(), thresholds.end(), [](double one) { return one >= 0 && one <= 1; }))
      throw given.must_be("thresholds", "between 0 and 1");
  }
  Metric& metric = *self.as<Metric>();
  metric.initialize(given);
  store_attribute(metric, "thresholds", Value(values_of(thresholds)));
  store_attribute(metric, "top_k", given["top_k"]);
  store_attribute(metric, "class_id", given["class_id"]);
  for (const ConfusionCell& cell : known.cells) metric.add_state(cell.state, {std::ssize(thresholds)});
  if (known.cells.size() == 2) set_direction(self, true);
}

void add_counting_metric(const Table& library, const CountingMetric& known) {
  const std::string path = std::string("keras.metrics.") + known.name;
  add_object_class<Metric>(library, path, "keras.metrics.Metric");
  add_initializer(library, path,
                  known.cells.size() == 2
                      ? "thresholds=None, top_k=None, class_id=None, name=None, dtype=None"
                      : "thresholds=None, name=None, dtype=None",
                  [known](const Value& self, const Config& given) { initialize_counts(self, given, known); });
  library.add(path + ".update_state", "self, y_true, y_pred, sample_weight=None", [known](const Args& args) {
    count_decisions(args, settings_of(args[0], "thresholds, top_k, class_id"), known.cells);
    return Value();
  });
  library.add(path + ".result", "self", [known](const Args& args) {
    const Tensor first = cell_count(args, known.cells[0]);
    const Tensor result = known.cells.size() == 2 ? share_of(first, cell_count(args, known.cells[1])) : first;
    return Value(reshape(result, result.size() == 1 ? Shape() : result.shape()));
  });
}

void initialize_auc(const Value& self, const Config& given) {
  if (given.has("label_weights")) given.refuse("`label_weights`");
  if (given.choice("curve", {"roc", "pr", "prgain"}) == 2) given.refuse("`curve='PRGAIN'`");
  given.choice("summation_method", {"interpolation", "minoring", "majoring"});
  if (given.flag("num_labels") && !given.flag("multi_label"))
    throw given.error("`num_labels` is needed only when `multi_label` is True");
  Values thresholds{-fuzz};
  if (given.has("thresholds")) {
    std::vector<double> inner = threshold_list(given["thresholds"]);
    if (std::any_of(inner.begin(), inner.end(), [](double one) { return std::isnan(one); }))
      throw given.must_be("thresholds", "numbers");
    std::sort(inner.begin(), inner.end());
    thresholds.insert(thresholds.end(), inner.begin(), inner.end());
  } else {
    const std::int64_t count = given.count("num_thresholds");
    if (count == 1) throw given.must_be("num_thresholds", "above 1");
    Heap::require_room(count, sizeof(Value));
    for (std::int64_t index = 1; index < count - 1; ++index)
      thresholds.emplace_back(static_cast<double>(index) / static_cast<double>(count - 1));
  }
  thresholds.emplace_back(1 + fuzz);

  Metric& metric = *self.as<Metric>();
  metric.initialize(given);
  Shape shape{std::ssize(thresholds)};
  store_attribute(metric, "num_thresholds", thresholds.size());
  store_attribute(metric, "thresholds", Value(std::move(thresholds)));
  store_attribute(metric, "_from_logits", given["from_logits"]);
  for (const char* setting : {"curve", "summation_method", "multi_label"})
    store_attribute(metric, setting, given[setting]);
  set_direction(self, true);
  // Without `num_labels`, the first update tells how many there are.
  if (given.flag("multi_label") && !given.flag("num_labels")) return;
  if (given.flag("multi_label")) shape.push_back(given.count("num_labels"));
  for (const ConfusionCell& cell : all_cells) metric.add_state(cell.state, shape);
}

// The values at the lower and at the higher end of each step between two thresholds.
Tensor at_lower(const Tensor& x) { return strided_slice(x, {{Index::Kind::range, 0, -1}}); }
Tensor at_higher(const Tensor& x) { return strided_slice(x, {{Index::Kind::range, 1}}); }

// Precision is not linear between two thresholds, but the counts are (Davis and Goadrich, 2006).
Tensor interpolated_pr_areas(const Tensor& found, const Tensor& mistaken, const Tensor& missed) {
  const Tensor decided = found + mistaken;
  const Tensor gain = at_lower(found) - at_higher(found);
  const Tensor slope = divide_no_nan(gain, maximum(at_lower(decided) - at_higher(decided), 0));
  const Tensor intercept = at_higher(found) - slope * at_higher(decided);
  const Tensor zero = scalar_like(found, 0);
  const Tensor ratio = where(logical_and(greater(at_lower(decided), zero), greater(at_higher(decided), zero)),
                             divide_no_nan(at_lower(decided), at_higher(decided)), scalar_like(found, 1));
  return divide_no_nan(slope * (gain + intercept * log(ratio)), maximum(at_higher(found + missed), 0));
}

Tensor curve_areas(const Args& args) {
  const Config config = settings_of(args[0], "curve, summation_method");
  const bool is_roc = config.choice("curve", {"roc", "pr"}) == 0;
  const std::size_t method = config.choice("summation_method", {"interpolation", "minoring", "majoring"});
  const Tensor found = cell_count(args, true_positives);
  const Tensor mistaken = cell_count(args, false_positives);
  const Tensor missed = cell_count(args, false_negatives);
  if (!is_roc && method == 0) return interpolated_pr_areas(found, mistaken, missed);
  const Tensor recall = share_of(found, missed);
  const Tensor x = is_roc ? share_of(mistaken, cell_count(args, true_negatives)) : recall;
  const Tensor y = is_roc ? recall : share_of(found, mistaken);
  const Tensor heights = method == 0   ? (at_lower(y) + at_higher(y)) / 2
                         : method == 1 ? minimum(at_lower(y), at_higher(y))
                                       : maximum(at_lower(y), at_higher(y));
  return (at_lower(x) - at_higher(x)) * heights;
}

Tensor area_under_curve(const Args& args) {
  Array area;
  autodiff::unrecorded([&] { area = reduce_mean(reduce_sum(curve_areas(args), Axes{0})).array(); });
  Tensor result = constant(area, "Sum");
  autodiff::add_operands(result, {cell_count(args, true_positives)});
  return result;
}

}  // namespace

void add_confusion_metrics(const Table& library) {
  add_counting_metric(library, {"Precision", {true_positives, false_positives}});
  add_counting_metric(library, {"Recall", {true_positives, false_negatives}});
  add_counting_metric(library, {"TruePositives", {true_positives}});
  add_counting_metric(library, {"FalsePositives", {false_positives}});
  add_counting_metric(library, {"TrueNegatives", {true_negatives}});
  add_counting_metric(library, {"FalseNegatives", {false_negatives}});

  add_object_class<Metric>(library, "keras.metrics.AUC", "keras.metrics.Metric");
  add_initializer(
      library, "keras.metrics.AUC",
      "num_thresholds=200, curve='ROC', summation_method='interpolation', name=None, dtype=None, "
      "thresholds=None, multi_label=False, num_labels=None, label_weights=None, from_logits=False",
      initialize_auc);
  library.add(
      "keras.metrics.AUC.update_state", "self, y_true, y_pred, sample_weight=None", [](const Args& args) {
        count_decisions(args, settings_of(args[0], "thresholds, multi_label, _from_logits"), all_cells);
        return Value();
      });
  library.add("keras.metrics.AUC.result", "self", area_under_curve);
}

}  // namespace whygrad::dsl::keras
