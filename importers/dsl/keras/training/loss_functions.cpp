#include "importers/dsl/keras/training/loss_functions.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include "engine/ops/core.hpp"
#include "engine/ops/nn.hpp"
#include "importers/dsl/functions/recent_logits.hpp"
#include "importers/dsl/keras/core/backend.hpp"
#include "importers/dsl/keras/training/objects.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/tensorflow/graphs/graphs.hpp"

namespace whygrad::dsl::keras {
namespace {

using namespace ops;

Tensor per_sample(const Tensor& x) { return x.rank() > 0 ? reduce_mean(x, Axes{-1}) : x; }
Tensor clipped_probability(const Tensor& p, double high = 1 - fuzz) {
  return clip_by_value(p, scalar_like(p, fuzz), scalar_like(p, high));
}

// Empty if the guess is a probability of unknown origin.
Tensor logits_behind(const Config& config, const Tensor& guess, Squashing op) {
  Tensor cached = Backend::current().logits.find(guess);
  if (!cached && in_graph()) cached = recent_logits(op, guess);
  if (cached) return cast(cached, guess.dtype());
  return config.flag("from_logits") ? guess : Tensor();
}

Tensor smoothed(const Config& config, const Tensor& truth, std::int64_t classes) {
  const double share = config.number("label_smoothing");
  return share == 0 ? truth : truth * (1 - share) + share / static_cast<double>(classes);
}

void require_same_shape(const Config& config, const Tensor& truth, const Tensor& guess,
                        const char* help = "") {
  if (truth.shape() == guess.shape()) return;
  throw config.error("the targets have shape " + tensor::describe(truth.shape()) + ", but the predictions " +
                         tensor::describe(guess.shape()),
                     help);
}

Tensor binary_terms(const Config& config, const Tensor& truth, const Tensor& guess) {
  require_same_shape(config, truth, guess);
  if (const Tensor logits = logits_behind(config, guess, Squashing::sigmoid))
    return sigmoid_cross_entropy(truth, logits);
  const Tensor p = clipped_probability(guess);
  const Tensor positive = truth * log(p);
  return -(positive + (1 - truth) * log(1 - p));
}

Tensor binary_crossentropy(const Config& config, const Tensor& truth, const Tensor& guess) {
  return reduce_mean(binary_terms(config, smoothed(config, truth, 2), guess), config.integers("axis"));
}

Tensor categorical_crossentropy(const Config& config, const Tensor& labels, const Tensor& guess) {
  require_same_shape(config, labels, guess, "for class numbers use the sparse categorical cross-entropy");
  const std::int64_t axis = config.integer("axis");
  const Tensor truth = smoothed(config, labels, guess.extent(-1));
  if (const Tensor logits = logits_behind(config, guess, Squashing::softmax))
    return softmax_cross_entropy(truth, logits, axis);
  return -reduce_sum(truth * log(clipped_probability(guess / reduce_sum(guess, Axes{axis}, true))),
                     Axes{axis});
}

Tensor sparse_crossentropy(const Config& config, const Tensor& truth, const Tensor& guess) {
  if (tensor::resolve_axis(config.owner(), config.integer("axis"), guess.rank()) != guess.rank() - 1)
    throw config.must_be("axis", "the last");
  Tensor classes = cast(truth.rank() == guess.rank() && truth.extent(-1) == 1 ? squeeze(truth, {-1}) : truth,
                        DType::int64);
  if (guess.rank() == 0 || classes.shape() != Shape(guess.shape().begin(), guess.shape().end() - 1)) {
    throw config.error(fmt::format("the targets have shape {}, but the predictions {}",
                                   tensor::describe(truth.shape()), tensor::describe(guess.shape())),
                       "the sparse cross-entropy takes one class number for each row of predictions");
  }
  const Tensor counted = config.has("ignore_class")
                             ? not_equal(classes, scalar_like(classes, config.number("ignore_class")))
                             : Tensor();
  if (counted) classes = where(counted, classes, scalar_like(classes, 0));
  const Tensor logits = logits_behind(config, guess, Squashing::softmax);
  Tensor losses = sparse_softmax_cross_entropy(classes, logits ? logits : log(clipped_probability(guess)));
  if (counted) losses = where(counted, losses, scalar_like(losses, 0));
  Backend::current().masks.attach(losses, counted);
  return losses;
}

Tensor binary_focal_crossentropy(const Config& config, const Tensor& labels, const Tensor& guess) {
  const Tensor truth = smoothed(config, labels, 2);
  const Tensor p = config.flag("from_logits") ? sigmoid(guess) : guess;
  const Tensor terms = binary_terms(config, truth, guess);
  const Tensor hit = truth * p;
  Tensor focused = pow(1 - (hit + (1 - truth) * (1 - p)), config.number("gamma")) * terms;
  if (config.flag("apply_class_balancing")) {
    const double alpha = config.number("alpha");
    focused = ((2 * alpha - 1) * truth + (1 - alpha)) * focused;
  }
  return reduce_mean(focused, config.integers("axis"));
}

Tensor categorical_focal_crossentropy(const Config& config, const Tensor& labels, const Tensor& guess) {
  const std::int64_t axis = config.integer("axis");
  const Tensor truth = smoothed(config, labels, guess.extent(-1));
  const Tensor shares = config.flag("from_logits") ? softmax(guess, axis) : guess;
  const Tensor p = clipped_probability(shares / reduce_sum(shares, Axes{axis}, true));
  const Tensor focus = pow(1 - p, config.number("gamma"));
  const Tensor weights = focus * as_tensor(config["alpha"], p.dtype());
  return -reduce_sum(weights * (truth * log(p)), Axes{axis});
}

// Dice's loss weighs both kinds of error by a half.
Tensor overlap_loss(const Config& config, const Tensor& truth, const Tensor& guess) {
  const ReducedAxes axes = config.has("axis") ? ReducedAxes(config.integers("axis")) : ReducedAxes();
  const bool is_dice = !config.has("alpha");
  const Tensor both = reduce_sum(truth * guess, axes);
  const Tensor missed = (is_dice ? 0.5 : config.number("alpha")) * (reduce_sum(truth, axes) - both);
  const Tensor extra = (is_dice ? 0.5 : config.number("beta")) * (reduce_sum(guess, axes) - both);
  return 1 - both / (both + missed + extra + (is_dice ? fuzz / 2 : fuzz));
}

Tensor huber(const Config& config, const Tensor& truth, const Tensor& guess) {
  const double delta = config.number("delta");
  const Tensor error = guess - truth;
  const Tensor size = abs(error);
  const Tensor near = 0.5 * square(error);
  const Tensor far = delta * size - 0.5 * delta * delta;
  return per_sample(where(less_equal(size, scalar_like(size, delta)), near, far));
}

// Labels that are all 0 or 1 stand for -1 and 1.
Tensor hinge_terms(const Tensor& truth, const Tensor& guess) {
  bool binary = true;
  for (const double label : truth.array().to_doubles()) binary = binary && (label == 0 || label == 1);
  return maximum(1 - (binary ? 2 * truth - 1 : truth) * guess, 0);
}

Tensor categorical_hinge(const Config& /*config*/, const Tensor& truth, const Tensor& guess) {
  const Tensor right = reduce_sum(truth * guess, Axes{-1});
  return maximum(reduce_max((1 - truth) * guess, Axes{-1}) - right + 1, 0);
}

Tensor cosine_similarity(const Config& config, const Tensor& truth, const Tensor& guess) {
  const Axes axes = config.integers("axis");
  const Tensor direction = l2_normalize(truth, axes, fuzz * fuzz);
  return -reduce_sum(direction * l2_normalize(guess, axes, fuzz * fuzz), axes);
}

Tensor kl_divergence(const Config& /*config*/, const Tensor& truth, const Tensor& guess) {
  const Tensor p = clipped_probability(truth, 1);
  return reduce_sum(p * log(p / clipped_probability(guess, 1)), Axes{-1});
}

Tensor log_cosh(const Config& /*config*/, const Tensor& truth, const Tensor& guess) {
  const Tensor error = guess - truth;
  return per_sample(error + softplus(-2 * error) - std::log(2.0));
}

Tensor squared_log_error(const Config& /*config*/, const Tensor& truth, const Tensor& guess) {
  const Tensor wanted = log(maximum(truth, fuzz) + 1);
  return per_sample(square(log(maximum(guess, fuzz) + 1) - wanted));
}

Tensor percentage_error(const Config& /*config*/, const Tensor& truth, const Tensor& guess) {
  const Tensor size = maximum(abs(truth), fuzz);
  return 100 * per_sample(abs((truth - guess) / size));
}

Tensor squared_error(const Config& /*config*/, const Tensor& truth, const Tensor& guess) {
  return per_sample(square(truth - guess));
}

Tensor absolute_error(const Config& /*config*/, const Tensor& truth, const Tensor& guess) {
  return per_sample(abs(truth - guess));
}

Tensor hinge(const Config& /*config*/, const Tensor& truth, const Tensor& guess) {
  return per_sample(hinge_terms(truth, guess));
}

Tensor squared_hinge(const Config& /*config*/, const Tensor& truth, const Tensor& guess) {
  return per_sample(square(hinge_terms(truth, guess)));
}

Tensor poisson(const Config& /*config*/, const Tensor& truth, const Tensor& guess) {
  return per_sample(guess - truth * log(guess + fuzz));
}

constexpr const char* crossentropy_settings = "from_logits=False, label_smoothing=0.0, axis=-1, ";

constexpr LossFunction all_losses[] = {
    {"MeanSquaredError", "mean_squared_error", "mse MSE", "", squared_error},
    {"MeanAbsoluteError", "mean_absolute_error", "mae MAE", "", absolute_error},
    {"MeanAbsolutePercentageError", "mean_absolute_percentage_error", "mape MAPE", "", percentage_error},
    {"MeanSquaredLogarithmicError", "mean_squared_logarithmic_error", "msle MSLE", "", squared_log_error},
    {"BinaryCrossentropy", "binary_crossentropy", "bce BCE", crossentropy_settings, binary_crossentropy},
    {"CategoricalCrossentropy", "categorical_crossentropy", "", crossentropy_settings,
     categorical_crossentropy},
    {"SparseCategoricalCrossentropy", "sparse_categorical_crossentropy", "",
     "from_logits=False, ignore_class=None, axis=-1, ", sparse_crossentropy},
    {"BinaryFocalCrossentropy", "binary_focal_crossentropy", "",
     "apply_class_balancing=False, alpha=0.25, gamma=2.0, from_logits=False, label_smoothing=0.0, axis=-1, ",
     binary_focal_crossentropy},
    {"CategoricalFocalCrossentropy", "categorical_focal_crossentropy", "",
     "alpha=0.25, gamma=2.0, from_logits=False, label_smoothing=0.0, axis=-1, ",
     categorical_focal_crossentropy},
    {"Dice", "dice", "", "axis=None, ", overlap_loss},
    {"Tversky", "tversky", "", "alpha=0.5, beta=0.5, axis=None, ", overlap_loss},
    {"Huber", "huber", "", "delta=1.0, ", huber},
    {"Hinge", "hinge", "", "", hinge},
    {"SquaredHinge", "squared_hinge", "", "", squared_hinge},
    {"CategoricalHinge", "categorical_hinge", "", "", categorical_hinge},
    {"CosineSimilarity", "cosine_similarity", "", "axis=-1, ", cosine_similarity},
    {"KLDivergence", "kl_divergence", "kld KLD kullback_leibler_divergence", "", kl_divergence},
    {"LogCosh", "log_cosh", "logcosh", "", log_cosh},
    {"Poisson", "poisson", "", "", poisson},
};

// The others broadcast a vector against a column, or refuse it.
constexpr std::array rank_matching_losses{
    squared_error, absolute_error, percentage_error, squared_log_error, cosine_similarity, huber, log_cosh};

}  // namespace

std::span<const LossFunction> loss_functions() { return all_losses; }

Tensor predictions(const Value& given) {
  const Tensor guess = to_tensor(given);
  return is_floating(guess.dtype()) ? guess : cast(guess, DType::float32);
}

Tensor elementwise_crossentropy(Arguments arguments) {
  const Config given("binary_crossentropy", "target, output, from_logits=False", std::move(arguments));
  const Tensor guess = predictions(given["output"]);
  return binary_terms(given, as_tensor(given["target"], guess.dtype()), guess);
}

Tensor LossFunction::operator()(std::string_view spelling, Arguments arguments) const {
  const Config given(std::string(spelling.substr(spelling.rfind('.') + 1)),
                     std::string("y_true, y_pred, ") + settings, std::move(arguments));
  Tensor guess = predictions(given["y_pred"]);
  Tensor truth = as_tensor(given["y_true"], guess.dtype());
  if (std::find(rank_matching_losses.begin(), rank_matching_losses.end(), formula) !=
      rank_matching_losses.end())
    match_ranks(truth, guess);
  return formula(given, truth, guess);
}

}  // namespace whygrad::dsl::keras
