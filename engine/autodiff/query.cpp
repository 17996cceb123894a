#include "engine/autodiff/query.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "engine/autodiff/long_run/review.hpp"
#include "engine/autodiff/long_run/schedule.hpp"
#include "engine/autodiff/long_run/stand_ins.hpp"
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

// With what the analysis and an optimizer's step will add for it.
std::int64_t estimated_bytes(const trace::Query& query) {
  std::int64_t bytes = 1024 + 192 * std::ssize(query.steps);
  for (const trace::Source& source : query.sources) bytes += 512 + 8 * std::ssize(source.elements);
  return bytes;
}

}  // namespace

QueryRun::QueryRun(RunState& run, GradientQuery query, trace::TapeId tape)
    : run_(run),
      query_(std::move(query)),
      running_(run.running_queries, run.running_queries + 1),
      is_whole_(run.traced() && tape != unseen_tape && !run.partly_watched_tapes.contains(tape)) {
  const auto is_none = [](const Tensor& x) { return !x; };
  if (std::any_of(query_.targets.begin(), query_.targets.end(), is_none) ||
      std::any_of(query_.sources.begin(), query_.sources.end(), is_none)) {
    throw tensor::type_error("a target or source of a gradient is `None`");
  }
  if (run.tracing != Tracing::on) return;
  written_ = {.kind = query_.kind,
              .tape = is_whole_ ? tape : trace::TapeId::none,
              .frame = run.frame(),
              .zero_filled = query_.zero_filled};
  written_.step = run.review->next_step_of(written_.frame);
  if (run.traced()) name_values();
}

void QueryRun::name_values() {
  StandIns& stand_ins = *run_.stand_ins;
  for (const Tensor& target : query_.targets) {
    if (is_whole_) written_.targets.push_back(stand_ins.require_id(target));
  }
  for (std::size_t i = 0; i < query_.sources.size(); ++i) {
    written_.sources.push_back(
        {.value = stand_ins.require_id(query_.sources[i]),
         .name = i < query_.source_names.size() ? query_.source_names[i] : trace::Symbol::empty});
  }
  written_.moment = run_.trace.now();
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
    if (is_whole_) written_.seeds.push_back(run_.stand_ins->require_id(query_.seeds[i]));
  }
}

Tensors QueryRun::backward(const Route& route, const Tensors& seeds) {
  BackwardPass pass(run_, route, query_.sources);
  trace::BackwardSteps steps;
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
  written_.crossed_graph |= pass.crossed != Junction::none;
  written_.crossed_branch |= pass.crossed == Junction::branch;
  if (!is_whole_) return gradients;
  if (const double size = telling_size(gradients); size > kept_size_) {
    kept_size_ = size;
    written_.steps = std::move(steps);
    inspected_ = std::move(pass.inspected);
  }
  return gradients;
}

Tensors QueryRun::compute(const Method& method, bool runs_user_code) {
  if (run_.tracing != Tracing::on) return method(*this);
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
  if (run_.watching) return gradients;
  Tensors inputs = query_.targets;
  inputs.insert(inputs.end(), query_.seeds.begin(), query_.seeds.end());
  emit_gradient_node(run_, inputs, gradients);
  return gradients;
}

Tensors QueryRun::answer(const Method& method, bool runs_user_code) {
  const HomeGuard home(Home::framework);
  Tensors gradients;
  Tensors filled;
  try {
    check_arguments();
    gradients = compute(method, runs_user_code);
    filled = gradients;
    for (std::size_t i = 0; i < filled.size(); ++i) {
      if (!filled[i] && query_.zero_filled)
        filled[i] = primitives::zeros_like(query_.sources[i], query_.sources[i].dtype());
    }
  } catch (const tensor::Refusal&) {
    // A limit says nothing about the gradient.
    throw;
  } catch (tensor::Error& error) {
    write_error(current_error());
    error.provocation = tensor::Provocation::query;
    throw;
  } catch (...) {
    write_error(current_error());
    throw;
  }
  write_answer(gradients, filled);
  return filled;
}

void QueryRun::refuse(const tensor::Error& error, trace::QueryFault fault) {
  write_error({error.type, error.what(), fault});
  throw error.provoked_by(tensor::Provocation::query);
}

void QueryRun::write_answer(const Tensors& gradients, const Tensors& filled) {
  if (run_.tracing != Tracing::on) return;
  if (!run_.review->keeps(
          {written_.frame, written_.step, is_whole_, query_.targets, query_.sources, gradients}))
    return run_.schedule->count_query(0);
  if (run_.watching) {
    run_.stand_ins->update_variables();
    name_values();
  }
  for (std::size_t i = 0; i < filled.size(); ++i)
    describe_gradient(written_.sources[i], filled[i], is_whole_);
  write();
}

void QueryRun::write_error(trace::QueryError error) {
  if (run_.tracing != Tracing::on) return;
  if (!run_.review->keeps_error(written_.frame, written_.step, is_whole_))
    return run_.schedule->count_query(0);
  written_.error = std::move(error);
  write();
}

void QueryRun::write() {
  run_.review->place_stand_ins(written_);
  run_.schedule->count_query(estimated_bytes(written_));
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
