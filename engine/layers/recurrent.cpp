#include <fmt/core.h>

#include "engine/autodiff/context.hpp"
#include "engine/layers/catalog.hpp"
#include "engine/ops/core.hpp"
#include "engine/ops/nn.hpp"

namespace whygrad::layers {
namespace {

using namespace ops;

struct Cell {
  const char* name;
  std::int64_t gates;
  std::size_t states;
};

constexpr Cell simple_cell{"simple_rnn_cell", 1, 1};
constexpr Cell gru_cell{"gru_cell", 3, 1};
constexpr Cell lstm_cell{"lstm_cell", 4, 2};

trace::Scope step_scope(trace::ScopeKind kind, const std::string& name, std::int64_t step = 0) {
  autodiff::Context& context = autodiff::Context::current();
  return {.kind = kind,
          .name = context.trace().intern(name),
          .frame = context.frame(),
          .iteration = static_cast<std::uint32_t>(step)};
}

class Recurrent final : public Layer {
 public:
  Recurrent(Config config, const Cell* cell)
      : Layer(std::move(config)),
        cell_(cell),
        units_(config_.count("units")),
        activation_(activation(config_["activation"])),
        gate_activation_(activation(config_["recurrent_activation"])) {
    if (cell == &simple_cell) seeds_ = SeedSequence(config_["seed"]);
    recipes_ = {recipe("kernel"), recipe("recurrent"), recipe("bias")};
    if (cell != &simple_cell) seeds_ = SeedSequence(config_["seed"]);  // the order in which Keras draws seeds
  }

  void reset_states() override { carried_.clear(); }

 private:
  // What all steps of one call share.
  struct Operands {
    Tensor kernel;
    Tensors recurrent;  // a GRU that resets before the product has its gates' part, then the candidate's
    Tensors biases;     // a GRU that resets after it has a second one, for the state
    Tensor input_noise;
    Tensor state_noise;
  };

  std::string_view call_signature() const override { return "sequences, initial_state=None, mask=None"; }

  void build(const Config& call) override {
    std::string& path = Backend::current().weight_path;
    const autodiff::Guard<std::string> within_cell(path, path + cell_->name + "/");
    const std::int64_t width = units_ * cell_->gates;
    kernel_ = add_weight("kernel", {checked_input(call, 3, true).extent(-1), width}, recipes_[0]);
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

  Tensor noise_for(const char* setting, const Shape& shape) {
    const double rate = config_.rate(setting);
    return training() && rate > 0 ? seeds_.dropout(ones(shape, policy_.compute), rate) : Tensor();
  }

  Operands operands_for(const Tensor& x) {
    Operands made{read(kernel_),
                  {read(recurrent_)},
                  {read(bias_), {}},
                  noise_for("dropout", {x.extent(0), x.extent(2)}),
                  noise_for("recurrent_dropout", {x.extent(0), units_})};
    if (config_.flag("reset_after") && bias_ != nullptr) made.biases = unstack(made.biases[0]);
    if (cell_ == &gru_cell && !config_.flag("reset_after"))
      made.recurrent = split_sizes(made.recurrent[0], {2 * units_, units_}, 1);
    return made;
  }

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
                              : affine(reset * state, operands.state_noise, operands.recurrent[1], {});
    const Tensor candidate = squashed(from_input[2] + memory);
    const Tensor kept = update * state;
    return kept + (1 - update) * candidate;
  }

  // The first of the new states is the output.
  Tensors step(const Operands& operands, const Tensor& x, const Tensors& states) const {
    const Tensor fed = affine(x, operands.input_noise, operands.kernel, operands.biases[0]);
    const Tensor recalled =
        affine(states[0], operands.state_noise, operands.recurrent[0], operands.biases[1]);
    if (cell_ == &simple_cell) return {squashed(fed + recalled)};
    if (cell_ == &gru_cell) return {gru_step(operands, fed, recalled, states[0])};
    const Tensors gates = split(fed + recalled, 4, 1);
    const Tensor admitted = gate(gates[0]);
    const Tensor kept = gate(gates[1]) * states[1];
    const Tensor memory = kept + admitted * squashed(gates[2]);
    const Tensor shown = gate(gates[3]);
    return {shown * squashed(memory), memory};
  }

