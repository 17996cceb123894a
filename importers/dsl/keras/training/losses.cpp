#include <cmath>

#include "engine/ops/core.hpp"
#include "engine/ops/nn.hpp"
#include "importers/dsl/keras/callables/functions.hpp"
#include "importers/dsl/keras/core/backend.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl::keras {
namespace {

using namespace ops;

// `config` holds the loss's settings, whether a class or a function was given them.
using Formula = Tensor (*)(const Config& config, const Tensor& truth, const Tensor& guess);

struct Loss {
  const char* class_name;
  const char* function_names[4];
  const char* settings;
  Formula formula;
};

Tensor per_sample(const Tensor& x) { return x.rank() > 0 ? reduce_mean(x, Axes{-1}) : x; }
Tensor clipped_probability(const Tensor& p, double high = 1 - fuzz) {
  return clip_by_value(p, scalar_like(p, fuzz), scalar_like(p, high));
}

// Empty if the guess is a probability of unknown origin.
Tensor logits_behind(const Config& config, const Tensor& guess) {
  const Tensor cached = Backend::current().logits.find(guess);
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
  if (const Tensor logits = logits_behind(config, guess)) return sigmoid_cross_entropy(truth, logits);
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
  const Tensor truth = smoothed(config, labels, guess.extent(axis));
  if (const Tensor logits = logits_behind(config, guess)) return softmax_cross_entropy(truth, logits, axis);
  return -reduce_sum(truth * log(clipped_probability(guess / reduce_sum(guess, Axes{axis}, true))),
                     Axes{axis});
}

Tensor sparse_crossentropy(const Config& config, const Tensor& truth, const Tensor& guess) {
  if (tensor::resolve_axis(config.owner(), config.integer("axis"), guess.rank()) != guess.rank() - 1)
    throw config.must_be("axis", "the last");
  Tensor classes = cast(truth.rank() == guess.rank() && truth.extent(-1) == 1 ? squeeze(truth, {-1}) : truth,
                        DType::int64);
  const Tensor counted = config.has("ignore_class")
                             ? not_equal(classes, scalar_like(classes, config.number("ignore_class")))
                             : Tensor();
  if (counted) classes = where(counted, classes, scalar_like(classes, 0));
  const Tensor logits = logits_behind(config, guess);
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

constexpr const char* crossentropy_settings = "from_logits=False, label_smoothing=0.0, axis=-1, ";

constexpr Loss all_losses[] = {
    {"MeanSquaredError",
     {"mean_squared_error", "mse", "MSE"},
     "",
     [](const Config&, const Tensor& truth, const Tensor& guess) {
       return per_sample(square(truth - guess));
     }},
    {"MeanAbsoluteError",
     {"mean_absolute_error", "mae", "MAE"},
     "",
     [](const Config&, const Tensor& truth, const Tensor& guess) { return per_sample(abs(truth - guess)); }},
    {"MeanAbsolutePercentageError", {"mean_absolute_percentage_error", "mape", "MAPE"}, "", percentage_error},
    {"MeanSquaredLogarithmicError",
     {"mean_squared_logarithmic_error", "msle", "MSLE"},
     "",
     squared_log_error},
    {"BinaryCrossentropy", {"binary_crossentropy", "bce"}, crossentropy_settings, binary_crossentropy},
    {"CategoricalCrossentropy",
     {"categorical_crossentropy"},
     crossentropy_settings,
     categorical_crossentropy},
    {"SparseCategoricalCrossentropy",
     {"sparse_categorical_crossentropy"},
     "from_logits=False, ignore_class=None, axis=-1, ",
     sparse_crossentropy},
    {"BinaryFocalCrossentropy",
     {"binary_focal_crossentropy"},
     "apply_class_balancing=False, alpha=0.25, gamma=2.0, from_logits=False, label_smoothing=0.0, axis=-1, ",
     binary_focal_crossentropy},
    {"CategoricalFocalCrossentropy",
     {"categorical_focal_crossentropy"},
     "alpha=0.25, gamma=2.0, from_logits=False, label_smoothing=0.0, axis=-1, ",
     categorical_focal_crossentropy},
    {"Dice", {"dice"}, "axis=None, ", overlap_loss},
    {"Tversky", {"tversky"}, "alpha=0.5, beta=0.5, axis=None, ", overlap_loss},
    {"Huber", {"huber"}, "delta=1.0, ", huber},
    {"Hinge",
     {"hinge"},
     "",
     [](const Config&, const Tensor& truth, const Tensor& guess) {
       return per_sample(hinge_terms(truth, guess));
     }},
    {"SquaredHinge",
     {"squared_hinge"},
     "",
     [](const Config&, const Tensor& truth, const Tensor& guess) {
       return per_sample(square(hinge_terms(truth, guess)));
     }},
    {"CategoricalHinge", {"categorical_hinge"}, "", categorical_hinge},
    {"CosineSimilarity", {"cosine_similarity"}, "axis=-1, ", cosine_similarity},
    {"KLDivergence", {"kl_divergence", "kld", "KLD", "kullback_leibler_divergence"}, "", kl_divergence},
    {"LogCosh", {"log_cosh", "logcosh"}, "", log_cosh},
    {"Poisson",
     {"poisson"},
     "",
     [](const Config&, const Tensor& truth, const Tensor& guess) {
       return per_sample(guess - truth * log(guess + fuzz));
     }},
};

// Adds or drops a last axis of 1.
void match_ranks(Tensor& a, Tensor& b) {
  Tensor& longer = a.rank() > b.rank() ? a : b;
  Tensor& shorter = a.rank() > b.rank() ? b : a;
  if (longer.rank() != shorter.rank() + 1 || longer.extent(-1) != 1) return;
  if (shorter.rank() == 1) {
    shorter = expand_dims(shorter, -1);
  } else {
    longer = squeeze(longer, {-1});
  }
}

Tensor predictions(const Config& call) {
  const Tensor given = tensor_in(call["y_pred"]);
  return given && is_floating(given.dtype()) ? given : as_tensor(call["y_pred"], DType::float32);
}

Tensor reduced(const Config& config, Tensor losses, Tensor shares, const Tensor& mask) {
  enum Reduction : std::uint8_t { none, sum, weighted_mean, mean };
  const std::initializer_list<std::string_view> names{
      "none", "sum", "mean_with_sample_weight", "mean", "sum_over_batch_size",
      "auto"};  // the last three are alike
  const std::size_t reduction =
      config.has("reduction") ? config.choice("reduction", names) : std::size_t{none};
  if (mask) {
    Tensor counted = cast(mask, losses.dtype());
    if (reduction >= mean) counted = divide_no_nan(counted, reduce_mean(counted));
    if (shares) match_ranks(shares, counted);
    shares = shares ? shares * counted : counted;
  }
  if (shares) {
    match_ranks(losses, shares);
    losses = losses * shares;
  }
  if (reduction == none) return losses;
  if (reduction == weighted_mean && shares) return divide_no_nan(reduce_sum(losses), reduce_sum(shares));
  return reduction == sum ? reduce_sum(losses) : reduce_mean(losses);
}

// The object of a loss class.
struct ReducingLoss {
  Config config;
  Body per_sample_loss;

  Value operator()(const Arguments& arguments) const {
    const Config call(config.owner(), "y_true, y_pred, sample_weight=None", arguments);
    const Tensor given = predictions(call);
    const DType dtype = config.has("dtype") ? Policy::from(config["dtype"]).weights : DType::float32;
    Tensor guess = cast(given, dtype);
    Tensor truth = as_tensor(call["y_true"], dtype);
    match_ranks(truth, guess);
    const Tensor losses = tensor_in(per_sample_loss({{truth, guess}}));
    const TensorNotes& masks = Backend::current().masks;
    Tensor mask = masks.find(given);
    if (const Tensor own = masks.find(losses)) mask = mask ? logical_and(mask, own) : own;
    const Tensor shares =
        call.has("sample_weight") ? as_tensor(call["sample_weight"], losses.dtype()) : Tensor();
    return reduced(config, losses, shares, mask);
  }
};

constexpr const char* class_settings = "reduction='sum_over_batch_size', name=None, dtype=None";

}  // namespace

const Family& loss_classes() {
  static const Family family = [] {
    Family made{"loss", "keras.losses."};
    for (const Loss& loss : all_losses) {
      made.classes.push_back(
          {loss.class_name, std::string(loss.settings) + class_settings, [&loss](const Config& config) {
             return ReducingLoss{config, [&loss, config](const Arguments& pair) -> Value {
                                   return loss.formula(config, pair.positional[0].tensor(),
                                                       pair.positional[1].tensor());
                                 }};
           }});
    }
    return made;
  }();
  return family;
}

const std::vector<NamedFunction>& loss_functions() {
  static const std::vector<NamedFunction> functions = [] {
    std::vector<NamedFunction> made;
    for (const Loss& loss : all_losses) {
      const auto body = [&loss](const Config& call) {
        Tensor guess = predictions(call);
        Tensor truth = as_tensor(call["y_true"], guess.dtype());
        if (!call.has("from_logits")) match_ranks(truth, guess);
        return loss.formula(call, truth, guess);
      };
      for (const char* name : loss.function_names) {
        if (name != nullptr) made.push_back({name, std::string("y_true, y_pred, ") + loss.settings, body});
      }
    }
    return made;
  }();
  return functions;
}

Value batch_loss(const Value& given) {
  Value each = given;
  for (const NamedFunction& known : loss_functions()) {
    if (given.is_text() && known.name == given.text()) each = library_value("keras.losses." + known.name);
  }
  each = loss_classes().get(each);
  const Config plain("loss", class_settings, {});
  if (each.as<ConfiguredFunction>() == nullptr) {
    const Body per_sample_loss = [each](const Arguments& pair) -> Value {
      return tensor_from(each, pair.positional);
    };
    return make<ConfiguredFunction>("types.function", plain, ReducingLoss{plain, per_sample_loss});
  }
  return make<ConfiguredFunction>("types.function", plain, [each](const Arguments& arguments) -> Value {
    const Tensor loss = tensor_from(each, arguments.positional);
    return loss.rank() == 0 ? loss : reduce_mean(loss);
  });
}

}  // namespace whygrad::dsl::keras
