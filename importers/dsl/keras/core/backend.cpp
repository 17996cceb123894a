#include "importers/dsl/keras/core/backend.hpp"

#include "engine/autodiff/backstage.hpp"
#include "importers/dsl/keras/core/graph.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/tensorflow/graphs/graphs.hpp"

namespace whygrad::dsl::keras {
namespace {

constexpr std::size_t notes_always_kept = 8;
constexpr std::size_t most_notes = 4096;
constexpr std::int64_t most_noted_elements = std::int64_t{1} << 24;

}  // namespace

Policy Policy::from(const Value& given) {
  if (const auto* object = given.as<PolicyObject>()) return object->policy;
  const Value name = given.is(Kind::dict) ? member(member(given, "config"), "name") : given;
  if (name.is_text() && name.text().starts_with("mixed_"))
    return {DType::float32, to_dtype(name.text().substr(6))};
  const DType dtype = to_dtype(name);
  return {dtype, dtype};
}

std::string Policy::name() const {
  return (weights != compute ? "mixed_" : "") + std::string(dtype_name(compute));
}

std::string PolicyObject::repr() const { return fmt::format("<DTypePolicy \"{}\">", policy.name()); }

Value PolicyObject::attribute(const std::string& name) {
  if (name == "compute_dtype") return dtype_text(policy.compute);
  if (name == "variable_dtype") return dtype_text(policy.weights);
  return name == "name" ? Value(policy.name()) : Value::unset();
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

bool keeps_losses() {
  return !Backend::current().in_trial && (!autodiff::Context::current().rehearsing() || in_dry_run());
}

Backend::Backend() = default;
Backend::~Backend() = default;

Backend& Backend::current() {
  std::shared_ptr<void>& state = autodiff::library_state();
  if (!state) state = std::make_shared<Backend>();
  return *static_cast<Backend*>(state.get());
}

Node& Backend::new_node() {
  nodes_.push_back(std::make_unique<Node>());
  nodes_.back()->number = nodes_.size();
  return *nodes_.back();
}

std::string Backend::unique_name(const std::string& stem) {
  const int earlier = names_used_[stem]++;
  return earlier == 0 ? stem : stem + "_" + std::to_string(earlier);
}

void Backend::set_seed(const Value& seed) {
  for (const char* path : {"modules.random.seed", "np.random.seed", "tf.random.set_seed"})
    call(library_value(path), {seed});
  shared_seeds_ = {};
}

SeedGenerator& Backend::shared_seeds() {
  if (!shared_seeds_) shared_seeds_ = Ref<SeedGenerator>(make<SeedGenerator>(Value(), Value(), false));
  return *shared_seeds_;
}

std::int64_t Backend::seed_or_default(const Value& seed) {
  if (seed.is_integer()) return seed.integer();
  if (!seed.is_none()) throw tensor::value_error("a seed must be an integer, not " + describe_value(seed));
  return to_integer(call(library_value("modules.random.randint"), {1, 1'000'000'000}));
}

}  // namespace whygrad::dsl::keras