  Tensors first_states(const Config& call, std::int64_t batch) const {
    Tensors states = call.has("initial_state") ? tensors_in(call["initial_state"]) : carried_;
    if (states.empty() || (!call.has("initial_state") && states[0].extent(0) != batch))
      return Tensors(cell_->states, zeros({batch, units_}, policy_.compute));
    if (states.size() != cell_->states)
      throw error(fmt::format("it has {} states, but `initial_state` has {}", cell_->states, states.size()));
    return states;
  }

  void carry(const Tensors& states) {
    if (!config_.flag("stateful") || autodiff::Context::current().rehearsing()) return;
    carried_.clear();
    for (const Tensor& state : states) carried_.push_back(stop_gradient(state));
  }

  Item call(const Config& call) override {
    const Tensor x = floats(call, 3, true);
    require_extent(x, -1, kernel_->variable.shape()[0]);
    const Tensor mask = mask_of(call);
    const Operands operands = operands_for(x);
    const Tensors inputs = unstack(x, 1);
    const Tensors counts = mask ? unstack(reshape(mask, {x.extent(0), x.extent(1), 1}), 1) : Tensors();
    Tensors states = first_states(call, x.extent(0));
    const Tensor nothing = mask || inputs.empty() ? zeros({x.extent(0), units_}, x.dtype()) : Tensor();
    Tensor output = nothing;
    Tensors outputs;
    {
      const autodiff::ScopeGuard loop(step_scope(trace::ScopeKind::loop, "steps"));
      for (std::int64_t pass = 0; pass < x.extent(1); ++pass) {
        const autodiff::ScopeGuard iteration(
            step_scope(trace::ScopeKind::iteration, std::to_string(pass), pass));
        const std::int64_t time = config_.flag("go_backwards") ? x.extent(1) - 1 - pass : pass;
        const Tensors next = step(operands, inputs[time], states);
        output = mask ? where(counts[time], next[0], config_.flag("zero_output_for_mask") ? nothing : output)
                      : next[0];
        outputs.push_back(output);
        for (std::size_t index = 0; index < next.size(); ++index)
          states[index] = mask ? where(counts[time], next[index], states[index]) : next[index];
      }
    }
    carry(states);
    if (config_.flag("return_sequences")) {
      output = stack(outputs, 1);
      Backend::current().masks.attach(output, mask);
    }
    states.insert(states.begin(), output);
    return config_.flag("return_state") ? Item(states) : Item(output);
  }

  const Cell* cell_;
  std::int64_t units_;
  Function activation_;
  Function gate_activation_;
  std::vector<Recipe> recipes_;  // of the kernel, the recurrent kernel and the bias
  SeedSequence seeds_;
  Weight* kernel_ = nullptr;
  Weight* recurrent_ = nullptr;
  Weight* bias_ = nullptr;
  Tensors carried_;  // from the last call, if `stateful`
};

}  // namespace

void add_recurrent_layers(Catalog& catalog) {
  const std::string shared =
      "use_bias=True" +
      weight_parameters({{"kernel", "glorot_uniform"}, {"recurrent", "orthogonal"}, {"bias", "zeros"}}) +
      ", dropout=0.0, recurrent_dropout=0.0, seed=None, return_sequences=False, return_state=False, "
      "go_backwards=False, stateful=False, unroll=False, zero_output_for_mask=False";
  const std::string gated = "units, activation='tanh', recurrent_activation='sigmoid', " + shared +
                            ", use_cudnn='auto', implementation=2";
  catalog.add<Recurrent>("SimpleRNN", "units, activation='tanh', " + shared, &simple_cell);
  catalog.add<Recurrent>("GRU", gated + ", reset_after=True", &gru_cell);
  catalog.add<Recurrent>("LSTM", gated + ", unit_forget_bias=True", &lstm_cell);
}

}  // namespace whygrad::layers
