// `Sum`, `Mean`, and the metrics that are the mean of a score for each sample.
#include <numeric>

#include "engine/autodiff/backstage.hpp"
#include "engine/ops/core.hpp"
#include "engine/ops/indexing.hpp"
#include "engine/ops/nn.hpp"
#include "engine/ops/ordering.hpp"
#include "importers/dsl/keras/core/backend.hpp"
#include "importers/dsl/keras/training/loss_functions.hpp"
#include "importers/dsl/keras/training/losses.hpp"
#include "importers/dsl/keras/training/metric.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/library_object.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl::keras {
namespace {

using namespace ops;
using Reducer = Tensor (*)(const Tensor&, const ReducedAxes&, bool);

Tensor reduced_to_rank(const Tensor& x, std::int64_t rank, Reducer reduce) {
  if (x.rank() <= rank) return x;
  Axes axes(x.rank() - rank);
  std::iota(axes.begin(), axes.end(), rank);
  return reduce(x, axes, false);
}

Tensor attached_mask(const Value& value) {
  return value.is(Kind::tensor) ? Backend::current().masks.find(value.tensor()) : Tensor();
}

Tensor optional_weights(const Value& given, DType dtype) {
  return given.is_none() ? Tensor() : as_tensor(given, dtype);
}

// Adds one value for each sample to `total`, and their weight to `count` if the metric is a mean.
void add_samples(Metric& metric, const Value& given, Tensor weights, bool is_mean) {
  const Reducer reduce = is_mean ? Reducer{reduce_mean} : Reducer{reduce_sum};
  Tensor values = as_tensor(given, metric.dtype());
  if (weights) {
    weights = masked_weights(weights, attached_mask(given), values.dtype(), false);
    match_ranks(values, weights);
    values = reduced_to_rank(values, weights.rank(), reduce);
    if (weights.shape() != values.shape()) weights = broadcast_to(weights, values.shape());
    values = values * weights;
  }
  values = reduced_to_rank(values, 1, reduce);
  metric.state("total").assign_add(values.rank() == 0 ? values : reduce_sum(values));
  if (!is_mean) return;
  autodiff::unrecorded([&] {
    metric.state("count").assign_add(weights ? reduce_sum(reduced_to_rank(weights, 1, reduce))
                                             : scalar_like(values, static_cast<double>(values.size())));
  });
}

Value update_reduction(const Args& args, bool is_mean) {
  auto& metric = args.self<Metric>();
  add_samples(metric, args["values"], optional_weights(args["sample_weight"], metric.dtype()), is_mean);
  return {};
}

Tensor mean_result(const Args& args) {
  auto& metric = args.self<Metric>();
  const Tensor total = metric.state("total").value();
  return divide_no_nan(total, metric.state("count").value());
}

void initialize_mean(const Value& self, const Config& given) {
  Metric& metric = *self.as<Metric>();
  metric.initialize(given);
  metric.add_state("total", {});
  metric.add_state("count", {});
}

void wrap_score(const Value& self, const Config& given, const Value& function, const Value& settings) {
  initialize_mean(self, given);
  store_attribute(*self.object(), "_fn", function);
  store_attribute(*self.object(), "_fn_kwargs", settings);
  const auto* named = function.as<LibraryObject>();
  const bool is_loss = named != nullptr
                           ? standard_library().find("keras.losses." + short_name(named->entry)) != nullptr
                           : is_instance(function, "keras.losses.LossFunctionWrapper");
  if (is_loss) set_direction(self, false);
}

Value update_with_score(const Args& args) {
  auto& metric = args.self<Metric>();
  const DepthGuard depth;
  const Value scores =
      call(attribute(args[0], "_fn"),
           Arguments{{args["y_true"], args["y_pred"]}, entries_of(attribute(args[0], "_fn_kwargs"))});
  const Tensor weights = optional_weights(args["sample_weight"], metric.dtype());
  add_samples(metric, scores, masked_weights(weights, attached_mask(args["y_pred"]), metric.dtype(), false),
              true);
  return {};
}

Value update_root_mean_square(const Args& args) {
  auto& metric = args.self<Metric>();
  Tensor truth = as_tensor(args["y_true"], metric.dtype());
  Tensor guess = as_tensor(args["y_pred"], metric.dtype());
  match_ranks(truth, guess);
  add_samples(metric, square(guess - truth), optional_weights(args["sample_weight"], metric.dtype()), true);
  return {};
}

Tensor hits(const Tensor& matches) { return cast(matches, Backend::current().policy.weights); }

Tensor plain_accuracy(const Args& args) {
  Tensor guess = to_tensor(args["y_pred"]);
  Tensor truth = as_tensor(args["y_true"], guess.dtype());
  match_ranks(truth, guess);
  return hits(equal(truth, guess));
}

Tensor binary_accuracy(const Args& args) {
  Tensor guess = predictions(args["y_pred"]);
  Tensor truth = to_tensor(args["y_true"]);
  match_ranks(truth, guess);
  return hits(equal(truth, cast(greater(guess, as_tensor(args["threshold"], guess.dtype())), truth.dtype())));
}

Tensor categorical_accuracy(const Args& args) {
  const Tensor classes = argmax(predictions(args["y_true"]), -1);
  return hits(equal(classes, argmax(predictions(args["y_pred"]), -1)));
}

Tensor sparse_accuracy(const Args& args) {
  const Tensor guess = predictions(args["y_pred"]);
  Tensor truth = as_tensor(args["y_true"], DType::float32);
  const bool is_column = truth.rank() == guess.rank() && truth.extent(-1) == 1;
  if (is_column) truth = squeeze(truth, {-1});
  const Tensor matches = hits(equal(truth, cast(argmax(guess, -1), DType::float32)));
  return matches.rank() > 1 && matches.extent(-1) == 1 && !is_column ? squeeze(matches, {-1}) : matches;
}

// Classes that tie with the k-th count as well.
Tensor in_top_k(const Tensor& classes, const Tensor& guess, std::int64_t k) {
  const Tensor rows = reshape(guess, {-1, guess.extent(-1)});
  const Tensor wanted = reshape(classes, {-1, 1});
  const Tensor own =
      reduce_sum(rows * one_hot(squeeze(wanted, {1}), rows.extent(1), rows.dtype()), Axes{1}, true);
  const Tensor ahead = reduce_sum(cast(greater(rows, own), DType::int64), Axes{1}, true);
  const Tensor valid = logical_and(
      is_finite(own), logical_and(greater_equal(wanted, scalar_like(wanted, 0)),
                                  less(wanted, scalar_like(wanted, static_cast<double>(rows.extent(1))))));
  return reshape(hits(logical_and(valid, less(ahead, scalar_like(ahead, static_cast<double>(k))))),
                 classes.shape());
}

Tensor top_k_accuracy(const Args& args) {
  const Tensor classes = argmax(predictions(args["y_true"]), -1);
  return in_top_k(classes, predictions(args["y_pred"]), args.integer("k"));
}

Tensor sparse_top_k_accuracy(const Args& args) {
  args.require_default("from_sorted_ids");
  const Tensor classes = cast(to_tensor(args["y_true"]), DType::int64);
  return in_top_k(classes, predictions(args["y_pred"]), args.integer("k"));
}

// Unlike the loss, it is 1 for equal directions.
Tensor positive_cosine(const Args& args) {
  return -to_tensor(call(library_value("keras.losses.cosine_similarity"), args.values()));
}

struct ScoreMetric {
  enum Better : std::uint8_t { unknown, more };

