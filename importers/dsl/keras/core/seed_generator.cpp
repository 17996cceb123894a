#include "importers/dsl/keras/core/seed_generator.hpp"

#include "engine/autodiff/backstage.hpp"
#include "engine/autodiff/context.hpp"
#include "engine/ops/core.hpp"
#include "importers/dsl/keras/core/backend.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl::keras {
namespace {

Tensor pair_tensor(const Shape& pair) { return ops::constant(Array::from_integers(DType::int64, {2}, pair)); }

}  // namespace

SeedGenerator::SeedGenerator(const Value& seed, const Value& name, bool ordered)
    : pair_{Backend::current().seed_or_default(seed), 0},
      ordered_(ordered),
      name_(name.is_none() ? Backend::current().unique_name("seed_generator") : to_text(name)),
      path_(Backend::current().weight_path + name_ + "/") {}

Shape SeedGenerator::next_pair() {
  if (state_) pair_ = state_->variable.value().array().to_integers();
  Shape drawn = pair_;
  if (autodiff::Context::current().rehearsing()) return drawn;
  if (ordered_) {
    pair_[1] = static_cast<std::int64_t>(static_cast<std::uint64_t>(pair_[1]) + 1);
  } else {
    for (std::int64_t& half : pair_) half = (half + 1) * 5387 % 933199;
  }
  if (state_) state_->variable.assign(pair_tensor(pair_));
  return drawn;
}

tensor::Philox SeedGenerator::next() {
  const Shape pair = next_pair();
  return tensor::Philox::stateless(pair[0], pair[1]);
}

const Ref<Weight>& SeedGenerator::state() {
  if (state_) return state_;
  const autodiff::Guard<std::string> path(Backend::current().weight_path, path_);
  autodiff::lasting([&] { state_ = make_weight(pair_tensor(pair_), "seed_generator_state", false); });
  return state_;
}

Value SeedGenerator::attribute(const std::string& name) {
  if (name == "state") return state();
  return name == "name" ? Value(name_) : Value::unset();
}

}  // namespace whygrad::dsl::keras
