#include <fmt/core.h>

#include "engine/autodiff/backstage.hpp"
#include "engine/autodiff/context.hpp"
#include "engine/layers/catalog.hpp"
#include "engine/layers/sweep.hpp"
#include "engine/ops/core.hpp"
#include "engine/ops/nn.hpp"

namespace whygrad::layers {
namespace {

using namespace ops;

struct CellKind {
  const char* name;
  std::int64_t gates;
  std::size_t states;
};

constexpr CellKind simple_cell{"simple_rnn_cell", 1, 1};
constexpr CellKind gru_cell{"gru_cell", 3, 1};
constexpr CellKind lstm_cell{"lstm_cell", 4, 2};

// The weights and the arithmetic of one step, for a cell and for the layer that has it built in.
class Stepping : public Layer {
 public:
  Stepping(Config config, const CellKind* cell)
      : Layer(std::move(config)),
        cell_(cell),
        units_(config_.count("units")),
        activation_(activation(config_["activation"])),
        gate_activation_(activation(config_["recurrent_activation"])) {
    if (cell == &simple_cell) seeds_ = SeedSequence(config_["seed"]);
    recipes_ = {recipe("kernel"), recipe("recurrent"), recipe("bias")};
    if (cell != &simple_cell) seeds_ = SeedSequence(config_["seed"]);  // the order in which Keras draws seeds
  }

  std::size_t state_count() const { return cell_->states; }
  Tensors zero_states(std::int64_t batch) const {
    return Tensors(cell_->states, zeros({batch, units_}, policy_.compute));
  }

 protected:
  // Dropout keeps the same masks for all steps of a sequence.
  struct Noise {
    Tensor input;
    Tensor state;
  };

  // What all steps of one call share.
  struct Operands {
    Tensor kernel;
    Tensors recurrent;  // a GRU that resets before the product has its gates' part, then the candidate's
    Tensors biases;     // a GRU that resets after it has a second one, for the state
    Noise noise;
  };

  void add_weights(std::int64_t features) {
    const std::int64_t width = units_ * cell_->gates;
    kernel_ = add_weight("kernel", {features, width}, recipes_[0]);
    recurrent_ = add_weight("recurrent_kernel", {units_, width}, recipes_[1]);
    if (!config_.flag("use_bias")) return;
    Recipe bias = recipes_[2];
    if (config_.flag("unit_forget_bias") && bias.initializer) {
      bias.initializer = [this](const Items& arguments) -> Item {
        const auto drawn = [&](std::int64_t gates) {
          return as_tensor(recipes_[2].initializer({Item::of_shape({gates * units_}), arguments[1]}),
                           policy_.weights);
        };
        return concat({drawn(1), ones({units_}, policy_.weights), drawn(2)}, 0);
      };
    }
    bias_ = add_weight("bias", config_.flag("reset_after") ? Shape{2, width} : Shape{width}, bias);
  }

  Noise draw_noise(const Tensor& x) {
    const auto mask = [&](const char* setting, std::int64_t width) {
      const double rate = config_.rate(setting);
      return training() && rate > 0 ? seeds_.dropout(ones({x.extent(0), width}, policy_.compute), rate)
                                    : Tensor();
    };
    return {mask("dropout", x.extent(-1)), mask("recurrent_dropout", units_)};
  }

  Operands operands_for(const Tensor& x, const Noise& noise) const {
    require_extent(x, -1, kernel_->variable.shape()[0]);
    Operands made{read(kernel_), {read(recurrent_)}, {read(bias_), {}}, noise};
    if (config_.flag("reset_after") && bias_ != nullptr) made.biases = unstack(made.biases[0]);
    if (cell_ == &gru_cell && !config_.flag("reset_after"))
      made.recurrent = split_sizes(made.recurrent[0], {2 * units_, units_}, 1);
    return made;
  }

