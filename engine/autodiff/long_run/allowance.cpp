#include "engine/autodiff/long_run/allowance.hpp"

#include <string_view>
#include <utility>

#include <fmt/core.h>

#include "engine/autodiff/long_run/review.hpp"
#include "engine/autodiff/long_run/schedule.hpp"
#include "engine/autodiff/run_state.hpp"

namespace whygrad::autodiff {
namespace {

constexpr std::int64_t watched_discount = 10;
constexpr std::int64_t ops_per_tape_and_query = 8;  // that take as long
// The interpreter reports its count only now and then.
constexpr std::int64_t unreported_steps = 256;
// An open-ended loop that takes no training step is given up on sooner, since all of it is kept: once it has
// made this many passes, and has used one of so many shares of a limit.
constexpr std::int64_t least_endless_passes = 10'000;
constexpr std::int64_t idle_shares_of_ops = 2;
constexpr std::int64_t idle_shares_of_steps = 5;
// On made-up data, loops are cut short once the run has spent this share of its limit on arithmetic.
constexpr double made_up_share = 0.25;
constexpr double arithmetic_per_op = 1e5;  // what takes as long as an op on tiny tensors, with its gradient
constexpr std::int64_t least_made_up_passes = 12;

}  // namespace

void Allowance::count_op() {
  if (spent_.ops - forgiven_.ops >= run_.limits.ops) {
    throw tensor::Refusal("ResourceExhaustedError",
                          fmt::format("the model ran more than the limit of {} ops", run_.limits.ops),
                          "look for a loop that never ends, or raise `--limit ops=N`");
  }
  ++spent_.ops;
}

void Allowance::count_backward_step() {
  if (++spent_.backward_steps - forgiven_.backward_steps <= run_.limits.steps) return;
  throw tensor::Refusal(
      "ResourceExhaustedError",
      fmt::format("backward passes took more than the limit of {} steps", run_.limits.steps),
      "ask for fewer gradients, or raise `--limit steps=N`");
}

bool Allowance::allows_steps(std::int64_t total) {
  spent_.steps = total;
  return spent_.steps - forgiven_.steps <= run_.limits.steps;
}

void Allowance::end_step() {
  for (std::int64_t Effort::*count : {&Effort::ops, &Effort::steps, &Effort::backward_steps}) {
    last_step_.*count = spent_.*count - before_step_.*count;
    if (run_.watching) forgiven_.*count += last_step_.*count - last_step_.*count / watched_discount;
  }
  // However small the step, it is not free.
  if (run_.watching && last_step_.ops > 0 && last_step_.ops < watched_discount) --forgiven_.ops;
  // `begin_pass` takes this forgiveness back too, so that an endless loop lasts about as long whatever it
  // does.
  const std::int64_t overhead = ops_per_tape_and_query + std::exchange(unrecorded_ops_, 0);
  if (run_.watching) {
    spent_.ops += overhead;
    forgiven_.ops += overhead;
  }
  before_step_ = spent_;
  last_step_arithmetic_ = run_.work.spent() - std::exchange(arithmetic_before_step_, run_.work.spent());
  is_open_ended_ = false;
}

void Allowance::begin_pass(LoopState& loop) {
  if (loop.passes == 1) loop.forgiven = forgiven_;
  if (!loop.is_open_ended) return;
  forgiven_ = loop.forgiven;
  is_open_ended_ |= loop.took_step;
  if (loop.passes < least_endless_passes) return;
  const bool is_past_ops = spent_.ops - before_step_.ops > run_.limits.ops / idle_shares_of_ops;
  if (!is_past_ops && spent_.steps - before_step_.steps <= run_.limits.steps / idle_shares_of_steps) return;
  const std::string_view limit = is_past_ops ? "ops" : "steps";
  throw tensor::Refusal("ResourceExhaustedError",
                        fmt::format("this loop showed no sign of ending, and was stopped after {} passes, at "
                                    "its share of the limit on {}",
                                    loop.passes - 1, limit),
                        fmt::format("give the loop a last pass, or raise `--limit {}=N`", limit));
}

void Allowance::require_another_step() const {
  if (!run_.schedule->is_long()) return;
  const auto is_near = [this](std::int64_t Effort::*count, std::int64_t limit) {
    return spent_.*count - forgiven_.*count + 2 * last_step_.*count > limit;
  };
  std::string_view limit;
  if (is_near(&Effort::ops, run_.limits.ops)) {
    limit = "ops";
  } else if (is_near(&Effort::steps, run_.limits.steps - unreported_steps) ||
             is_near(&Effort::backward_steps, run_.limits.steps)) {
    limit = "steps";
  } else if (run_.work.spent() + 2 * last_step_arithmetic_ > static_cast<double>(run_.limits.arithmetic)) {
    limit = "arithmetic";
  } else {
    return;
  }
  throw tensor::Refusal(
      "ResourceExhaustedError",
      fmt::format("training {} after {} steps, at the limit on {}",
                  is_open_ended_ ? "showed no sign of ending, and was stopped" : "was stopped",
                  run_.review->steps(), limit),
      fmt::format("{}, or raise `--limit {}=N`",
                  is_open_ended_ ? "give the loop a last step" : "take fewer steps", limit));
}

bool Allowance::cuts_short(const LoopState& loop) const {
  return !run_.trace.run.made_up_datasets.empty() && run_.tracing == Tracing::on && loop.took_step &&
         loop.passes > least_made_up_passes &&
         run_.work.spent() + arithmetic_per_op * static_cast<double>(spent_.ops) >
             made_up_share * static_cast<double>(run_.limits.arithmetic);
}

}  // namespace whygrad::autodiff
