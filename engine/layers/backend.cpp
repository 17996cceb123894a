#include "engine/layers/backend.hpp"

#include <cmath>

#include "engine/autodiff/backstage.hpp"
#include "engine/autodiff/context.hpp"
#include "engine/layers/graph.hpp"
#include "engine/layers/layer.hpp"
#include "engine/ops/creation.hpp"
#include "engine/ops/random.hpp"

namespace whygrad::layers {
namespace {

constexpr std::size_t notes_always_kept = 8;
constexpr std::size_t most_notes = 4096;
constexpr std::int64_t most_noted_elements = std::int64_t{1} << 24;

}  // namespace

Policy Policy::from(const Item& given) {
  const Item& name = given.is(Item::Kind::dict) ? given["config"]["name"] : given;
  const bool mixed = name.text.starts_with("mixed_");
  const std::optional<DType> dtype = tensor::dtype_named(mixed ? name.text.substr(6) : name.text);
  if (!dtype) throw tensor::value_error(name.describe() + " is no dtype that `whygrad check` knows");
  return {mixed ? DType::float32 : *dtype, *dtype};
}

void TensorNotes::attach(const Tensor& x, const Tensor& note) {
  if (!note || !notes_.emplace(x.key(), note).second) return;
  elements_ += note.size();
  while (notes_.size() > most_notes ||
         (notes_.size() > notes_always_kept && elements_ > most_noted_elements)) {
    elements_ -= notes_.begin()->second.size();
    notes_.erase(notes_.begin());
  }
}

Tensor TensorNotes::find(const Tensor& x) const {
  const auto found = notes_.find(x.key());
  return found != notes_.end() ? found->second : Tensor();
}

Backend::Backend() { set_seed(0); }
Backend::~Backend() = default;

Backend& Backend::current() {
  std::shared_ptr<void>& state = autodiff::library_state();
  if (!state) state = std::make_shared<Backend>();
  return *static_cast<Backend*>(state.get());
}

void Backend::adopt(Layer* layer) { layers_.emplace_back(layer); }

Node& Backend::new_node() {
  nodes_.push_back(std::make_unique<Node>());
  nodes_.back()->number = nodes_.size();
  return *nodes_.back();
}

std::string Backend::unique_name(const std::string& stem) {
  const int earlier = names_used_[stem]++;
  return earlier == 0 ? stem : stem + "_" + std::to_string(earlier);
}

void Backend::set_seed(std::int64_t seed) {
  seeds_ = tensor::python_bits(seed);
  shared_seeds_.reset();
}

SeedSequence& Backend::shared_seeds() {
  if (!shared_seeds_) shared_seeds_.emplace(Item());
  return *shared_seeds_;
}

std::int64_t Backend::seed_or_default(const Item& seed) {
  if (seed.is(Item::Kind::integer)) return static_cast<std::int64_t>(std::fmod(seed.number, 0x1p53));
  if (!seed.is_none()) throw tensor::value_error("a seed must be an integer, not " + seed.describe());
  return tensor::python_randint(*seeds_, 1, 1'000'000'000);
}

SeedSequence::SeedSequence(const Item& seed) : seed_(Backend::current().seed_or_default(seed)) {}

Shape SeedSequence::next_pair() {
  return {seed_, autodiff::Context::current().rehearsing() ? draws_ : draws_++};
}

tensor::Philox SeedSequence::next() {
  const Shape pair = next_pair();
  return tensor::Philox::stateless(pair[0], pair[1]);
}

Tensor SeedSequence::dropout(const Tensor& x, double rate, const std::optional<Shape>& noise_shape) {
  if (rate == 0) return x;
  if (rate == 1) return ops::zeros_like(x);
  tensor::Philox stream = next();
  return ops::dropout(x, rate, noise_shape, {.stream = &stream});
}

}  // namespace whygrad::layers
