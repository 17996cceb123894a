#include "engine/autodiff/query.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "engine/autodiff/primitives.hpp"
#include "engine/autodiff/request_server.hpp"

namespace whygrad::autodiff {
namespace {

// NaN and infinity count as the largest.
double telling_size(const Tensors& gradients) {
  double size = 0;
  for (const Tensor& gradient : gradients) {
    if (!gradient) continue;
    const trace::Stats stats = stats_of(gradient.array());
    size += stats.non_finite() ? HUGE_VAL : stats.norm;
  }
  return size;
}

}  // namespace

QueryRun::QueryRun(RunState& run, GradientQuery query, trace::TapeId tape)
    : run_(run), query_(std::move(query)) {
  const auto is_none = [](const Tensor& x) { return !x; };
  if (std::any_of(query_.targets.begin(), query_.targets.end(), is_none) ||
      std::any_of(query_.sources.begin(), query_.sources.end(), is_none)) {
    throw tensor::type_error("a target or source of a gradient is `None`");
  }
  if (!run.traced()) return;
  written_ = {.kind = query_.kind,
              .tape = tape,
              .frame = run.frame(),
              .moment = run.trace.now(),
              .zero_filled = query_.zero_filled};
  written_.step = run.queries_at[written_.frame]++;
  for (const Tensor& target : query_.targets) written_.targets.push_back(target.id());
  for (std::size_t i = 0; i < query_.sources.size(); ++i) {
    written_.sources.push_back(
        {.value = query_.sources[i].id(),
         .name = i < query_.source_names.size() ? query_.source_names[i] : trace::Symbol::empty});
  }
}

void QueryRun::check_arguments() {
  for (const Tensors* tensors : {&query_.targets, &query_.sources}) {
    for (const Tensor& x : *tensors) {
      if (x.home() == Home::framework) continue;
      throw tensor::Error(
          "AttributeError",
          fmt::format("the {} of a gradient is a NumPy value or a Python number, not a tensor",
                      tensors == &query_.targets ? "target" : "source"));
    }
  }
  if (query_.seeds.empty()) return;
  if (query_.seeds.size() != query_.targets.size()) {
    throw tensor::value_error(fmt::format("there are {} targets but {} output gradients",
                                          query_.targets.size(), query_.seeds.size()));
  }
  for (std::size_t i = 0; i < query_.seeds.size(); ++i) {
    const Tensor& target = query_.targets[i];
    if (!query_.seeds[i])
      query_.seeds[i] = constant(Array::full(target.dtype(), target.shape(), 1), "OnesLike");
    written_.seeds.push_back(query_.seeds[i].id());
  }
}

Tensors QueryRun::backward(const Route& route, const Tensors& seeds) {
  BackwardPass pass(run_, route, query_.sources);
  std::vector<trace::BackwardStep> steps;
  try {
    for (std::size_t i = 0; i < query_.targets.size(); ++i)
      pass.seed(query_.targets[i], seeds.empty() ? Tensor() : seeds[i]);
    pass.run(steps);
  } catch (...) {
    written_.steps = std::move(steps);
    throw;
  }
  Tensors gradients;
  for (const Tensor& source : query_.sources) gradients.push_back(pass.gradient_of(source));
  if (const double size = telling_size(gradients); size > kept_size_) {
    kept_size_ = size;
    written_.steps = std::move(steps);
    inspected_ = std::move(pass.inspected);
  }
  return gradients;
}

Tensors QueryRun::compute(const Method& method, bool runs_user_code) {
  if (!run_.traced()) return method(*this);
  const FrameGuard frame(written_.frame);
  if (runs_user_code || !run_.listeners.empty()) {
    const ScopeGuard scope(
        {.kind = trace::ScopeKind::backward, .name = run_.trace.intern("backward"), .frame = written_.frame});
    return method(*this);
  }
  Tensors gradients;
  {
    const Guard<Tracing> quiet(run_.tracing, Tracing::quiet);
    gradients = method(*this);
  }
  Tensors inputs = query_.targets;
  inputs.insert(inputs.end(), query_.seeds.begin(), query_.seeds.end());
  emit_gradient_node(run_, inputs, gradients);
  return gradients;
}

Tensors QueryRun::answer(const Method& method, bool runs_user_code) {
  const HomeGuard home(Home::framework);
  Tensors gradients;
  try {
    check_arguments();
    gradients = compute(method, runs_user_code);
    for (std::size_t i = 0; i < gradients.size(); ++i) {
      if (!gradients[i] && query_.zero_filled)
        gradients[i] = primitives::zeros_like(query_.sources[i], query_.sources[i].dtype());
      if (run_.traced()) describe_gradient(written_.sources[i], gradients[i]);
    }
  } catch (const tensor::Refusal&) {
    // A limit says nothing about the gradient.
    throw;
  } catch (tensor::Error& error) {
    written_.error = current_error();
    write();
    error.provocation = tensor::Provocation::query;
    throw;
  } catch (...) {
    written_.error = current_error();
    write();
    throw;
  }
  write();
  return gradients;
}

void QueryRun::refuse(const tensor::Error& error, trace::QueryFault fault) {
  written_.error = trace::QueryError{error.type, error.what(), fault};
  write();
  throw error.provoked_by(tensor::Provocation::query);
}

void QueryRun::write() {
  if (!run_.traced()) return;
  run_.backward_steps_kept += std::ssize(written_.steps);
  const trace::QueryId id = run_.trace.queries.add(std::move(written_));
  if (run_.requests) run_.requests->saw_query(id, inspected_);
  if (run_.backward_steps_kept > run_.limits.ops) {
    throw tensor::Refusal(
        "ResourceExhaustedError",
        fmt::format("gradients passed through more than the limit of {} ops", run_.limits.ops),
        "ask for fewer gradients, or raise `--limit ops=N`");
  }
}

}  // namespace whygrad::autodiff
