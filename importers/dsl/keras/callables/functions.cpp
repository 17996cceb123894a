#include "importers/dsl/keras/callables/functions.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "engine/ops/core.hpp"
#include "importers/dsl/keras/core/backend.hpp"
#include "importers/dsl/keras/core/layer.hpp"
#include "importers/dsl/keras/core/serialization.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/library_object.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/tensorflow/graphs/graphs.hpp"

namespace whygrad::dsl::keras {
namespace {

Body of_weight(const std::function<Tensor(const Tensor&)>& body) {
  return [body](const Arguments& arguments) -> Value {
    return body(Config("weight function", "x", arguments).tensor("x"));
  };
}

Body make_penalty(const Config& config) {
  const double l1 = config.has("l1") ? config.number("l1") : 0;
  const double l2 = config.has("l2") ? config.number("l2") : 0;
  return of_weight([=](const Tensor& x) {
    using namespace ops;
    if (l2 == 0) return l1 == 0 ? scalar_like(x, 0) : l1 * reduce_sum(abs(x));
    const Tensor squares = l2 * reduce_sum(square(x));
    return l1 == 0 ? squares : l1 * reduce_sum(abs(x)) + squares;
  });
}

// MaxNorm, MinMaxNorm and UnitNorm.
Body make_norm_limit(const Config& config) {
  const auto setting = [&](const char* name, double otherwise) {
    return config.has(name) ? config.number(name) : otherwise;
  };
  const double low = setting("min_value", config.has("max_value") ? 0 : 1);
  const double high = setting("max_value", 1);
  const double rate = setting("rate", 1);
  return of_weight([=, axes = config.integers("axis")](const Tensor& x) {
    using namespace ops;
    const Tensor norms = sqrt(reduce_sum(square(x), axes, true));
    return x * (rate * minimum(maximum(norms, low), high) + (1 - rate) * norms) / (fuzz + norms);
  });
}

}  // namespace

Value ConfiguredFunction::attribute(const std::string& name) {
  return config.lists(name) ? config[name] : Value::unset();
}

Value ConfiguredFunction::call(Arguments arguments) {
  return call_as_step(std::move(arguments), [self = Ref<ConfiguredFunction>(*this)](Arguments given) {
    const OpGuard op(self->path_);
    return self->body(std::move(given));
  });
}

Value invoke(const Value& function, Arguments arguments) {
  if (const auto* configured = function.as<ConfiguredFunction>())
    return configured->body(std::move(arguments));
  const auto* native = function.as<LibraryObject>();
  if (native != nullptr && native->entry.path.starts_with("keras.activations.")) {
    for (const NamedFunction& known : activations()) {
      if (known.name == short_name(native->entry)) return known(std::move(arguments));
    }
  }
  std::optional<ProgramLines> lines;
  if (native == nullptr && function.as<Layer>() == nullptr) lines.emplace();
  return call(function, std::move(arguments));
}

Tensor tensor_from(const Value& function, Values positional) {
  const Value result = invoke(function, {std::move(positional)});
  return result.is_tensor() ? tensor_in(result) : as_tensor(result, DType::float32);
}

Value Family::get(const Value& given) const {
  if (is_class(given)) return call(given, {});
  if (given.is_none() || is_callable(given)) return given;
  const Value name = given.is(Kind::dict) ? member(given, "class_name") : given;
  if (!name.is_text())
    throw error("ValueError", "Could not interpret {} identifier: {}", noun, clipped(str(given)));
  for (const FunctionClass& known : classes) {
    if (known.name != name.text() && snake_case(known.name) != name.text()) continue;
    // A saved one may have settings that the class lacks here, and that are off.
    std::vector<Keyword> settings = entries_of(member(given, "config"));
    std::erase_if(settings, [&](const Keyword& setting) {
      return !parsed(known.signature).takes_keyword(setting.name);
    });
    return make(known, {{}, std::move(settings)});
  }
  if (Value own = deserialize_registered(given); own.is_set()) return own;
  for (const char* lacking : {"stft", "stft_initializer", "orthogonal_regularizer"}) {
    if (snake_case(name.text()) == lacking) throw unsupported(fmt::format("the {} `{}`", noun, name.text()));
  }
  throw error("ValueError", "{} is no {} of Keras", describe_value(name), noun);
}

Value Family::make(const std::string& name, Arguments settings) const {
  return make(*std::find_if(classes.begin(), classes.end(),
                            [&](const FunctionClass& known) { return known.name == name; }),
              std::move(settings));
}

Value Family::make(const FunctionClass& known, Arguments settings) const {
  const Config config(known.name, known.signature, std::move(settings));
  return dsl::make<ConfiguredFunction>(module + known.name, config, known.make(config));
}

const Family& regularizers() {
  static const Family family{"regularizer",
                             "keras.regularizers.",
                             {{"L1", "l1=0.01", make_penalty},
                              {"L2", "l2=0.01", make_penalty},
                              {"L1L2", "l1=0.0, l2=0.0", make_penalty},
                              {"l1_l2", "l1=0.0, l2=0.0", make_penalty}}};
  return family;
}

const Family& constraints() {
  static const Family family{
      "constraint",
      "keras.constraints.",
      {{"MaxNorm", "max_value=2, axis=0", make_norm_limit},
       {"MinMaxNorm", "min_value=0.0, max_value=1.0, rate=1.0, axis=0", make_norm_limit},
       {"UnitNorm", "axis=0", make_norm_limit},
       {"NonNeg", "", [](const Config&) { return of_weight(ops::relu); }}}};
  return family;
}

}  // namespace whygrad::dsl::keras