  // The first of the new states is the output.
  Tensors step(const Operands& operands, const Tensor& x, const Tensors& states) const {
    const Tensor fed = affine(x, operands.noise.input, operands.kernel, operands.biases[0]);
    const Tensor recalled =
        affine(states[0], operands.noise.state, operands.recurrent[0], operands.biases[1]);
    if (cell_ == &simple_cell) return {squashed(fed + recalled)};
    if (cell_ == &gru_cell) return {gru_step(operands, fed, recalled, states[0])};
    const Tensors gates = split(fed + recalled, 4, 1);
    const Tensor admitted = gate(gates[0]);
    const Tensor kept = gate(gates[1]) * states[1];
    const Tensor memory = kept + admitted * squashed(gates[2]);
    const Tensor shown = gate(gates[3]);
    return {shown * squashed(memory), memory};
  }

  const CellKind* cell_;

 private:
  static Tensor affine(const Tensor& x, const Tensor& noise, const Tensor& matrix, const Tensor& bias) {
    const Tensor product = matmul(noise ? x * noise : x, matrix);
    return bias ? bias_add(product, bias) : product;
  }
  Tensor squashed(const Tensor& x) const { return tensor_from(activation_, {x}); }
  Tensor gate(const Tensor& x) const { return tensor_from(gate_activation_, {x}); }

  Tensor gru_step(const Operands& operands, const Tensor& fed, const Tensor& recalled,
                  const Tensor& state) const {
    const bool resets_after = operands.recurrent.size() == 1;
    const Tensors from_input = split(fed, 3, 1);
    const Tensors from_state = split(recalled, resets_after ? 3 : 2, 1);
    const Tensor update = gate(from_input[0] + from_state[0]);
    const Tensor reset = gate(from_input[1] + from_state[1]);
    const Tensor memory = resets_after
                              ? reset * from_state[2]
                              : affine(reset * state, operands.noise.state, operands.recurrent[1], {});
    const Tensor candidate = squashed(from_input[2] + memory);
    const Tensor kept = update * state;
    return kept + (1 - update) * candidate;
  }

  std::int64_t units_;
  Function activation_;
  Function gate_activation_;
  std::vector<Recipe> recipes_;  // of the kernel, the recurrent kernel and the bias
  SeedSequence seeds_;
  Weight* kernel_ = nullptr;
  Weight* recurrent_ = nullptr;
  Weight* bias_ = nullptr;
};

class Cell final : public Stepping {
 public:
  using Stepping::Stepping;

  void build_for(const Shape& shape) override {
    if (built_ || shape.empty()) return;
    within_name([&] { autodiff::lasting([&] { add_weights(shape.back()); }); });
    built_ = true;
  }
  void reset_states() override { noise_ = {}; }

 private:
  std::string_view call_signature() const override { return "inputs, states"; }
  void build(const Config& call) override { add_weights(checked_input(call, 2, true).extent(-1)); }

  Item call(const Config& call) override {
    const Tensor x = floats(call, 2, true);
    const Tensors states = tensors_in(call["states"]);
    if (states.size() != state_count())
      throw error(fmt::format("it has {} states, but `states` has {}", state_count(), states.size()));
    if (training() && !noise_.input && !noise_.state) noise_ = draw_noise(x);
    const Tensors next = step(operands_for(x, training() ? noise_ : Noise()), x, states);
    return Item::list({next[0], call["states"].is_nested() ? Item(next) : Item(next[0])});
  }

  Noise noise_;
};

constexpr std::string_view sequence_signature = "sequences, initial_state=None, mask=None";

// SimpleRNN, GRU and LSTM.
class Recurrent final : public Stepping {
 public:
  using Stepping::Stepping;

  void reset_states() override { sweep_.forget(); }

 private:
  std::string_view call_signature() const override { return sequence_signature; }

  void build(const Config& call) override {
    std::string& path = Backend::current().weight_path;
    const autodiff::Guard<std::string> within_cell(path, path + cell_->name + "/");
    add_weights(checked_input(call, 3, true).extent(-1));
  }

  Item call(const Config& call) override {
    const Tensor x = floats(call, 3, true);
    const Tensor mask = mask_of(call);
    const Operands operands = operands_for(x, draw_noise(x));
    const auto one_step = [&](const Tensor& input, const Tensors& states) {
      Tensors next = step(operands, input, states);
      next.insert(next.begin(), Tensor(next[0]));
      return next;
    };
    const Tensors results =
        sweep_.run(x, mask, sweep_.first_states(call, zero_states(x.extent(0))), one_step);
    return config_.flag("return_state") ? Item(results) : Item(results[0]);
  }

