#include "importers/dsl/keras/fitting/saving.hpp"

#include <algorithm>
#include <map>
#include <string>

#include "engine/autodiff/backstage.hpp"
#include "engine/autodiff/op.hpp"
#include "importers/dsl/keras/models/models.hpp"
#include "importers/dsl/keras/training/optimizer.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/unknown.hpp"

namespace whygrad::dsl::keras {
namespace {

struct SavedModel {
  Value path;  // keeps an Unknown alive, whose address is its key
  std::vector<Array> weights;
  std::vector<Array> optimizer_state;
};

struct SavedModels final : Object {
  static SavedModels& of_run() {
    Value& slot = Execution::current().slots["keras.saved"];
    if (slot.is_none()) slot = make<SavedModels>();
    return *slot.as<SavedModels>();
  }

  SavedModel* find(const Value& path) {
    const auto same = [&](const SavedModel& saved) { return saved.path.object() == path.object(); };
    if (path.as<Unknown>() != nullptr) {
      const auto found = std::find_if(at_unknown_paths.rbegin(), at_unknown_paths.rend(), same);
      return found != at_unknown_paths.rend() ? &*found : nullptr;
    }
    const auto found = by_path.find(dsl::str(path));
    return found != by_path.end() ? &found->second : nullptr;
  }

  void put(SavedModel saved) {
    if (SavedModel* earlier = find(saved.path)) {
      *earlier = std::move(saved);
    } else if (saved.path.as<Unknown>() != nullptr) {
      at_unknown_paths.push_back(std::move(saved));
    } else {
      const std::string key = dsl::str(saved.path);
      by_path[key] = std::move(saved);
    }
  }

  std::string_view class_path() const override { return "object"; }

  std::map<std::string, SavedModel> by_path;
  std::vector<SavedModel> at_unknown_paths;
};

using Variables = std::vector<autodiff::Variable>;

Variables model_variables(Model& model) {
  Variables variables;
  for (const Ref<Weight>& weight : model.weights()) variables.push_back(weight->variable);
  return variables;
}

Variables optimizer_variables(const Model& model) {
  Variables variables;
  const Ref<Optimizer> optimizer(stored_attribute(model, "optimizer"));
  for (const Value& state : optimizer ? optimizer->variables : Values())
    variables.push_back(state.as<Weight>()->variable);
  return variables;
}

std::vector<Array> contents_of(const Variables& variables) {
  std::vector<Array> contents;
  for (const autodiff::Variable& variable : variables) contents.push_back(variable.value().array());
  return contents;
}

// False, with nothing changed, unless they are alike.
bool restore(const Variables& variables, const std::vector<Array>& contents) {
  const auto fits = [](const autodiff::Variable& variable, const Array& saved) {
    return variable.shape() == saved.shape() && variable.dtype() == saved.dtype();
  };
  if (!std::equal(variables.begin(), variables.end(), contents.begin(), contents.end(), fits)) return false;
  for (std::size_t index = 0; index < variables.size(); ++index)
    variables[index].assign(autodiff::constant(contents[index]));
  return true;
}

void require_built(const Model& model, const char* doing) {
  if (model.built) return;
  throw Error("ValueError", fmt::format("You are {} a model that has not yet been built.", doing),
              "call it on some data first, or use `build()`");
}

Value save_model(const Args& args, bool weights_only) {
  auto& model = args.self<Model>();
  require_suffix(args["filepath"], weights_only);
  if (weights_only) require_built(model, "saving");
  Execution::current().before_change("saves a model");
  SavedModels::of_run().put(
      {args["filepath"], contents_of(model_variables(model)), contents_of(optimizer_variables(model))});
  return {};
}

Value load_weights(const Args& args) {
  auto& model = args.self<Model>();
  const SavedModel* saved = SavedModels::of_run().find(args["filepath"]);
  if (saved == nullptr) throw unsupported("`load_weights` of a file that the program has not saved itself");
  require_built(model, "loading weights into");
  if (!restore(model_variables(model), saved->weights))
    throw unsupported("`load_weights` into a model with other weights than the one that was saved");
  // Keras passes over an optimizer whose state differs, with a warning.
  autodiff::unrecorded([&] { restore(optimizer_variables(model), saved->optimizer_state); });
  return {};
}

}  // namespace

void require_suffix(const Value& path, bool weights_only) {
  if (path.as<Unknown>() != nullptr) return;
  const std::string name = str(path);
  if (weights_only ? name.ends_with(".weights.h5")
                   : name.ends_with(".keras") || name.ends_with(".h5") || name.ends_with(".hdf5"))
    return;
  throw error("ValueError", "The filename must end in `{}`. Received: filepath={}",
              weights_only ? ".weights.h5" : ".keras", clipped(name));
}

void add_saving(const Table& library) {
  library.add("keras.Model.save_weights", "self, filepath, overwrite=True, max_shard_size=None", save_model,
              true);
  library.add("keras.Model.save", "self, filepath, overwrite=True, zipped=None, include_optimizer=True",
              save_model, false);
  library.add("keras.models.save_model keras.saving.save_model",
              "model, filepath, overwrite=True, zipped=None", save_model, false);
  library.add("keras.Model.load_weights", "self, filepath, skip_mismatch=False", load_weights);
}

}  // namespace whygrad::dsl::keras
