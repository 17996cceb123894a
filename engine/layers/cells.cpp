#include <fmt/core.h>

#include "engine/autodiff/backstage.hpp"
#include "engine/autodiff/context.hpp"
#include "engine/layers/catalog.hpp"
#include "engine/layers/stepping.hpp"
#include "engine/layers/sweep.hpp"

namespace whygrad::layers {
namespace {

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

void add_cell_layers(Catalog& catalog) {
  for (const CellKind* cell : {&simple_cell, &gru_cell, &lstm_cell})
    catalog.add<Cell>(std::string(cell->layer_class) + "Cell", cell_parameters(*cell), cell);
  catalog.add<CellRunner>("RNN", "cell" + std::string(sweep_parameters));
}

}  // namespace whygrad::layers