  const char* class_name;
  const char* function;  // in `keras.metrics`
  const char* signature;
  Better better = unknown;  // `wrap_score` knows that a loss should fall
};

constexpr ScoreMetric score_metrics[] = {
    {"Accuracy", "<accuracy>", "name='accuracy', dtype=None", ScoreMetric::more},
    {"BinaryAccuracy", "binary_accuracy", "name='binary_accuracy', dtype=None, threshold=0.5",
     ScoreMetric::more},
    {"CategoricalAccuracy", "categorical_accuracy", "name='categorical_accuracy', dtype=None",
     ScoreMetric::more},
    {"SparseCategoricalAccuracy", "sparse_categorical_accuracy",
     "name='sparse_categorical_accuracy', dtype=None", ScoreMetric::more},
    {"TopKCategoricalAccuracy", "top_k_categorical_accuracy",
     "k=5, name='top_k_categorical_accuracy', dtype=None", ScoreMetric::more},
    {"SparseTopKCategoricalAccuracy", "sparse_top_k_categorical_accuracy",
     "k=5, name='sparse_top_k_categorical_accuracy', dtype=None, from_sorted_ids=False", ScoreMetric::more},
    {"CosineSimilarity", "<cosine_similarity>", "name='cosine_similarity', dtype=None, axis=-1",
     ScoreMetric::more},
    {"MeanSquaredError", "mean_squared_error", "name='mean_squared_error', dtype=None"},
    {"MeanAbsoluteError", "mean_absolute_error", "name='mean_absolute_error', dtype=None"},
    {"MeanAbsolutePercentageError", "mean_absolute_percentage_error",
     "name='mean_absolute_percentage_error', dtype=None"},
    {"MeanSquaredLogarithmicError", "mean_squared_logarithmic_error",
     "name='mean_squared_logarithmic_error', dtype=None"},
    {"LogCoshError", "log_cosh", "name='logcosh', dtype=None"},
    {"BinaryCrossentropy", "binary_crossentropy",
     "name='binary_crossentropy', dtype=None, from_logits=False, label_smoothing=0"},
    {"CategoricalCrossentropy", "categorical_crossentropy",
     "name='categorical_crossentropy', dtype=None, from_logits=False, label_smoothing=0, axis=-1"},
    {"SparseCategoricalCrossentropy", "sparse_categorical_crossentropy",
     "name='sparse_categorical_crossentropy', dtype=None, from_logits=False, ignore_class=None, axis=-1"},
    {"KLDivergence", "kl_divergence", "name='kl_divergence', dtype=None"},
    {"Poisson", "poisson", "name='poisson', dtype=None"},
    {"Hinge", "hinge", "name='hinge', dtype=None"},
    {"SquaredHinge", "squared_hinge", "name='squared_hinge', dtype=None"},
    {"CategoricalHinge", "categorical_hinge", "name='categorical_hinge', dtype=None"},
};

void add_score_metric(const Table& library, const ScoreMetric& known) {
  const std::string path = std::string("keras.metrics.") + known.class_name;
  add_object_class<Metric>(library, path, "keras.metrics.MeanMetricWrapper");
  add_initializer(library, path, known.signature, [&known](const Value& self, const Config& given) {
    std::vector<Keyword> settings = given.keywords();
    std::erase_if(settings,
                  [](const Keyword& setting) { return setting.name == "name" || setting.name == "dtype"; });
    wrap_score(self, given, library_value(std::string("keras.metrics.") + known.function),
               make_dict(settings));
    for (const Keyword& setting : settings) store_attribute(*self.object(), setting.name, setting.value);
    if (known.better == ScoreMetric::more) set_direction(self, true);
  });
}

void add_score_functions(const Table& metrics) {
  metrics.add("<accuracy>", "y_true, y_pred", plain_accuracy);
  metrics.add("<cosine_similarity>", "y_true, y_pred, axis=-1", positive_cosine);
  metrics.add("binary_accuracy", "y_true, y_pred, threshold=0.5", binary_accuracy);
  metrics.add("categorical_accuracy", "y_true, y_pred", categorical_accuracy);
  metrics.add("sparse_categorical_accuracy", "y_true, y_pred", sparse_accuracy);
  metrics.add("top_k_categorical_accuracy", "y_true, y_pred, k=5", top_k_accuracy);
  metrics.add("sparse_top_k_categorical_accuracy", "y_true, y_pred, k=5, from_sorted_ids=False",
              sparse_top_k_accuracy);
}

}  // namespace

