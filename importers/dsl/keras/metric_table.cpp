#include "importers/dsl/functions/common.hpp"
#include "importers/dsl/keras/core/config.hpp"
#include "importers/dsl/keras/keras.hpp"
#include "importers/dsl/runtime/execution.hpp"

namespace whygrad::dsl {
namespace {

using Score = Tensor (*)(const Tensor& truth, const Tensor& guess);

// A running mean. It is kept in variables, so no gradient crosses it.
class Metric final : public Object {
 public:
  // Without a score it averages what it is given.
  Metric(std::string path, std::string name, Score score)
      : path_(std::move(path)), name_(std::move(name)), score_(score) {}

  void update(const Arguments& arguments) const {
    const keras::Config given(
        name_, score_ != nullptr ? "y_true, y_pred, sample_weight=None" : "values, sample_weight=None",
        arguments);
    Tensor values = keras::as_tensor(given.values()[0], DType::float32);
    if (score_ != nullptr)
      values = ops::cast(score_(values, keras::as_tensor(given["y_pred"], DType::float32)), DType::float32);
    const Tensor sample_weight = keras::tensor_in(given["sample_weight"]);
    const std::int64_t kept_axes = sample_weight ? std::max<std::int64_t>(sample_weight.rank(), 1) : 1;
    while (values.rank() > kept_axes) values = ops::reduce_mean(values, Axes{-1});
    Tensor shares = ops::ones_like(values);
    if (given.has("sample_weight"))
      shares = shares * keras::as_tensor(given["sample_weight"], DType::float32);
    total_.assign_add(ops::reduce_sum(values * shares));
    count_.assign_add(ops::reduce_sum(shares));
  }
  Tensor result() const { return ops::divide_no_nan(total_.value(), count_.value()); }
  void reset() const {
    total_.assign(ops::scalar(0));
    count_.assign(ops::scalar(0));
  }

  std::string_view class_path() const override { return path_; }
  Value attribute(const std::string& name) override { return name == "name" ? Value(name_) : Value::unset(); }
  bool callable() const override { return true; }
  Value call(Arguments arguments) override {
    const OpGuard op(path_);
    update(arguments);
    return result();
  }

 private:
  std::string path_;
  std::string name_;
  Score score_;
  autodiff::Variable total_{ops::scalar(0), {name_ + "/total", false}};
  autodiff::Variable count_{ops::scalar(0), {name_ + "/count", false}};
};

Tensor likeliest_class(const Tensor& scores) { return ops::cast(ops::argmax(scores, -1), DType::float32); }

Tensor matches(const Tensor& truth, const Tensor& guess) {
  return ops::equal(ops::reshape(truth, guess.shape()), guess);
}

Tensor mean_error(Tensor (*size)(const Tensor&), const Tensor& truth, const Tensor& guess) {
  const Tensor errors = size(ops::reshape(truth, guess.shape()) - guess);
  return errors.rank() > 1 ? ops::reduce_mean(errors, Axes{-1}) : errors;
}

struct MetricClass {
  const char* name;
  Score score;
};

constexpr MetricClass metric_classes[] = {
    {"Mean", nullptr},
    {"MeanSquaredError",
     [](const Tensor& truth, const Tensor& guess) { return mean_error(ops::square, truth, guess); }},
    {"MeanAbsoluteError",
     [](const Tensor& truth, const Tensor& guess) { return mean_error(ops::abs, truth, guess); }},
    {"SparseCategoricalAccuracy",
     [](const Tensor& truth, const Tensor& guess) { return matches(truth, likeliest_class(guess)); }},
    {"CategoricalAccuracy",
     [](const Tensor& truth, const Tensor& guess) {
       const Tensor classes = likeliest_class(truth);
       return matches(classes, likeliest_class(guess));
     }},
    {"BinaryAccuracy",
     [](const Tensor& truth, const Tensor& guess) {
       return matches(truth, ops::cast(ops::greater(guess, ops::scalar(0.5)), DType::float32));
     }},
};

}  // namespace

void add_keras_metrics(const Table& library) {
  library.add_class("keras.metrics.Metric");
  for (const MetricClass& known : metric_classes) {
    const std::string path = std::string("keras.metrics.") + known.name;
    library.add_class(path, "keras.metrics.Metric");
    library.add(path, "name=None, dtype=None", [&known, path](const Args& args) {
      return make<Metric>(path, args.has(0) ? args.text(0) : keras::snake_case(known.name), known.score);
    });
  }
  library.add("keras.metrics.Metric.update_state", "self, *args, **kwargs", [](const Args& args) {
    args.self<Metric>().update(keras::collected(args));
    return Value();
  });
  library.add("keras.metrics.Metric.result", "self",
              [](const Args& args) { return Value(args.self<Metric>().result()); });
  library.add("keras.metrics.Metric.reset_state keras.metrics.Metric.reset_states", "self",
              [](const Args& args) {
                args.self<Metric>().reset();
                return Value();
              });
}

}  // namespace whygrad::dsl
