#include "engine/autodiff/jacobian.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "engine/autodiff/primitives.hpp"

namespace whygrad::autodiff {
namespace {

// Ones at `index`, `index + period` and so on.
Tensor unit_seed(const Tensor& target, std::int64_t index, std::int64_t period) {
  Array seed = Array::zeros(target.dtype(), target.shape());
  const Shape count{target.size() / period};
  write_window(seed, {count, {period}, index}, Array::full(target.dtype(), count, 1));
  return constant(std::move(seed));
}

// For each source, its gradient in each pass. None in any pass is None in all, since that follows from the
// graph.
std::vector<Tensors> rows_of(QueryRun& query, const Route& route, std::int64_t passes) {
  const Tensor& target = query.query().targets.front();
  std::vector<Tensors> rows(query.query().sources.size());
  for (std::int64_t index = 0; index < passes && tensor::is_floating(target.dtype()); ++index) {
    const Tensors gradients = query.backward(route, {unit_seed(target, index, passes)});
    for (std::size_t i = 0; i < rows.size(); ++i) rows[i].push_back(gradients[i]);
  }
  return rows;
}

// Empty for a source that is not connected, unless zeros are asked for.
Tensor assemble(const Tensors& rows, std::int64_t axis, const Tensor& source, Shape shape, bool zero_filled) {
  const bool connected = !rows.empty() && std::all_of(rows.begin(), rows.end(), [&source](const Tensor& row) {
    return row && row.shape() == source.shape() && row.dtype() == source.dtype();
  });
  if (connected) return primitives::reshape("Reshape", primitives::stack(rows, axis), std::move(shape));
  if (!zero_filled && tensor::element_count(shape) > 0) return {};
  return record_shape_read("ZerosLike", {source}, Array::zeros(source.dtype(), std::move(shape)));
}

}  // namespace

Tensors compute_jacobians(QueryRun& query, const Route& route) {
  const GradientQuery& asked = query.query();
  if (asked.targets.size() != 1) throw tensor::value_error("`jacobian` takes one target");
  const std::vector<Tensors> rows = rows_of(query, route, asked.targets.front().size());
  Tensors jacobians;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    Shape shape = asked.targets.front().shape();
    shape.insert(shape.end(), asked.sources[i].shape().begin(), asked.sources[i].shape().end());
    jacobians.push_back(assemble(rows[i], 0, asked.sources[i], std::move(shape), asked.zero_filled));
  }
  return jacobians;
}

Tensors compute_batch_jacobian(QueryRun& query, const Route& route) {
  const GradientQuery& asked = query.query();
  if (asked.targets.size() != 1 || asked.sources.size() != 1)
    throw tensor::value_error("`batch_jacobian` takes one target and one source");
  const Tensor& target = asked.targets.front();
  const Tensor& source = asked.sources.front();
  if (target.rank() < 2 || source.rank() < 2 || target.extent(0) != source.extent(0)) {
    throw tensor::value_error(
        fmt::format("`batch_jacobian` needs a target and a source of rank 2 or more with one batch size, got "
                    "shapes {} and {}",
                    tensor::describe(target.shape()), tensor::describe(source.shape())));
  }
  Shape shape = target.shape();
  shape.insert(shape.end(), source.shape().begin() + 1, source.shape().end());
  const std::int64_t passes = target.size() == 0 ? 0 : target.size() / target.extent(0);
  return {assemble(rows_of(query, route, passes).front(), 1, source, std::move(shape), true)};
}

}  // namespace whygrad::autodiff
