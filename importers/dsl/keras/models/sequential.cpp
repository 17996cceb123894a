#include <algorithm>
#include <optional>
#include <set>

#include "importers/dsl/keras/core/catalog.hpp"
#include "importers/dsl/keras/models/models.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/exception.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl::keras {
namespace {

// It has a graph once the shape of its input is known, and until then calls its layers in turn.
class Sequential final : public Network {
 public:
  explicit Sequential(const Setup& setup) : Network(setup) {
    layer_.own().layers.clear();
    layer_.own().tracks_layers = false;
    if (config_.has("layers")) {
      for (const Value& next : collect(config_["layers"])) append(next);
    }
    extend_graph();
  }

  // A layer, or the result of `Input`.
  void add(const Value& next) {
    append(next);
    extend_graph();
  }

  Value pop() {
    if (parts_.empty()) throw error("it has no layer to remove");
    const Ref<Layer> last = parts_.back();
    parts_.pop_back();
    layer_.own().layers = parts_;
    if (stages_.size() > parts_.size()) {
      nodes_.resize(stages_.back().first_node);
      stages_.pop_back();
    }
    extend_graph();
    return last;
  }

  Layers layers() const override { return parts_; }
  Value input() const override { return has_graph() ? Value(inputs_[0]) : Value::unset(); }
  Value output() const override { return has_graph() ? stages_.back().result : Value::unset(); }
  DType input_dtype() const override { return inputs_.empty() ? policy_.compute : inputs_[0]->dtype; }

  void build_from(const Value& shapes) override {
    if (shapes.items().empty() || !is_shape(shapes.items()[0])) return;
    if (parts_.empty()) throw error("it cannot be built because it has no layers");
    const Shape shape = shapes_in(shapes)[0];
    if (!inputs_.empty() && inputs_[0]->shape != shape) {
      throw error(
          fmt::format("it has already been configured to use input shape {}, and cannot be built with {}",
                      describe_shape(inputs_[0]->shape), describe_shape(shape)));
    }
    if (inputs_.empty())
      start_at(*make_layer(
          "InputLayer",
          {{}, {{"batch_shape", shape_tuple(shape)}, {"dtype", dtype_text(parts_[0]->policy().compute)}}}));
    extend_graph();
  }

  // If the trials fail, the real call shows why, at the program's line. But it has the values that they lack.
  void build_for_call(const Value& shapes) override {
    if (parts_.empty()) throw error("it cannot be built because it has no layers");
    const std::optional<Caught> failure = attempt([&] { build_from(shapes); });
    const auto* raised = failure ? failure->exception.as<Exception>() : nullptr;
    if (raised != nullptr && raised->native &&
        raised->native->provocation == tensor::Provocation::value_in_graph)
      failure->rethrow();
  }

 private:
  bool has_graph() const { return !stages_.empty() && stages_.size() == parts_.size(); }
  void start_at(Layer& input_layer) { inputs_ = placeholders_in(input_layer.output()); }

  void append(const Value& next) {
    const auto* symbolic = next.as<KerasTensor>();
    const bool is_input = symbolic != nullptr && symbolic->node != nullptr && symbolic->node->inputs.empty();
    const Ref<Layer> layer = is_input ? symbolic->node->layer : Ref<Layer>(next);
    if (!layer)
      throw error("only layers can be added, not " + describe_value(next),
                  "wrap a function in `keras.layers.Lambda`");
    layer->require_initialized();
    if (is_instance(layer, "keras.layers.InputLayer")) {
      if (!inputs_.empty() || !parts_.empty()) throw error("`Input` can only come first");
      return start_at(*layer);
    }
    const Layers inside = layer->flattened();
    if (std::find(inside.begin(), inside.end(), Ref<Layer>(layer_)) != inside.end())
      throw error("it cannot contain itself");
    if (std::any_of(parts_.begin(), parts_.end(),
                    [&](const Ref<Layer>& part) { return part != layer && part->name() == layer->name(); }))
      throw error(
          fmt::format("All layers added to a Sequential model should have unique names. Name '{}' is taken.",
                      layer->name()));
    if (parts_.empty() && inputs_.empty() && !layer->declared_shape.is_none())
      start_at(*make_layer("InputLayer", {{layer->declared_shape}}));
    parts_.push_back(layer);
    layer_.own().layers.push_back(layer);
  }

  // A layer's own `__call__` may put more than one node between its input and its result.
  void connect(const Ref<Layer>& layer) {
    const Value input = stages_.empty() ? Value(inputs_[0]) : stages_.back().result;
    const Value result = call(layer, {nest::map(input, [](const Value& leaf) { return leaf; })});
    Placeholders pending = placeholders_in(result);
    if (pending.empty()) throw error(fmt::format("`{}` gives no tensor", layer->name()));
    std::set<const Node*> seen;
    for (const Ref<KerasTensor>& given : placeholders_in(input)) seen.insert(given->node);
    stages_.push_back({nodes_.size(), result});
    while (!pending.empty()) {
      const Node* node = pending.back()->node;
      pending.pop_back();
      if (node->inputs.empty() || !seen.insert(node).second) continue;
      nodes_.push_back(node);
      pending.insert(pending.end(), node->inputs.begin(), node->inputs.end());
    }
    std::sort(nodes_.begin() + static_cast<std::ptrdiff_t>(stages_.back().first_node), nodes_.end(),
              [](const Node* a, const Node* b) { return a->number < b->number; });
  }

  // Connects the layers that are not in the graph yet.
  void extend_graph() {
    layer_.built = false;
    if (inputs_.empty() || parts_.empty()) return;
    // As in Keras, a layer whose shapes cannot be inferred leaves the model without a graph.
    unless_raises("NotImplementedError", [&] {
      layer_.within_name([&] {
        while (stages_.size() < parts_.size()) connect(Ref<Layer>(parts_[stages_.size()]));
      });
      // Keras makes a functional model here, which takes a name.
      return Value(Backend::current().unique_name("functional"));
    });
    layer_.built = true;
  }

  Value compute(const Config& given) override {
    if (has_graph()) return run_nodes(nest::flatten(given["inputs"]), given);
    Value flow = given["inputs"];
    if (flow.is(Kind::tensor) && given.has("mask"))
      Backend::current().masks.attach(flow.tensor(), mask_of(given));
    for (const Ref<Layer>& layer : Layers(parts_)) {
      Arguments arguments{{flow}};
      if (given.has("training")) set_keyword(arguments, "training", given["training"]);
      flow = call(layer, std::move(arguments));
    }
    return flow;
  }

  // What each connected layer adds to the graph.
  struct Stage {
    std::size_t first_node = 0;
    Value result;
  };
  std::vector<Stage> stages_;
};

Sequential& sequential_to_change(const Args& args) {
  auto* model = dynamic_cast<Sequential*>(args.self<Layer>().builtin());
  if (model == nullptr) throw args.wrong_type(0, "a Sequential model");
  args[0].object()->before_change();
  return *model;
}

}  // namespace

void add_sequential_layers(Catalog& catalog) {
  catalog.add<Sequential>("Sequential", "layers=None, trainable=True, name=None");
}

void add_sequential_methods(const Table& library) {
  const Table sequential(library, "keras.layers.Sequential");
  sequential.add("add", "self, layer, rebuild=True", [](const Args& args) {
    sequential_to_change(args).add(args[1]);
    return Value();
  });
  sequential.add("pop", "self, rebuild=True",
                 [](const Args& args) { return sequential_to_change(args).pop(); });
}

}  // namespace whygrad::dsl::keras