void add_mean_metrics(const Table& library) {
  const Table metrics(library, "keras.metrics");
  add_object_class<Metric>(library, "keras.metrics.Sum", "keras.metrics.Metric");
  add_initializer(library, "keras.metrics.Sum", "name='sum', dtype=None",
                  [](const Value& self, const Config& given) {
                    self.as<Metric>()->initialize(given);
                    self.as<Metric>()->add_state("total", {});
                  });
  metrics.add("Sum.update_state", "self, values, sample_weight=None", update_reduction, false);
  metrics.add("Sum.result", "self",
              [](const Args& args) { return args.self<Metric>().state("total").read(); });

  add_object_class<Metric>(library, "keras.metrics.Mean", "keras.metrics.Metric");
  add_initializer(library, "keras.metrics.Mean", "name='mean', dtype=None", initialize_mean);
  metrics.add("Mean.update_state", "self, values, sample_weight=None", update_reduction, true);
  metrics.add("Mean.result", "self", mean_result);

  constexpr const char* pair_signature = "self, y_true, y_pred, sample_weight=None";
  add_object_class<Metric>(library, "keras.metrics.MeanMetricWrapper", "keras.metrics.Mean");
  add_initializer(
      library, "keras.metrics.MeanMetricWrapper", "fn, name=None, dtype=None, **kwargs",
      [](const Value& self, const Config& given) { wrap_score(self, given, given["fn"], given["kwargs"]); });
  metrics.add("MeanMetricWrapper.update_state", pair_signature, update_with_score);

  add_object_class<Metric>(library, "keras.metrics.RootMeanSquaredError", "keras.metrics.Mean");
  add_initializer(library, "keras.metrics.RootMeanSquaredError", "name='root_mean_squared_error', dtype=None",
                  [](const Value& self, const Config& given) {
                    initialize_mean(self, given);
                    set_direction(self, false);
                  });
  metrics.add("RootMeanSquaredError.update_state", pair_signature, update_root_mean_square);
  metrics.add("RootMeanSquaredError.result", "self",
              [](const Args& args) { return sqrt(mean_result(args)); });

  add_score_functions(metrics.deferring());
  for (const ScoreMetric& known : score_metrics) add_score_metric(library, known);
}

}  // namespace whygrad::dsl::keras
