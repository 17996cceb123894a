#include "importers/dsl/keras/training/losses.hpp"

#include <algorithm>
#include <functional>
#include <optional>

#include "engine/ops/core.hpp"
#include "importers/dsl/keras/core/layer.hpp"
#include "importers/dsl/keras/training/loss_functions.hpp"
#include "importers/dsl/keras/training/objects.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/library_object.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl::keras {
namespace {

// `keras.Loss`
struct Loss final : KerasObject {
  using KerasObject::KerasObject;

  const trace::FrameId declared = autodiff::Context::current().frame();
};

enum class LossReduction : std::uint8_t { none, sum, weighted_mean, mean };

LossReduction loss_reduction(const Value& given) {
  const std::string name = given.is_none() ? "none" : str(given);
  if (name == "none") return LossReduction::none;
  if (name == "sum") return LossReduction::sum;
  if (name == "mean_with_sample_weight") return LossReduction::weighted_mean;
  if (name == "mean" || name == "sum_over_batch_size") return LossReduction::mean;
  throw Error("ValueError", "Invalid value for argument `reduction`. Received: reduction=" + clipped(name),
              "write 'sum_over_batch_size', 'sum', 'mean_with_sample_weight' or None");
}

void initialize_loss(const Value& self, const Config& given) {
  loss_reduction(given["reduction"]);
  store_attribute(*self.object(), "name", name_or_default(self, given["name"]));
  store_attribute(*self.object(), "reduction", given["reduction"]);
  store_attribute(*self.object(), "dtype", dtype_text(dtype_or_floatx(given["dtype"])));
}

void wrap_loss_function(const Value& self, const Config& given, const Value& function,
                        const Value& settings) {
  initialize_loss(self, given);
  store_attribute(*self.object(), "fn", function);
  store_attribute(*self.object(), "_fn_kwargs", settings);
}

// Plain numbers in lists make one tensor. Any other nest keeps its form.
Value loss_operand(const Value& given, DType dtype) {
  const Values leaves = nest::flatten(given);
  if (given.is_sequence() && std::all_of(leaves.begin(), leaves.end(), std::mem_fn(&Value::is_number)))
    return as_tensor(given, dtype);
  return nest::map(given, [dtype](const Value& leaf) { return Value(as_tensor(leaf, dtype)); });
}

Tensor reduced_loss(Tensor losses, Tensor weights, LossReduction reduction) {
  if (weights) {
    match_ranks(losses, weights);
    losses = ops::multiply(losses, weights);
  }
  if (reduction == LossReduction::none || losses.rank() == 0 || losses.shape() == Shape{0}) return losses;
  if (reduction == LossReduction::weighted_mean && weights)
    return ops::divide_no_nan(ops::reduce_sum(losses), ops::reduce_sum(weights));
  return reduction == LossReduction::sum ? ops::reduce_sum(losses) : ops::reduce_mean(losses);
}

Value call_wrapped_loss(const Value& self, const Value& y_true, const Value& y_pred) {
  const DepthGuard depth;
  Arguments arguments{{y_true, y_pred}, entries_of(attribute(self, "_fn_kwargs"))};
  if (y_true.is_tensor() && y_pred.is_tensor()) {
    Tensor truth = tensor_in(y_true);
    Tensor guess = tensor_in(y_pred);
    match_ranks(truth, guess);
    arguments.positional = {truth, guess};
  }
  const Value function = attribute(self, "fn");
  // The ops of `MeanSquaredError()` bear that name, and not its function's.
  const auto* named = function.as<LibraryObject>();
  if (named != nullptr && named->entry.native != nullptr && named->entry.path.starts_with("keras.losses.") &&
      class_path(self) != "keras.losses.LossFunctionWrapper")
    return named->entry.native->call(class_path(self), Convention::tensorflow, std::move(arguments));
  std::optional<ProgramLines> lines;
  if (named == nullptr) lines.emplace();
  return call(function, std::move(arguments));
}

Value call_own_method(const Value& self, const Value& y_true, const Value& y_pred) {
  const ProgramLines lines;
  return call_method(self, "call", {{y_true, y_pred}});
}

Value call_loss(const Args& args) {
  std::optional<autodiff::FrameGuard> frame;
  if (Backend::current().places_ops_at_layers) frame.emplace(args.self<Loss>().declared);
  const Config own = settings_of(args[0], "reduction, dtype");
  const DType dtype = dtype_or_floatx(own["dtype"]);
  const TensorNotes& masks = Backend::current().masks;
  Tensor mask = args["y_pred"].is(Kind::tensor) ? masks.find(args["y_pred"].tensor()) : Tensor();
  const Value y_pred = loss_operand(args["y_pred"], dtype);
  const Value y_true = loss_operand(args["y_true"], dtype);
  const DepthGuard depth;
  const bool wraps = is_instance(args[0], "keras.losses.LossFunctionWrapper") &&
                     !overrides(args.self<KerasObject>(), "call");
  if (wraps && nest::is_nested(args["y_true"]) != nest::is_nested(args["y_pred"])) {
    throw Error("ValueError", "`y_true` and `y_pred` don't have the same nested structure",
                "make the list a tensor or an array");
  }
  const Value values =
      wraps ? call_wrapped_loss(args[0], y_true, y_pred) : call_own_method(args[0], y_true, y_pred);
  if (const Tensor own_mask = values.is(Kind::tensor) ? masks.find(values.tensor()) : Tensor())
    mask = mask ? ops::logical_and(mask, own_mask) : own_mask;
  const LossReduction reduction = loss_reduction(own["reduction"]);
  const Tensor losses = as_tensor(values, dtype);
  const Tensor weights = args.has("sample_weight") ? as_tensor(args["sample_weight"], dtype) : Tensor();
  return reduced_loss(losses, masked_weights(weights, mask, dtype, reduction == LossReduction::mean),
                      reduction);
}

void add_builtin_loss(const Table& library, const LossFunction& loss) {
  const Table modules = Table(library, "keras.losses keras.metrics").deferring();
  modules.add(fmt::format("{} {}", loss.name, loss.aliases), any_arguments,
              [&loss](const Args& args) { return Value(loss(args.function(), collected(args))); });
  const std::string path = std::string("keras.losses.") + loss.class_name;
  const std::string default_name = loss.name == std::string_view("huber") ? "huber_loss" : loss.name;
  add_object_class<Loss>(library, path, "keras.losses.LossFunctionWrapper");
  add_initializer(
      library, path,
      fmt::format("{}reduction='sum_over_batch_size', name='{}', dtype=None", loss.settings, default_name),
      [&loss](const Value& self, const Config& given) {
        std::vector<Keyword> settings;
        for (const std::string& name : parameter_names(loss.settings)) {
          settings.push_back({name, given[name]});
          store_attribute(*self.object(), name, given[name]);
        }
        wrap_loss_function(self, given, library_value(std::string("keras.losses.") + loss.name),
                           make_dict(settings));
      });
}

void add_crossentropy_ops(const Table& table) {
  table.add("binary_crossentropy", any_arguments,
            [](const Args& args) { return Value(elementwise_crossentropy(collected(args))); });
  for (const std::string name : {"categorical_crossentropy", "sparse_categorical_crossentropy"}) {
    table.add(name, "target, output, from_logits=False, axis=-1", [name](const Args& args) {
      return call(library_value("keras.losses." + name),
                  Arguments{{args[0], args[1], args[2]}, {{"axis", args[3]}}});
    });
  }
}

}  // namespace