  Sweep sweep_{config_};
};

// `RNN`, over one cell or a stack of them.
class CellRunner final : public Layer {
 public:
  explicit CellRunner(Config config) : Layer(std::move(config)) {
    for (const Item& given : leaves(config_["cell"])) {
      cells_.push_back(dynamic_cast<Cell*>(given.layer));
      if (cells_.back() == nullptr) break;
      add_part(given.layer);
    }
    if (cells_.empty() || cells_.back() == nullptr)
      throw config_.must_be("cell", "a recurrent cell or a list of them");
  }

  void reset_states() override { sweep_.forget(); }

 private:
  std::string_view call_signature() const override { return sequence_signature; }

  // Each cell's share of the states.
  Items by_cell(Tensors::const_iterator state) const {
    Items shares;
    for (const Cell* cell : cells_) {
      const auto end = state + static_cast<std::ptrdiff_t>(cell->state_count());
      shares.emplace_back(Tensors(state, end));
      state = end;
    }
    return shares;
  }

  Tensors step(const Tensor& x, const Tensors& states) const {
    const Items shares = by_cell(states.begin());
    Tensors results{x};
    for (std::size_t level = 0; level < cells_.size(); ++level) {
      const Tensors given = tensors_in((*cells_[level])({results[0], shares[level]}));
      results[0] = given[0];
      results.insert(results.end(), given.begin() + 1, given.end());
    }
    return results;
  }

  Item call(const Config& call) override {
    const Tensor x = floats(call, 3, true);
    const Tensor mask = mask_of(call);
    std::string& path = Backend::current().weight_path;
    const autodiff::Guard<std::string> within_stack(
        path, config_["cell"].is_nested() ? path + "stacked_rnn_cells/" : path);
    Tensors zeros;
    for (Cell* cell : cells_) {
      cell->reset_states();
      for (const Tensor& zero : cell->zero_states(x.extent(0))) zeros.push_back(zero);
    }
    const Tensors results =
        sweep_.run(x, mask, sweep_.first_states(call, zeros),
                   [this](const Tensor& input, const Tensors& states) { return step(input, states); });
    if (!config_.flag("return_state")) return results[0];
    if (!config_["cell"].is_nested()) return results;
    Items nested = by_cell(results.begin() + 1);
    nested.insert(nested.begin(), results[0]);
    return Item::list(nested);
  }

  std::vector<Cell*> cells_;
  Sweep sweep_{config_};
};

}  // namespace

Tensors initial_states(Layer& cell, std::int64_t batch) {
  const auto* stepping = dynamic_cast<const Stepping*>(&cell);
  if (stepping == nullptr) throw cell.config().error("only a recurrent layer or cell has an initial state");
  return stepping->zero_states(batch);
}

void add_recurrent_layers(Catalog& catalog) {
  const std::string weights =
      "use_bias=True" +
      weight_parameters({{"kernel", "glorot_uniform"}, {"recurrent", "orthogonal"}, {"bias", "zeros"}}) +
      ", dropout=0.0, recurrent_dropout=0.0, seed=None";
  const std::string sweep =
      ", return_sequences=False, return_state=False, go_backwards=False, stateful=False, unroll=False, "
      "zero_output_for_mask=False";
  const std::string simple = "units, activation='tanh', " + weights;
  const std::string gated = "units, activation='tanh', recurrent_activation='sigmoid', " + weights;
  const std::string gru = ", implementation=2, reset_after=True";
  const std::string lstm = ", implementation=2, unit_forget_bias=True";
  catalog.add<Recurrent>("SimpleRNN", simple + sweep, &simple_cell);
  catalog.add<Recurrent>("GRU", gated + sweep + ", use_cudnn='auto'" + gru, &gru_cell);
  catalog.add<Recurrent>("LSTM", gated + sweep + ", use_cudnn='auto'" + lstm, &lstm_cell);
  catalog.add<Cell>("SimpleRNNCell", simple, &simple_cell);
  catalog.add<Cell>("GRUCell", gated + gru, &gru_cell);
  catalog.add<Cell>("LSTMCell", gated + lstm, &lstm_cell);
  catalog.add<CellRunner>("RNN", "cell" + sweep);
}

}  // namespace whygrad::layers
