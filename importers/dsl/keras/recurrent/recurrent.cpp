#include "engine/autodiff/context.hpp"
#include "importers/dsl/keras/core/catalog.hpp"
#include "importers/dsl/keras/recurrent/stepping.hpp"
#include "importers/dsl/keras/recurrent/sweep.hpp"

namespace whygrad::dsl::keras {
namespace {

// SimpleRNN, GRU and LSTM.
class Recurrent final : public Stepping {
 public:
  using Stepping::Stepping;

  void reset_states() override { sweep_.forget(); }
  Value compute_mask(const Value& /*inputs*/, const Value& mask) override { return sweep_.mask_after(mask); }
  // The cell is built in.
  Value attribute(const std::string& name) override {
    return name == "cell" ? Value(&layer_) : Stepping::attribute(name);
  }

 private:
  std::string_view call_signature() const override { return sequence_signature; }
  bool follows(const std::string& setting) const override { return Sweep::follows(setting); }

  void build(const Shapes& inputs) override {
    std::string& path = Backend::current().weight_path;
    const autodiff::Guard<std::string> within_cell(path, path + cell_->name + "/");
    add_weights(checked_shape(inputs[0], 3, true).back());
  }

  Value compute(const Config& call) override {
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
    return config_.flag("return_state") ? make_tuple(values_of(results)) : Value(results[0]);
  }

  Sweep sweep_{layer_, config_};
};

}  // namespace

void add_recurrent_layers(Catalog& catalog) {
  for (const CellKind* cell : {&simple_cell, &gru_cell, &lstm_cell}) {
    const char* cudnn = cell == &simple_cell ? "" : ", use_cudnn='auto'";
    catalog.add<Recurrent>(cell->layer_class, cell_parameters(*cell, std::string(sweep_parameters) + cudnn),
                           cell);
  }
}

}  // namespace whygrad::dsl::keras
