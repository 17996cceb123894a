#include <map>

#include "importers/dsl/keras/core/catalog.hpp"
#include "importers/dsl/keras/core/serialization.hpp"
#include "importers/dsl/keras/models/models.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl::keras {
namespace {

Value fresh_input(const KerasTensor& like) {
  const std::vector<Keyword> settings{{"batch_shape", shape_tuple(like.shape)},
                                      {"name", like.node->layer->name()},
                                      {"dtype", dtype_text(like.dtype)}};
  return make_layer("InputLayer", {{}, settings})->output();
}

// A layer that is shared has one copy.
class Cloner {
 public:
  Ref<Layer> copy_of(Layer& layer) {
    if (layer.builtin() != nullptr && layer.builtin()->is_operation()) return layer;
    if (const auto made = copies_.find(&layer); made != copies_.end()) return made->second;
    const DepthGuard depth;
    auto* model = dynamic_cast<Model*>(&layer);
    if (model == nullptr || model->network() == nullptr) return copies_[&layer] = copy_layer(layer);
    return copies_[&layer] =
               is_instance(Value(model), "keras.Sequential") ? sequential(*model) : functional(*model);
  }

 private:
  Ref<Layer> sequential(Model& model) {
    Values members;
    if (model.network()->input().is_set()) members.push_back(fresh_input(*model.input().as<KerasTensor>()));
    for (const Ref<Layer>& layer : model.layers()) members.push_back(copy_of(*layer));
    return make_layer("Sequential", {{Value(members)}, {{"name", model.name()}}});
  }

  Ref<Layer> functional(Model& model) {
    std::map<const Object*, Value> twins;
    for (const Ref<KerasTensor>& input : placeholders_in(model.input()))
      twins[input.get()] = fresh_input(*input);
    const auto twin = [&](const Value& leaf) {
      return leaf.as<KerasTensor>() != nullptr ? twins[leaf.object()] : leaf;
    };
    for (const Node* node : model.nodes()) {
      const Placeholders results =
          placeholders_in(call(copy_of(*node->layer), map_leaves_of(node->arguments, twin)));
      for (std::size_t index = 0; index < std::min(results.size(), node->outputs.size()); ++index)
        twins.emplace(node->outputs[index].get(), results[index]);
    }
    return make_layer("Functional",
                      {{nest::map(model.input(), twin), nest::map(model.output(), twin), model.name()}});
  }

  std::map<const Layer*, Ref<Layer>> copies_;
};

}  // namespace

Ref<Layer> clone(Model& model) { return Cloner().copy_of(model); }

}  // namespace whygrad::dsl::keras
