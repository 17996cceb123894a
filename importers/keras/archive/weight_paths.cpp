#include "importers/keras/archive/weight_paths.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <string>

#include <fmt/core.h>

#include "importers/dsl/keras/core/values.hpp"
#include "importers/keras/entry.hpp"

namespace whygrad::keras {
namespace {

using Arrays = std::vector<tensor::Array>;

// The layers that Keras's own classes make for themselves, in the order of their weights.
constexpr const char* built_in_parts[] = {"cell", "query_dense", "key_dense", "value_dense", "output_dense"};

// In a list, Keras names each layer after its class and counts those that are alike, whatever they are
// called.
class ListNames {
 public:
  std::string next(const Entry& member) {
    // The one class that Keras exports under another name than its own.
    const bool is_renamed = member.type == "GroupQueryAttention";
    const std::string name = dsl::keras::snake_case(is_renamed ? "GroupedQueryAttention" : member.type);
    const int earlier = counts_[name]++;
    return earlier == 0 ? name : fmt::format("{}_{}", name, earlier);
  }

 private:
  std::map<std::string, int> counts_;
};

// Building the layer would take long and much memory, only to find that its weights do not fit.
void refuse_oversized(const Entry& entry, const Arrays& arrays) {
  std::int64_t largest = 0;
  for (const tensor::Array& array : arrays) largest = std::max(largest, array.size());
  for (const char* key :
       {"units", "filters", "input_dim", "output_dim", "num_heads", "key_dim", "head_dim"}) {
    const json::Value* size = entry.setting(key);
    if (size == nullptr || size->integer <= largest) continue;
    throw entry.error(
        arrays.empty()
            ? "has no weights in this file"
            : fmt::format("declares `{}={}`, which its saved weights are too small for", key, size->integer),
        "Keras cannot load such a file either; save the model again");
  }
}

class WeightSearch {
 public:
  explicit WeightSearch(const SavedArrays& arrays) : arrays_(arrays) {}

  // A shared layer is saved only where it is first met.
  void visit(const Entry& entry, const std::string& path) {
    const json::Value* identity = entry.value.find("shared_object_id");
    if (identity != nullptr && !visited_.insert(identity->integer).second) return;
    if (entry.is_model()) return visit_list(entry.config.at("layers"), path + "layers/");
    if (entry.type == "StackedRNNCells") return visit_list(entry.config.at("cells"), path + "cells/");

    LayerWeights layer{&entry.value};
    if (entry.type == "Bidirectional") {
      // It makes its own copies of the layers that it is given.
      const Entry forward(entry.config.at("layer"));
      const json::Value* backward = entry.setting("backward_layer");
      gather_recurrent(forward, path + "forward_layer/", layer.arrays);
      gather_recurrent(backward != nullptr ? Entry(*backward) : forward, path + "backward_layer/",
                       layer.arrays);
    } else {
      gather_own(entry, path, layer.arrays);
      for (const char* key : {"cell", "layer", "activation", "recurrent_activation"})
        visit_setting(entry, key, path, layer);
    }
    refuse_oversized(entry, layer.arrays);
    found.push_back(std::move(layer));
  }

  std::vector<LayerWeights> found;

 private:
  void visit_list(const json::Value& members, const std::string& path) {
    ListNames names;
    for (const json::Value& serialized : members.as_array()) {
      const Entry member(serialized);
      if (member.type != "InputLayer" && !member.is_operation())
        visit(member, path + names.next(member) + "/");
    }
  }

  void visit_setting(const Entry& entry, const char* key, const std::string& path, LayerWeights& layer) {
    const json::Value* setting = entry.setting(key);
    const json::Value* type = setting != nullptr ? setting->find("class_name") : nullptr;
    if (type == nullptr || type->string == "function") return;
    const Entry inner(*setting);
    if (inner.type != "StackedRNNCells") {
      layer.inner.push_back(setting);
    } else {
      for (const json::Value& cell : inner.config.at("cells").as_array()) layer.inner.push_back(&cell);
    }
    // Keras builds a layer that serves as an activation at the first real call, so it may have saved none.
    const std::string inner_path = fmt::format("{}{}/", path, key);
    if (std::string_view(key).ends_with("activation") && !arrays_.contains(inner_path + "vars/0")) return;
    visit(inner, inner_path);
  }

  void gather_variables(const std::string& path, Arrays& arrays, int first = 0) const {
    for (int index = first;; ++index) {
      const auto saved = arrays_.find(fmt::format("{}vars/{}", path, index));
      if (saved == arrays_.end()) return;
      arrays.push_back(saved->second);
    }
  }

  void gather_own(const Entry& entry, const std::string& path, Arrays& arrays) const {
    // This wrapper saves the kernel of its layer a second time.
    gather_variables(path, arrays, entry.type == "SpectralNormalization" ? 1 : 0);
    for (const char* part : built_in_parts) {
      if (entry.setting(part) == nullptr) gather_variables(fmt::format("{}{}/", path, part), arrays);
    }
  }

  void gather_recurrent(const Entry& entry, const std::string& path, Arrays& arrays) const {
    gather_variables(path, arrays);
    gather_variables(path + "cell/", arrays);
    const json::Value* cell = entry.setting("cell");
    const json::Value* stacked = cell != nullptr ? Entry(*cell).setting("cells") : nullptr;
    ListNames names;
    for (std::size_t at = 0; stacked != nullptr && at < stacked->items.size(); ++at)
      gather_variables(fmt::format("{}cell/cells/{}/", path, names.next(Entry(stacked->items[at]))), arrays);
  }

  const SavedArrays& arrays_;
  std::set<std::int64_t> visited_;
};

}  // namespace

std::vector<LayerWeights> weights_by_layer(const json::Value& model, const SavedArrays& arrays) {
  WeightSearch search(arrays);
  search.visit(Entry(model), "");
  return std::move(search.found);
}

}  // namespace whygrad::keras
