#include "engine/autodiff/slices.hpp"

#include <utility>

#include "engine/autodiff/primitives.hpp"

namespace whygrad::autodiff {
namespace {

thread_local SliceNotes* innermost_notes = nullptr;

Tensor rows_joined(const Tensor& first, const Tensor& second) {
  return record(
      "ConcatV2", {first, second}, tensor::join({first.array(), second.array()}, 0),
      [](const Backward& pass) -> Tensors {
        const auto part = [&](const Tensor& like, std::int64_t offset) {
          return primitives::read_window("Slice", pass.grad(), {{like.size()}, {1}, offset}, like.shape());
        };
        return {part(pass.input(0), 0), part(pass.input(1), pass.input(0).size())};
      },
      Reads::nothing);
}

}  // namespace

SliceNotes::SliceNotes() : outer_(std::exchange(innermost_notes, this)) {}
SliceNotes::~SliceNotes() { innermost_notes = outer_; }

bool SliceNotes::wanted() { return innermost_notes != nullptr; }

Tensor SliceNotes::note(Tensor gradient, Slices slices) {
  if (wanted()) innermost_notes->notes_.insert_or_assign(gradient.key(), std::move(slices));
  return gradient;
}

std::optional<Slices> SliceNotes::find(const Tensor& gradient) {
  if (!wanted() || innermost_notes->notes_.empty()) return std::nullopt;
  const auto found = innermost_notes->notes_.find(gradient.key());
  return found == innermost_notes->notes_.end() ? std::nullopt : std::optional(found->second);
}

void SliceNotes::forget(const Tensor& gradient) {
  if (wanted() && !innermost_notes->notes_.empty()) innermost_notes->notes_.erase(gradient.key());
}

Tensor map_gradient(const Tensor& gradient, const std::function<Tensor(const Tensor&)>& change) {
  Tensor changed = change(gradient);
  const std::optional<Slices> slices = SliceNotes::find(gradient);
  return slices ? SliceNotes::note(std::move(changed), {change(slices->values), slices->indices}) : changed;
}

Tensor sum_of_gradients(const Tensor& total, const Tensor& next) {
  Tensor sum = primitives::add("AddN", total, next);
  const std::optional<Slices> later = SliceNotes::find(total);
  const std::optional<Slices> earlier = later ? SliceNotes::find(next) : std::nullopt;
  if (!earlier) return sum;
  // A long recurrence would otherwise keep every partial list of rows.
  if (total.key() != next.key()) SliceNotes::forget(total);
  const Tensor indices =
      later->indices.dtype() == earlier->indices.dtype()
          ? later->indices
          : record_without_gradient("Cast", {later->indices},
                                    cast(later->indices.array(), earlier->indices.dtype()));
  return SliceNotes::note(
      std::move(sum), {rows_joined(earlier->values, later->values), rows_joined(earlier->indices, indices)});
}

Slices traced_slices(const Tensor& gradient, Slices slices) {
  if (slices.indices.id() == trace::ValueId::none) slices.indices = constant(slices.indices.array());
  if (slices.values.id() == trace::ValueId::none)
    slices.values = record("GatherV2", {gradient, slices.indices}, slices.values.array(), {});
  return slices;
}

}  // namespace whygrad::autodiff
