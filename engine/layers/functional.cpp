#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "engine/layers/catalog.hpp"
#include "engine/layers/models.hpp"

namespace whygrad::layers {
namespace {

class InputLayer final : public Layer {
 public:
  explicit InputLayer(Config config) : Layer(std::move(config)) {
    if (config_.flag("sparse") || config_.flag("ragged")) config_.refuse("sparse or ragged tensors");
    Shape shape;
    if (config_.has("batch_shape")) {
      shape = config_.integers("batch_shape");
    } else {
      const char* given = config_.has("input_shape") ? "input_shape" : "shape";
      if (!config_[given].is(Item::Kind::list)) throw config_.must_be(given, "a tuple such as `(3,)`");
      shape = config_.integers(given);
      shape.insert(shape.begin(), config_.has("batch_size") ? config_.count("batch_size") : -1);
    }
    first_node_ = source_node(*this, shape, policy_.weights)->node;
    built_ = true;
  }

 private:
  Item call(const Config& call) override { return call["inputs"]; }
};

class Operation final : public Layer {
 public:
  Operation(Config config, Function function) : Layer(std::move(config)), function_(std::move(function)) {
    casts_inputs_ = false;
  }
  bool keeps_batch_axis() const override { return false; }
  bool is_operation() const override { return true; }

 private:
  Item call(const Config& call) override { return function_(call["inputs"].items); }

  Function function_;
};

class Functional final : public Model {
 public:
  explicit Functional(Config config) : Model(std::move(config)) {
    for (const char* end : {"inputs", "outputs"}) {
      const Items given = leaves(config_[end]);
      if (given.empty() || placeholders_in(config_[end]).size() != given.size())
        throw config_.must_be(end, "made of KerasTensors, which come from `keras.Input`");
    }
    inputs_ = placeholders_in(config_["inputs"]);
    order_layers(find_nodes());
    std::sort(nodes_.begin(), nodes_.end(),
              [](const Node* a, const Node* b) { return a->number < b->number; });
    for (const Node* node : nodes_) {
      for (const Placeholder* used : node->inputs) last_use_[used] = node;
    }
    for (const Placeholder* kept : placeholders_in(config_["outputs"])) last_use_[kept] = nullptr;
    built_ = true;
    if (!trainable()) set_trainable(false);
  }

  std::vector<const Node*> nodes() override { return nodes_; }
  Item input() override { return unwrapped(config_["inputs"]); }
  Item output() override { return unwrapped(config_["outputs"]); }

 private:
  using Values = std::map<const Placeholder*, Tensor>;

  static Item unwrapped(const Item& nest) {
    return (nest.is(Item::Kind::list) && nest.items.size() == 1 ? nest.items.front() : nest).named("");
  }

  bool is_input(const Placeholder* tensor) const {
    return std::find(inputs_.begin(), inputs_.end(), tensor) != inputs_.end();
  }

  // Walks back from the outputs. Lists the layers as it meets them, and gives the nodes as it leaves them.
  std::vector<const Node*> find_nodes() {
    std::vector<const Node*> finished;
    std::set<const Node*> seen;
    std::set<const Layer*> listed;
    std::vector<std::pair<const Node*, std::size_t>> path;
    const auto enter = [&](const Placeholder* tensor) {
      const Node* node = tensor->node;
      const bool given = is_input(tensor);
      if ((given && !node->inputs.empty()) || !seen.insert(node).second) return;
      if (node->inputs.empty() && !given)
        throw error(fmt::format("the outputs need `{}`, which is not among the inputs", node->layer->name()));
      if (listed.insert(node->layer).second) add_part(node->layer);
      path.emplace_back(node, 0);
    };
    for (const Placeholder* output : placeholders_in(config_["outputs"])) {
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
      const int depth = std::max(depths[*node], depths[(*node)->layer]);
      depths[(*node)->layer] = depth;
      for (const Placeholder* input : (*node)->inputs)
        depths[input->node] = std::max(depths[input->node], depth + 1);
    }
    std::stable_sort(parts_.begin(), parts_.end(),
                     [&](const Layer* a, const Layer* b) { return depths[a] > depths[b]; });
  }

  Values feed(const Item& given) const {
    Items fed = leaves(given);
    if (given.is(Item::Kind::dict)) {
      const Item& declared = config_["inputs"];
      fed.clear();
      for (const Placeholder* input : inputs_) {
        std::string key = input->node->layer->name();
        for (const Item& member : declared.items) {
          if (member.placeholder == input && !member.key.empty()) key = member.key;
        }
        if (given[key].is_none()) throw error(fmt::format("the dict of inputs lacks `{}`", key));
        fed.push_back(given[key]);
      }
    }
    if (fed.size() != inputs_.size())
      throw error(fmt::format("it has {} inputs, but got {}", inputs_.size(), fed.size()));
    Values values;
    for (std::size_t index = 0; index < fed.size(); ++index)
      values[inputs_[index]] = conformed(fed[index], *inputs_[index]);
    return values;
  }

  Item call(const Config& call) override {
    Values values = feed(call["inputs"]);
    if (call["mask"].tensor) Backend::current().masks.attach(values[inputs_.front()], mask_of(call));
    const auto look_up = [&](const Item& leaf) {
      return leaf.placeholder != nullptr ? Item(values.at(leaf.placeholder)) : leaf;
    };
    for (const Node* node : nodes_) {
      Items arguments = map_leaves(Item::list(node->arguments), look_up).items;
      // The model's own `training` overrides the one that the graph was built with.
      if (Backend::current().training)
        std::erase_if(arguments, [](const Item& given) { return given.key == "training"; });
      const Tensors results = tensors_in((*node->layer)(arguments));
      if (results.size() != node->outputs.size())
        throw error(
            fmt::format("`{}` gave another number of results than when it was built", node->layer->name()));
      for (std::size_t index = 0; index < results.size(); ++index)
        values.emplace(&node->outputs[index], results[index]);
      for (const Placeholder* used : node->inputs) {
        if (last_use_[used] == node) values.erase(used);
      }
    }
    return map_leaves(output(), look_up);
  }

  std::vector<const Placeholder*> inputs_;
  std::vector<const Node*> nodes_;
  std::map<const Placeholder*, const Node*> last_use_;
};

}  // namespace

Layer* make_operation(const std::string& name, const Function& function) {
  return Backend::current().make<Operation>(Config(name, "name", {name}), function);
}

void add_functional_layers(Catalog& catalog) {
  catalog.add<InputLayer>(
      "InputLayer",
      "shape=None, batch_size=None, dtype=None, sparse=None, ragged=None, batch_shape=None, optional=False");
  catalog.add<Functional>("Functional", "inputs, outputs, name=None");
}

}  // namespace whygrad::layers
