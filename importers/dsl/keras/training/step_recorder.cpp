#include "importers/dsl/keras/training/step_recorder.hpp"

#include <algorithm>
#include <cmath>

#include "engine/autodiff/backstage.hpp"
#include "engine/autodiff/context.hpp"
#include "engine/autodiff/record.hpp"
#include "importers/dsl/keras/core/backend.hpp"

namespace whygrad::dsl::keras {

StepRecorder::StepRecorder()
    : number_(Backend::current().optimizers++), created_(autodiff::Context::current().frame()) {}

void StepRecorder::record_step(const std::string& optimizer, std::int64_t iteration,
                               const std::vector<VariableStep>& steps) const {
  autodiff::Context& context = autodiff::Context::current();
  if (!context.keeps_step()) return;
  trace::Trace& trace = context.trace();
  trace::OptimizerStep step{number_,  trace.intern(optimizer), created_, context.frame(), trace.now(),
                            iteration};
  for (const VariableStep& part : steps) {
    context.id_of(part.target->variable.value());  // an untrainable one may have no id yet
    step.variables.push_back({part.target->variable.id()});
    if (part.gradient.dense) step.variables.back().gradient = autodiff::stats_of(part.gradient.dense.array());
  }
  trace.optimizer_steps.push_back(std::move(step));
}

void StepRecorder::record_update(const Config& settings, double rate, std::int64_t iteration,
                                 const std::vector<VariableStep>& steps, const Tensors& used) {
  for (const VariableStep& part : steps) {
    const autodiff::Variable& variable = part.target->variable;
    Tensor value;
    if (autodiff::under_a_tape()) {
      // In meta-learning the Trace needs the link to the gradient, to show where the path is cut.
      value = autodiff::constant(variable.value().array());
      autodiff::add_operands(value, {part.gradient.dense});
    } else {
      autodiff::unrecorded([&] { value = autodiff::constant(variable.value().array()); });
    }
    variable.assign(value);
  }
  if (autodiff::Context::current().keeps_step()) measure(settings, rate, iteration, steps, used);
}

void StepRecorder::measure(const Config& settings, double rate, std::int64_t iteration,
                           const std::vector<VariableStep>& steps, const Tensors& used) {
  autodiff::Context& context = autodiff::Context::current();
  trace::Trace& trace = context.trace();
  trace::UpdateGroup group{.weight_decay =
                               settings.has("weight_decay") ? settings.number("weight_decay") : 0};
  for (std::size_t index = 0; index < steps.size(); ++index) {
    const autodiff::Variable& variable = steps[index].target->variable;
    std::optional<trace::VariableUpdate> measured =
        meter_.measure(variable.id(), steps[index].before, used[index].array(), variable.value().array());
    if (!measured) continue;
    measured->dtype = trace.intern(tensor::dtype_name(variable.dtype()));
    measured->constrained = !steps[index].target->constraint.is_none();
    group.variables.push_back(*measured);
  }
  if (group.variables.empty() || !std::isfinite(rate) || !std::isfinite(group.weight_decay)) return;
  group.rate = rate;
  for (const char* limit : {"clipnorm", "clipvalue", "global_clipnorm"}) {
    if (settings.flag(limit) && std::isfinite(settings.number(limit))) group.clip = settings.number(limit);
  }
  // An optimizer that is made for each step has always taken none, while the queries go on counting.
  const std::int64_t asked_in = trace.queries.size() == 0 ? 0 : (trace.queries.end() - 1)->step;
  trace.updates->steps.push_back({.optimizer = number_,
                                  .step = std::max(asked_in, iteration),
                                  .frame = context.frame(),
                                  .created = created_,
                                  .groups = {std::move(group)}});
}

}  // namespace whygrad::dsl::keras
