#include <fmt/core.h>

#include "engine/autodiff/context.hpp"
#include "engine/ops/core.hpp"
#include "importers/dsl/keras/core/catalog.hpp"
#include "importers/dsl/keras/recurrent/stepping.hpp"
#include "importers/dsl/keras/recurrent/sweep.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl::keras {
namespace {

class RecurrentCell final : public Stepping {
 public:
  using Stepping::Stepping;

  void reset_states() override {
    noise_.reset();
    drawn_in_training_ = false;
  }

 private:
  std::string_view call_signature() const override { return "inputs, states, training=False"; }
  void build(const Shapes& inputs) override { add_weights(checked_shape(inputs[0], 2, true).back()); }

  Value compute(const Config& call) override {
    const Tensor x = floats(call, 2, true);
    const Tensors states = tensors_in(call["states"]);
    if (states.size() != state_count())
      throw error(fmt::format("it has {} states, but `states` has {}", state_count(), states.size()));
    // As in Keras, the masks last until an `RNN` resets them.
    const Noise noise = noise_ && (drawn_in_training_ || !training()) ? *noise_ : draw_noise(x);
    if (!autodiff::Context::current().rehearsing()) {
      noise_ = noise;
      drawn_in_training_ = drawn_in_training_ || training();
    }
    const Tensors next = step(operands_for(x, training() ? noise : Noise()), x, states);
    return make_tuple({next[0], nest::is_nested(call["states"]) ? Value(next) : Value(next[0])});
  }

  std::optional<Noise> noise_;
  bool drawn_in_training_ = false;
};

// What any cell starts from, Keras's or the program's.
Tensors first_states_of(const Value& cell, std::int64_t batch) {
  if (const Value method = find_attribute(cell, "get_initial_state"); method.is_set())
    return tensors_in(invoke(method, {{}, {{"batch_size", batch}}}));
  Tensors states;
  for (const Value& size : nest::flatten(attribute(cell, "state_size"))) {
    Shape shape = to_integers(size);
    shape.insert(shape.begin(), batch);
    states.push_back(ops::zeros(shape, to_dtype(attribute(cell, "compute_dtype"))));
  }
  return states;
}

// `RNN`, over one cell or a stack of them.
class CellRunner final : public Builtin {
 public:
  explicit CellRunner(const Setup& setup) : Builtin(setup), stacked_(config_["cell"].is_sequence()) {
    for (const Value& cell : nest::flatten(config_["cell"])) {
      if (cell.as<Layer>() == nullptr) throw config_.must_be("cell", "a recurrent cell or a list of them");
      if (!find_attribute(cell, "state_size").is_set())
        throw config_.error(
            "The RNN cell should have a `state_size` attribute (single integer or list of integers, one "
            "integer per RNN state).");
      add_part(*cell.as<Layer>());
    }
    if (parts_.empty()) throw config_.must_be("cell", "a recurrent cell or a list of them");
  }

  void reset_states() override { sweep_.forget(); }
  Value compute_mask(const Value& /*inputs*/, const Value& mask) override { return sweep_.mask_after(mask); }

  // By cell.
  std::vector<Tensors> first_states(std::int64_t batch) const {
    std::vector<Tensors> states;
    for (const Ref<Layer>& cell : parts_) states.push_back(first_states_of(cell, batch));
    return states;
  }

 private:
  std::string_view call_signature() const override { return sequence_signature; }
  bool follows(const std::string& setting) const override { return Sweep::follows(setting); }

  void build(const Shapes& inputs) override {
    Shape step = checked_shape(inputs[0], 3);
    step.erase(step.begin() + 1);
    std::string& path = Backend::current().weight_path;
    const autodiff::Guard<std::string> within_stack(path, stacked_ ? path + "stacked_rnn_cells/" : path);
    for (const Ref<Layer>& cell : parts_) {
      cell->build_for(step);
      if (!stacked_) break;
      const Value width = find_attribute(cell, "output_size");
      const Values sizes =
          nest::flatten(width.is_set() && !width.is_none() ? width : dsl::attribute(cell, "state_size"));
      step = {step[0], sizes.empty() ? -1 : to_integer(sizes[0])};
    }
  }

  // Deals the states out to the cells, in the form of `like`.
  static std::vector<Tensors> by_cell(std::vector<Tensors> like, Tensors::const_iterator state) {
    for (Tensors& share : like) {
      for (Tensor& held : share) held = *state++;
    }
    return like;
  }

  Tensors step(const Tensor& x, const std::vector<Tensors>& states) const {
    Tensors results{x};
    for (std::size_t level = 0; level < parts_.size(); ++level) {
      Arguments arguments{{results[0], make_tuple(values_of(states[level]))}};
      if (parts_[level]->takes("training")) set_keyword(arguments, "training", training());
      const Tensors given = tensors_in(invoke(parts_[level], std::move(arguments)));
      if (given.size() != states[level].size() + 1)
        throw error(fmt::format("its cell must give one output and {} states", states[level].size()));
      results[0] = given[0];
      results.insert(results.end(), given.begin() + 1, given.end());
    }
    return results;
  }

  Value compute(const Config& call) override {
    if (nest::is_nested(call["sequences"])) config_.refuse("nested inputs");
    const Tensor x = checked_input(call, 3);
    const Tensor mask = mask_of(call);
    const std::vector<Tensors> first = first_states(x.extent(0));
    Tensors zeros;
    for (const Tensors& share : first) zeros.insert(zeros.end(), share.begin(), share.end());
    for (const Ref<Layer>& cell : parts_) {
      if (cell->builtin() != nullptr) cell->builtin()->reset_states();
    }
    const Tensors results = sweep_.run(x, mask, sweep_.first_states(call, zeros),
                                       [&](const Tensor& input, const Tensors& states) {
                                         return step(input, by_cell(first, states.begin()));
                                       });
    if (!config_.flag("return_state")) return results[0];
    if (!stacked_) return make_tuple(values_of(results));
    Values nested{results[0]};
    for (const Tensors& share : by_cell(first, results.begin() + 1)) nested.emplace_back(share);
    return make_tuple(std::move(nested));
  }

  bool stacked_;
  Sweep sweep_{layer_, config_};
};

Value get_initial_state(const Args& args) {
  const Builtin* builtin = args.self<Layer>().builtin();
  if (const auto* stepping = dynamic_cast<const Stepping*>(builtin))
    return stepping->zero_states(args.integer(1));
  const auto* runner = dynamic_cast<const CellRunner*>(builtin);
  if (runner == nullptr) throw args.wrong_type(0, "a recurrent layer or cell");
  const std::vector<Tensors> states = runner->first_states(args.integer(1));
  return states.size() == 1 ? Value(states[0]) : Value(values_of(states));
}

}  // namespace

void add_recurrent_methods(const Table& library) {
  const Table layers(library, "keras.layers");
  Table(layers, "RNN SimpleRNN GRU LSTM SimpleRNNCell GRUCell LSTMCell")
      .add("get_initial_state", "self, batch_size", get_initial_state);
}

void add_cell_layers(Catalog& catalog) {
  for (const CellKind* cell : {&simple_cell, &gru_cell, &lstm_cell})
    catalog.add<RecurrentCell>(std::string(cell->layer_class) + "Cell", cell_parameters(*cell), cell);
  catalog.add<CellRunner>("RNN", "cell" + std::string(sweep_parameters));
}

}  // namespace whygrad::dsl::keras
