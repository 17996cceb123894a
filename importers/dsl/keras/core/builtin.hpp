#pragma once

#include <optional>
#include <string>
#include <vector>

#include "importers/dsl/keras/core/layer.hpp"

namespace whygrad::dsl::keras {

// What the `__init__` of a built-in class is given, after `Layer.__init__` has run.
struct Setup {
  Layer& layer;
  Config config;
};

// What one of Keras's own classes adds to a Layer: its settings, its weights and its arithmetic. It is apart
// from the Layer, since Python makes the object before `__init__` says what it is to be: a subclass of
// `Model` becomes a functional one only when it calls `super().__init__(inputs, outputs)`.
class Builtin {
 public:
  // Whether Keras's class has a `build` of its own; if not, whether it counts as built from the start.
  enum class Building : std::uint8_t { by_shape, at_first_call, at_init };

  explicit Builtin(const Setup& setup)
      : layer_(setup.layer), config_(setup.config), policy_(layer_.policy()) {}
  virtual ~Builtin() = default;
  Builtin(const Builtin&) = delete;
  Builtin& operator=(const Builtin&) = delete;

  const Config& config() const { return config_; }
  Building building() const { return building_; }
  bool passes_mask() const { return passes_mask_; }
  // Whether its inputs are left as they are, and need not be tensors.
  bool takes_any_input() const { return takes_any_input_; }
  virtual DType input_dtype() const { return policy_.compute; }
  virtual bool locks() const { return true; }  // against new weights, once it is built
  // Whether each result is known to have the inputs' first axis.
  virtual bool keeps_batch_axis() const { return true; }
  // Whether Keras finds its shapes by tracing the program's code.
  virtual bool is_traced_for_shapes() const { return false; }
  // A function of `keras.ops` in a graph has no scope, and is not among a model's layers.
  virtual bool is_operation() const { return false; }

  // The first parameter is the main input. The default of `training` matters: Keras hands it on.
  virtual std::string_view call_signature() const { return "inputs, *, mask=None"; }
  // `call`
  Value run(Arguments arguments);
  // `build`, from a list of its arguments.
  virtual void build_from(const Value& shapes);
  virtual void build_for_call(const Value& shapes) { build_from(shapes); }
  virtual Value compute_mask(const Value& /*inputs*/, const Value& mask) { return mask; }
  virtual void reset_states() {}
  // The ends of a model's graph. Unset if there is none.
  virtual Value input() const { return Value::unset(); }
  virtual Value output() const { return Value::unset(); }

  // Its settings. Its weights are attributes of the layer.
  virtual Value attribute(const std::string& name);
  // Refuses an assignment that Keras would follow and this class would miss.
  void before_setting(const std::string& name, const Value& value);

 protected:
  using Recipe = Layer::Recipe;

  // There is at least one shape. One that was not given has no axes.
  virtual void build(const Shapes& /*inputs*/) {}
  virtual Value compute(const Config& call) = 0;
  // Whether the setting is read anew at each call.
  virtual bool follows(const std::string& /*setting*/) const { return false; }

  // These three also leave the objects that the settings name as attributes of the layer.
  // From `STEM_initializer`, `_regularizer` and `_constraint`.
  Recipe recipe(const std::string& stem) const;
  Value activation_setting(const std::string& name = "activation") const;
  Shape counts_setting(const std::string& name, std::int64_t length) const;

  // For a class that follows `activation`, which Grad-CAM replaces. Its constructor calls the first.
  void resolve_activation() { config_.set("activation", activation_setting()); }
  Tensor activated(const Tensor& x) const;

  Weight* add_weight(const std::string& name, const Shape& shape, const Recipe& recipe, bool learns = true);
  // In the dtype that the layer computes in. Empty for null.
  Tensor read(const Weight* weight) const;
  void add_part(Layer& part);

  // From the setting `seed`. The three below need it.
  void add_seed_generator();
  tensor::Philox next_stream() const { return seeds_->next(); }
  Tensor dropout(const Tensor& x, double rate, const std::optional<Shape>& noise_shape = {}) const;
  // `count` masks at the rate of this setting. Outside training there are none, but as in Keras their seeds
  // are spent.
  Tensors dropout_masks(const char* setting, const Shape& shape, std::int64_t count) const;

  bool training() const;
  // The one given as `mask`, or else the main input's.
  static Tensor mask_of(const Config& call);
  // The main input, which has at least or exactly `rank` axes; `floats` casts it too.
  const Shape& checked_shape(const Shape& input, std::int64_t rank, bool exactly = false) const;
  Tensor checked_input(const Config& call, std::int64_t rank, bool exactly = false) const;
  Tensor floats(const Config& call, std::int64_t rank, bool exactly = false) const;
  // Throws unless `x` has this extent, which the layer was built for.
  void require_extent(const Tensor& x, std::int64_t axis, std::int64_t extent) const;
  Error error(std::string_view message, std::string help = {}) const {
    return layer_.error(message, std::move(help));
  }

  Layer& layer_;
  Config config_;
  const Policy& policy_;
  Layers parts_;
  Building building_ = Building::by_shape;
  bool passes_mask_ = false;  // through `compute_mask`; some classes put masks on their results instead
  bool takes_any_input_ = false;
  bool was_built_ = false;  // `compute` needs it, unless Keras's class has no `build`

 private:
  Weights weights_;
  Ref<SeedGenerator> seeds_;
  Value training_;
};

// `shape[axis]`, where a negative axis counts from the end.
std::int64_t extent_at(const Shape& shape, std::int64_t axis);

}  // namespace whygrad::dsl::keras