Value get_loss(const Value& identifier) {
  if (identifier.is_none()) return identifier;
  Value loss = identifier;
  if (identifier.is_text() || identifier.is(Kind::dict)) {
    const Library::Entry& module = *standard_library().find("keras.losses");
    const Library::Entry* found = identifier.is_text() ? find_member(&module, identifier.text()) : nullptr;
    if (found == nullptr) {
      std::vector<std::string> names;
      for (const LossFunction& known : loss_functions()) names.emplace_back(known.name);
      throw unknown_name("loss", identifier, std::move(names));
    }
    loss = evaluate_entry(*found);
  }
  if (is_class(loss)) return call(loss, Values());
  if (is_callable(loss)) return loss;
  throw error("ValueError", "Could not interpret loss identifier: {}", clipped(str(identifier)));
}

Tensor masked_weights(Tensor weights, const Tensor& mask, DType dtype, bool keeps_mean) {
  if (!mask) return weights;
  Tensor counted = ops::cast(mask, dtype);
  if (keeps_mean) counted = ops::divide_no_nan(counted, ops::reduce_mean(counted));
  if (!weights) return counted;
  match_ranks(counted, weights);
  return ops::multiply(weights, counted);
}

void add_losses(const Table& library) {
  add_object_class<Loss>(library, "keras.losses.Loss");
  library.alias("keras.Loss", "keras.losses.Loss");
  add_initializer(library, "keras.losses.Loss", "name=None, reduction='sum_over_batch_size', dtype=None",
                  initialize_loss);
  library.deferring().add("keras.losses.Loss.__call__", "self, y_true, y_pred, sample_weight=None",
                          call_loss);
  library.add("keras.losses.Loss.call", "self, y_true, y_pred", [](const Args&) -> Value {
    throw Error("NotImplementedError", "a `Loss` must override `call`");
  });

  add_object_class<Loss>(library, "keras.losses.LossFunctionWrapper", "keras.losses.Loss");
  add_initializer(library, "keras.losses.LossFunctionWrapper",
                  "fn, reduction='sum_over_batch_size', name=None, dtype=None, **kwargs",
                  [](const Value& self, const Config& given) {
                    wrap_loss_function(self, given, given["fn"], given["kwargs"]);
                  });
  library.add("keras.losses.LossFunctionWrapper.call", "self, y_true, y_pred",
              [](const Args& args) { return call_wrapped_loss(args[0], args[1], args[2]); });
  for (const LossFunction& loss : loss_functions()) add_builtin_loss(library, loss);
  add_crossentropy_ops(Table(library.deferring(), "keras.ops"));

  library.add("keras.losses.get", "identifier", [](const Args& args) { return get_loss(args[0]); });
  const Table reductions(library, "keras.losses.Reduction");
  reductions.constant("NONE", "none");
  reductions.constant("SUM", "sum");
  reductions.constant("SUM_OVER_BATCH_SIZE", "sum_over_batch_size");
}

}  // namespace whygrad::dsl::keras
