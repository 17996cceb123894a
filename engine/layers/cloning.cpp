#include "engine/layers/catalog.hpp"
#include "engine/layers/models.hpp"

namespace whygrad::layers {
namespace {

Item fresh_input(const Placeholder& like) {
  const Items settings{Item::of_shape(like.shape).named("batch_shape"),
                       Item(like.node->layer->name()).named("name"),
                       Item(std::string(dtype_name(like.dtype))).named("dtype")};
  return make_layer("InputLayer", settings)->output();
}

// A layer that is shared has one copy.
class Cloner {
 public:
  Layer* copy_of(Layer& layer) {
    if (layer.is_operation()) return &layer;
    if (const auto made = copies_.find(&layer); made != copies_.end()) return made->second;
    auto* model = dynamic_cast<Model*>(&layer);
    Layer* copy = model == nullptr               ? from_settings(layer)
                  : layer.type() == "Sequential" ? sequential(*model)
                                                 : functional(*model);
    if (!layer.trainable()) copy->set_trainable(false);
    return copies_[&layer] = copy;
  }

 private:
  Layer* from_settings(const Layer& layer) {
    return remake_layer(layer, layer.config(), [this](Layer& part) { return copy_of(part); });
  }

  Layer* sequential(Model& model) {
    Items members;
    if (!model.nodes().empty()) members.push_back(fresh_input(*model.input().placeholder));
    for (Layer* layer : model.layers()) members.emplace_back(copy_of(*layer));
    return make_layer("Sequential", {Item::list(members), Item(model.name()).named("name")});
  }

  Layer* functional(Model& model) {
    std::map<const Placeholder*, Item> twins;
    for (const Placeholder* input : placeholders_in(model.input())) twins[input] = fresh_input(*input);
    const auto twin = [&](const Item& leaf) {
      return leaf.placeholder != nullptr ? twins.at(leaf.placeholder) : leaf;
    };
    for (const Node* node : model.nodes()) {
      const auto results =
          placeholders_in((*copy_of(*node->layer))(map_leaves(Item::list(node->arguments), twin).items));
      for (std::size_t index = 0; index < results.size(); ++index)
        twins.emplace(&node->outputs.at(index), results[index]);
    }
    return make_layer("Functional",
                      {map_leaves(model.input(), twin), map_leaves(model.output(), twin), model.name()});
  }

  std::map<const Layer*, Layer*> copies_;
};

}  // namespace

Layer* clone(Model& model) { return Cloner().copy_of(model); }

}  // namespace whygrad::layers
