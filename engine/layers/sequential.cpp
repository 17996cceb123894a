#include <algorithm>

#include <fmt/core.h>

#include "engine/layers/catalog.hpp"
#include "engine/layers/models.hpp"

namespace whygrad::layers {
namespace {

// The older way to give a Sequential its input.
Item declared_shape(const Layer& first) {
  const Config& config = first.config();
  return first.type() == "Dense" && config.has("input_dim") ? Item::list({config.count("input_dim")})
                                                            : config["input_shape"].named("");
}

}  // namespace

Sequential::Sequential(Config config) : Model(std::move(config)) {
  if (config_.has("layers") && !config_["layers"].is(Item::Kind::list))
    throw config_.must_be("layers", "a list");
  for (const Item& next : config_["layers"].items) add(next);
  if (!trainable()) set_trainable(false);
}

void Sequential::add(const Item& next) {
  Layer* layer = next.placeholder != nullptr && next.placeholder->node->inputs.empty()
                     ? next.placeholder->node->layer
                     : next.layer;
  if (layer == nullptr)
    throw error("only layers can be added, not " + next.describe(),
                "wrap a function in `keras.layers.Lambda`");
  if (layer->type() == "InputLayer") {
    if (input_ != nullptr || !parts_.empty()) throw error("`Input` can only come first");
    return start_at(layer->output().placeholder);
  }
  const std::vector<Layer*> inside = layer->flattened();
  if (std::find(inside.begin(), inside.end(), this) != inside.end()) throw error("it cannot contain itself");
  const Item shape = declared_shape(*layer);
  if (parts_.empty() && input_ == nullptr && !shape.is_none())
    start_at(make_layer("InputLayer", {shape})->output().placeholder);
  if (input_ != nullptr) connect(*layer);
  add_part(layer);
}

Layer* Sequential::pop() {
  if (parts_.empty()) throw error("it has no layer to remove");
  Layer* last = parts_.back();
  parts_.pop_back();
  if (!nodes_.empty()) nodes_.pop_back();
  return last;
}

void Sequential::start_at(const Placeholder* input) {
  input_ = input;
  built_ = true;
  for (Layer* layer : parts_) connect(*layer);
}

void Sequential::connect(Layer& layer) {
  within_name([&] {
    const std::vector<const Placeholder*> results = placeholders_in(layer({output()}));
    if (results.empty()) throw error(fmt::format("`{}` gives no tensor", layer.name()));
    nodes_.push_back(results.front()->node);
  });
}

void Sequential::build_for(const Shape& shape) {
  if (input_ == nullptr)
    start_at(make_layer("InputLayer", {Item::of_shape(shape).named("batch_shape")})->output().placeholder);
}

Item Sequential::input() { return input_ != nullptr ? input_ : Layer::input(); }

Item Sequential::output() {
  if (input_ == nullptr) return Layer::output();
  return nodes_.empty() ? input_ : nodes_.back()->result;
}

Item Sequential::call(const Config& call) {
  Item flow = call["inputs"];
  if (input_ != nullptr)
    flow = conformed(flow.items.size() == 1 && flow.items[0].tensor ? flow.items[0] : flow, *input_);
  if (call["mask"].tensor && flow.tensor) Backend::current().masks.attach(flow.tensor, mask_of(call));
  for (Layer* layer : std::vector(parts_)) flow = (*layer)({flow.named("")});
  return flow;
}

void add_sequential_layers(Catalog& catalog) {
  catalog.add<Sequential>("Sequential", "layers=None, trainable=True, name=None");
}

}  // namespace whygrad::layers
