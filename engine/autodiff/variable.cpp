#include "engine/autodiff/variable.hpp"

#include <fmt/core.h>

#include "engine/autodiff/backstage.hpp"
#include "engine/autodiff/dry_run.hpp"
#include "engine/autodiff/primitives.hpp"
#include "engine/autodiff/run_state.hpp"
#include "engine/tensor/elementwise.hpp"

namespace whygrad::autodiff {
namespace {

void require_fit(std::string_view method, const Tensor& variable, const Tensor& value) {
  if (value.dtype() != variable.dtype()) {
    throw tensor::value_error(
        fmt::format("`{}`: the variable is {} but the value is {}", method,
                    tensor::dtype_name(variable.dtype()), tensor::dtype_name(value.dtype())),
        "convert the value with `tf.cast`");
  }
  if (value.shape() != variable.shape()) {
    throw tensor::Error(method == "assign" ? "ValueError" : "InvalidArgumentError",
                        fmt::format("`{}`: the variable has shape {} but the value has shape {}", method,
                                    tensor::describe(variable.shape()), tensor::describe(value.shape())));
  }
}

// The rule serves only a probe that bridges the write.
void write_version(const std::shared_ptr<VariableState>& variable, std::string_view op, Inputs inputs,
                   Array value, Rule rule) {
  RunState& run = RunState::current();
  ++run.state_changes;
  if (run.tracing == Tracing::rehearsal) run.rehearsed_writes.emplace_back(variable, variable->version);
  variable->version = emit({.op = op,
                            .role = trace::Role::write,
                            .flow = trace::Flow::state_write,
                            .rule = std::move(rule),
                            .variable = variable.get(),
                            .carries_first_input = inputs.size() == 2},
                           inputs, std::move(value));
}

}  // namespace

Variable::Variable(const Tensor& initial, VariableOptions options)
    : state_(std::make_shared<VariableState>()) {
  RunState& run = RunState::current();
  // A variable outlives the tracing of the function that makes it.
  if (run.dry_run != nullptr && (run.tracing != Tracing::rehearsal || DryRun::in_step() != nullptr)) {
    run.dry_run->hear_new_variable();
    const auto make = [&] { *this = Variable(initial, std::move(options)); };
    const bool unseen = run.tracing == Tracing::unrecorded;
    DryRun::suspended([&] { unseen ? unrecorded(make) : make(); });
    return;
  }
  const FrameGuard frame(options.frame == trace::FrameId::none ? run.fixed_frame : options.frame);
  state_->name = std::move(options.name);
  state_->trainable = options.trainable;
  state_->version =
      Tensor({}, variable_key_bit | run.variables.size(), trace::ValueId::none, Home::framework);
  run.variables.emplace_back(state_);
  state_->version = emit({.op = "VarHandleOp",
                          .role = trace::Role::variable,
                          .flow = trace::Flow::state_write,
                          .rule = pass_through,
                          .variable = state_.get()},
                         {initial}, initial.array());
}

Tensor Variable::value() const { return state_->version; }

Tensor Variable::read() const { return record("ReadVariableOp", {value()}, value().array(), pass_through); }

void Variable::assign(const Tensor& value) const {
  require_fit("assign", state_->version, value);
  write_version(state_, "AssignVariableOp", {value}, value.array(), pass_through);
}

void Variable::assign_add(const Tensor& delta) const {
  require_fit("assign_add", value(), delta);
  write_version(state_, "AssignAddVariableOp", {value(), delta},
                map("AssignAddVariableOp", tensor::Binary::add, value().array(), delta.array()),
                [](const Backward& pass) -> Tensors {
                  return {pass.grad(), pass.grad()};
                });
}

void Variable::assign_sub(const Tensor& delta) const {
  require_fit("assign_sub", value(), delta);
  write_version(state_, "AssignSubVariableOp", {value(), delta},
                map("AssignSubVariableOp", tensor::Binary::subtract, value().array(), delta.array()),
                [](const Backward& pass) -> Tensors {
                  return {pass.grad(), primitives::negate(pass.grad())};
                });
}

Variable variable_of(const Tensor& version) { return Variable(RunState::current().variable(version.key())); }

const std::string& Variable::name() const { return state_->name; }
bool Variable::trainable() const { return state_->trainable; }
DType Variable::dtype() const { return state_->version.dtype(); }
const Shape& Variable::shape() const { return state_->version.shape(); }
trace::VariableId Variable::id() const { return state_->id; }

}  // namespace whygrad::autodiff
