#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "importers/dsl/keras/core/catalog.hpp"
#include "importers/dsl/keras/models/models.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl::keras {
namespace {

class InputLayer final : public Builtin {
 public:
  explicit InputLayer(const Setup& setup) : Builtin(setup) {
    if (config_.flag("sparse") || config_.flag("ragged")) config_.refuse("sparse or ragged tensors");
    Shape shape;
    if (config_.has("batch_shape")) {
      shape = config_.integers("batch_shape");
    } else {
      const char* given = config_.has("input_shape") ? "input_shape" : "shape";
      if (!config_[given].is_sequence()) throw config_.must_be(given, "a tuple such as `(3,)`");
      shape = config_.integers(given);
      shape.insert(shape.begin(), config_.has("batch_size") ? config_.count("batch_size") : -1);
    }
    layer_.first_node = source_node(layer_, shape, policy_.weights)->node;
    building_ = Building::at_init;
    store_attribute(layer_, "batch_shape", shape_tuple(shape));
  }

 private:
  Value compute(const Config& call) override { return call["inputs"]; }
};

class Functional final : public Network {
 public:
  explicit Functional(const Setup& setup) : Network(setup) {
    for (const char* end : {"inputs", "outputs"}) {
      const Placeholders given = placeholders_in(config_[end]);
      if (given.empty() || given.size() != nest::flatten(config_[end]).size())
        throw config_.must_be(end, "made of KerasTensors, which come from `keras.Input`");
      config_.set(end, nest::pack(config_[end], values_of(given)));  // a copy that the program cannot change
    }
    inputs_ = placeholders_in(config_["inputs"]);
    order_layers(find_nodes());
    std::sort(nodes_.begin(), nodes_.end(),
              [](const Node* a, const Node* b) { return a->number < b->number; });
    std::erase_if(parts_, [](const Ref<Layer>& part) {
      return part->builtin() != nullptr && part->builtin()->is_operation();
    });
    // Keras gives a model that starts in the middle of another graph input layers of its own.
    for (auto input = inputs_.rbegin(); input != inputs_.rend(); ++input) {
      if ((*input)->node->inputs.empty()) continue;
      const std::vector<Keyword> settings{{"batch_shape", shape_tuple((*input)->shape)},
                                          {"dtype", dtype_text((*input)->dtype)},
                                          {"name", (*input)->node->layer->name() + "CLONE"}};
      parts_.insert(parts_.begin(), make_layer("InputLayer", {{}, settings}));
    }
    for (const Ref<Layer>& part : parts_) layer_.own().track(part);
    building_ = Building::at_init;
    takes_any_input_ = true;
  }

  Layers layers() const override { return parts_; }
  Value input() const override { return copy_of("inputs"); }
  Value output() const override { return copy_of("outputs"); }

 private:
  Value copy_of(const char* end) const {
    return nest::map(config_[end], [](const Value& leaf) { return leaf; });
  }

  bool is_input(const Ref<KerasTensor>& tensor) const {
    return std::find(inputs_.begin(), inputs_.end(), tensor) != inputs_.end();
  }

  // Walks back from the outputs. Lists the layers as it meets them, and gives the nodes as it leaves them.
  std::vector<const Node*> find_nodes() {
    std::vector<const Node*> finished;
    std::set<const Node*> seen;
    std::set<const Layer*> listed;
    std::vector<std::pair<const Node*, std::size_t>> path;
    const auto enter = [&](const Ref<KerasTensor>& tensor) {
      const Node* node = tensor->node;
      const bool given = is_input(tensor);
      if ((given && !node->inputs.empty()) || !seen.insert(node).second) return;
      if (node->inputs.empty() && !given)
        throw error(fmt::format("the outputs need `{}`, which is not among the inputs", node->layer->name()));
      if (listed.insert(node->layer.get()).second) parts_.push_back(node->layer);
      path.emplace_back(node, 0);
    };
    for (const Ref<KerasTensor>& output : placeholders_in(config_["outputs"])) {
      for (enter(output); !path.empty();) {
        const Node* node = path.back().first;
        if (path.back().second < node->inputs.size()) {
          enter(node->inputs[path.back().second++]);
          continue;
        }
        finished.push_back(node);
        if (!node->inputs.empty()) nodes_.push_back(node);
        path.pop_back();
      }
    }
    return finished;
  }

  // Keras puts first the layers that are furthest from the outputs.
  void order_layers(const std::vector<const Node*>& finished) {
    std::map<const void*, int> depths;  // of nodes and of layers
    for (auto node = finished.rbegin(); node != finished.rend(); ++node) {
      const int depth = std::max(depths[*node], depths[(*node)->layer.get()]);
      depths[(*node)->layer.get()] = depth;
      for (const Ref<KerasTensor>& input : (*node)->inputs)
        depths[input->node] = std::max(depths[input->node], depth + 1);
    }
    std::stable_sort(parts_.begin(), parts_.end(), [&](const Ref<Layer>& a, const Ref<Layer>& b) {
      return depths[a.get()] > depths[b.get()];
    });
  }

  // A dict is matched by its keys to a dict of inputs, and otherwise to their names.
  Values in_order(const Value& given) const {
    if (!given.is(Kind::dict)) return nest::flatten(given);
    Values keys;
    if (config_["inputs"].is(Kind::dict)) {
      keys = nest::sorted_keys(config_["inputs"]);
    } else {
      for (const Ref<KerasTensor>& input : inputs_) keys.emplace_back(input->node->layer->name());
    }
    Values fed;
    for (const Value& key : keys) {
      if (member(given, key).is_none()) throw error(fmt::format("the dict of inputs lacks `{}`", str(key)));
      fed.push_back(member(given, key));
    }
    return nest::flatten(Value(std::move(fed)));
  }

  Value compute(const Config& call) override { return run_nodes(in_order(call["inputs"]), call); }
};

}  // namespace

void add_functional_layers(Catalog& catalog) {
  catalog.add<InputLayer>(
      "InputLayer",
      "shape=None, batch_size=None, dtype=None, sparse=None, ragged=None, batch_shape=None, optional=False");
  catalog.add<Functional>("Functional", "inputs, outputs, name=None");
}

}  // namespace whygrad::dsl::keras
