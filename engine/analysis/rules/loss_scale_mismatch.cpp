#include <algorithm>
#include <cmath>
#include <map>

#include "engine/analysis/cures/updates/cures.hpp"
#include "engine/analysis/journey.hpp"
#include "engine/analysis/rules/gradient_reads.hpp"
#include "engine/trace/gradient_use.hpp"

namespace whygrad::analysis::rules {
namespace scaling {
namespace {

constexpr Effect too_small{Severity::warning, "is updated with too small a gradient",
                           "are updated with gradients that are too small"};
constexpr Effect too_large{Severity::warning, "is updated with too large a gradient",
                           "are updated with gradients that are too large"};

constexpr Threshold same_size{"same-size", 0.02,
                              "the relative difference up to which two norms count as equal"};
constexpr Threshold least_scaled_limit{
    "least-scaled-limit", 0.05,
    "a clipping limit of this share of the loss scale or more was multiplied by it"};
constexpr Threshold weight_jump{
    "weight-jump", 2,
    "the growth of the weights' norm in one step which shows that no learning rate made up for a factor"};

constexpr Exemption scaled_limit{"scaled-limit",
                                 "the limit is as large as if it had been multiplied by the loss scale",
                                 R"(w = torch.nn.Parameter(torch.ones(2))
optimizer = torch.optim.SGD([w], lr=0.1)
scaler = torch.amp.GradScaler("cpu")
scaler.scale((w * w).sum()).backward()
torch.nn.utils.clip_grad_norm_([w], 1.0 * scaler.get_scale())
scaler.step(optimizer)
)",
                                 Dialect::pytorch};

constexpr Exemption plain_factor{"plain-factor",
                                 "no scaler applied this factor, and either nothing is float16 or the "
                                 "weights stay in range, so it may be a weight",
                                 R"(w = torch.nn.Parameter(torch.ones(2))
optimizer = torch.optim.Adam([w], lr=0.1)
((w * w).sum() * 1024).backward()
optimizer.step()
)",
                                 Dialect::pytorch};

bool about_equal(double a, double b) { return std::abs(a - b) <= same_size.value * std::max(a, b); }

// A stage that made scaled gradients smaller.
struct Shrinking {
  const ScalingStage* stage = nullptr;
  const Stats* before = nullptr;

  double factor() const { return stage->gradient.norm / before->norm; }
  // Clipping the norm keeps the direction. Clipping elements does not.
  bool is_by_value() const {
    return !about_equal(largest_magnitude(stage->gradient) / largest_magnitude(*before), factor());
  }
  double measure(const Stats& stats) const { return is_by_value() ? largest_magnitude(stats) : stats.norm; }
  double limit() const { return measure(stage->gradient); }
};

// What happened to one step's gradients.
struct Way {
  const GradientScaling* scaling = nullptr;
  const OptimizerStep* step = nullptr;
  const ScalingStage* scaled = nullptr;    // a pass with a loss scale
  const ScalingStage* unscaled = nullptr;  // one without
  std::vector<Shrinking> shrinkings;
  const ScalingStage* by_scaler = nullptr;  // the unscaling
  double divisor = 1;
  const ScalingStage* too_late = nullptr;  // a scaled pass after it
};

// Empty if a stage was not measured.
std::optional<Way> follow(const Trace& trace, const GradientScaling& scaling) {
  Way way{.scaling = &scaling, .step = &trace.optimizer_steps[scaling.step]};
  // An overflow that a step has applied leaves nothing to measure, but it shows that nobody came in between.
  const auto is_untouched = [](const ScalingStage& stage) {
    return stage.by_scaler ||
           (stage.kind == StageKind::edit && stage.frame == FrameId::none && stage.gradient.non_finite());
  };
  if (scaling.stages.size() > 1 && scaling.stages.front().by_scaler &&
      std::ranges::all_of(scaling.stages, is_untouched)) {
    way.scaled = &scaling.stages.front();
    return way;
  }
  const Stats* before = nullptr;
  for (const ScalingStage& stage : scaling.stages) {
    const bool states_divisor = stage.kind == StageKind::unscale && stage.scale != 1;
    if (!states_divisor && !has_size(stage.gradient)) return std::nullopt;
    if (way.by_scaler != nullptr) {
      if (stage.kind == StageKind::backward && stage.by_scaler) way.too_late = &stage;
    } else if (stage.kind == StageKind::backward) {
      (stage.scale > 1 || stage.by_scaler ? way.scaled : way.unscaled) = &stage;
    } else if (before == nullptr) {
      return std::nullopt;
    } else if (stage.kind == StageKind::unscale) {
      way.divisor = states_divisor ? stage.scale : before->norm / stage.gradient.norm;
      // A scaler that serves two optimizers passes over the other one's gradients.
      if (way.divisor > 1 + same_size.value) way.by_scaler = &stage;
    } else if (stage.gradient.norm < (1 - same_size.value) * before->norm) {
      way.shrinkings.push_back({&stage, before});
    }
    if (has_size(stage.gradient)) before = &stage.gradient;
  }
  return before == nullptr ? std::nullopt : std::optional(way);
}

// Code of the program's own clips if it brings gradients of different sizes to the same one. A division, as
// by the number of micro-batches, may come before unscaling as well as after it.
bool clips(const Shrinking& edit, const std::vector<Way>& ways) {
  if (edit.stage->kind == StageKind::clip) return true;
  return std::any_of(ways.begin(), ways.end(), [&](const Way& way) {
    return std::any_of(way.shrinkings.begin(), way.shrinkings.end(), [&](const Shrinking& other) {
      const double gap = std::abs(other.limit() - edit.limit());
      const double gap_before = std::abs(edit.measure(*other.before) - edit.measure(*edit.before));
      return other.stage->frame == edit.stage->frame && about_equal(other.limit(), edit.limit()) &&
             gap / edit.limit() < same_size.value * gap_before / edit.measure(*edit.before);
    });
  });
}

bool weights_jump(const AnalysisContext& context, const OptimizerStep& step) {
  double before = 0;
  double after = 0;
  for (const HeldVariable& held : step.variables) {
    const ValueId old = context.index.version_at(held.variable, step.moment);
    const ValueId next = old == ValueId::none ? old : context.index.next_version(old);
    if (next == ValueId::none || !context.trace.values[old].stats.measured()) continue;
    before = std::hypot(before, context.trace.values[old].stats.norm);
    after = std::hypot(after, context.trace.values[next].stats.norm);
  }
  return before > 0 && after > weight_jump.value * before;
}

bool computes_in_half(const Trace& trace) {
  return std::ranges::any_of(trace.values,
                             [&](const Value& value) { return trace.text(value.dtype) == "float16"; });
}

Label scaled_here(const Trace& trace, const ScalingStage& pass) {
  return {trace.location(pass.frame), fmt::format("these gradients are multiplied by {:g}", pass.scale)};
}

SourceFinding never_scaled(const Trace& trace, const Way& way) {
  return {
      .effect = too_small,
      .frame = way.by_scaler->frame,
      .wording = {
          .cause = fmt::format("this divides by a loss scale of {:g}, which the loss was never multiplied by",
                               way.divisor),
          .label = "unscaled here",
          .reason = "a loss scaler divides every gradient by its scale, whether its loss was scaled or not",
          .help = std::string(phrases(trace).scale_the_loss),
          .related = {{trace.location(way.unscaled->frame), "this loss is not scaled"}},
          .cure = bind_cure(cures::scale_the_loss, way.unscaled->frame, way.step->frame)}};
}

SourceFinding clipped_while_scaled(const Trace& trace, const Way& way, const Shrinking& clip) {
  const double scale = way.scaled->scale;
  const std::string_view by_scaler = phrases(trace).clip_after_unscaling;
  SourceFinding part{
      .effect = too_small,
      .frame = clip.stage->frame == FrameId::none ? way.step->frame : clip.stage->frame,
      .wording = {
          .cause = "the gradients are clipped while they still carry the loss scale",
          .label = "clipped here",
          .reason = "they are divided by the scale afterwards, and so is the limit",
          .help = std::string(way.by_scaler != nullptr ? by_scaler : "divide by the scale before clipping"),
          .related = {scaled_here(trace, *way.scaled)},
          .evidence = {fmt::format("the step gets {} of {:.3g}, where the loss gave {:.3g}",
                                   clip.is_by_value() ? "a largest element" : "a norm", clip.limit() / scale,
                                   clip.measure(*clip.before) / scale)},
          .cure = bind_cure(cures::unscale_before_clipping, clip.stage->frame, way.step->frame)}};
  if (clip.limit() >= least_scaled_limit.value * scale) part.exemption = &scaled_limit;
  return part;
}

SourceFinding unscaled_twice(const Trace& trace, const Way& way, const Shrinking& by_hand) {
  return {
      .effect = too_small,
      .frame = way.by_scaler->frame,
      .wording = {.cause = fmt::format("this divides by the loss scale of {:g} a second time", way.divisor),
                  .label = "unscaled again",
                  .reason = "a loss scaler does not know that the program has unscaled the gradients itself",
                  .help = "leave the unscaling to the scaler",
                  .related = {{trace.location(by_hand.stage->frame), "first divided here"}}}};
}

SourceFinding applied_while_scaled(const AnalysisContext& context, const Way& way) {
  const Trace& trace = context.trace;
  const std::string_view by_scaler = phrases(trace).step_through_scaler;
  SourceFinding part{
      .effect = way.shrinkings.empty() ? too_large
                                       : Effect{Severity::warning, "is updated with a scaled gradient",
                                                "are updated with scaled gradients"},
      .frame = way.step->frame,
      .wording = {
          .cause = fmt::format("nothing has divided by the loss scale of {:g}", way.scaled->scale),
          .label = "steps with scaled gradients",
          .reason = "the optimizer takes the scaled gradients for the true ones, and skips no overflow",
          .help =
              std::string(way.scaled->by_scaler ? by_scaler : "divide the gradients by it before the step"),
          .related = {scaled_here(trace, *way.scaled)},
          .cure = bind_cure(cures::step_through_scaler, way.scaled->frame, way.step->frame)}};
  if (!way.scaled->by_scaler && !(weights_jump(context, *way.step) && computes_in_half(trace)))
    part.exemption = &plain_factor;
  return part;
}

SourceFinding unscaled_too_early(const Trace& trace, const Way& way) {
  return {
      .effect = too_large,
      .frame = way.by_scaler->frame,
      .wording = {.cause = "this unscales before the step's last backward pass",
                  .label = "unscaled here",
                  .reason = "a scaler unscales once for each step, so what is added later keeps its scale",
                  .help = "unscale only after the last micro-batch",
                  .related = {scaled_here(trace, *way.too_late)},
                  .cure = bind_cure(cures::unscale_after_last_pass, way.by_scaler->frame, way.step->frame)}};
}

SourceFinding scaled_twice(const Way& way) {
  return {
      .effect = too_large,
      .frame = way.scaled->frame,
      .wording = {.cause = fmt::format("the loss is multiplied by the loss scale of {:g} twice", way.divisor),
                  .label = "scaled twice",
                  .reason = "the gradients are divided by it only once",
                  .help = "scale the loss once; a library that manages mixed precision does that itself"}};
}

std::optional<SourceFinding> judge(const AnalysisContext& context, const Way& way,
                                   const std::vector<Way>& ways) {
  const Trace& trace = context.trace;
  if (way.by_scaler != nullptr && way.unscaled != nullptr) return never_scaled(trace, way);
  if (way.scaled == nullptr || way.scaled->scale <= 1) return std::nullopt;
  if (way.too_late != nullptr) return unscaled_too_early(trace, way);
  if (way.by_scaler != nullptr && about_equal(way.scaled->scale, way.divisor * way.divisor))
    return scaled_twice(way);
  const Shrinking* clip = nullptr;
  const Shrinking* by_hand = nullptr;
  for (const Shrinking& each : way.shrinkings) {
    const double left = each.factor() * way.scaled->scale;
    const bool is_edit = each.stage->kind == StageKind::edit;
    if (is_edit && (way.by_scaler != nullptr ? about_equal(left, 1) : left < 1 + same_size.value)) {
      by_hand = &each;
      break;
    }
    if (clip == nullptr && clips(each, ways)) clip = &each;
  }
  if (way.by_scaler == nullptr && by_hand == nullptr) return applied_while_scaled(context, way);
  if (clip != nullptr) return clipped_while_scaled(trace, way, *clip);
  if (way.by_scaler != nullptr && by_hand != nullptr) return unscaled_twice(trace, way, *by_hand);
  return std::nullopt;
}

// Stages that change nothing are left out, and of a line's repeated passes all but the last.
Journey journey_of(const Trace& trace, const Way& way, FrameId fault) {
  Journey journey;
  const ScalingStage* shown = nullptr;
  for (const ScalingStage& stage : way.scaling->stages) {
    const bool is_edit = stage.kind == StageKind::edit;
    if (is_edit && stage.frame != fault &&
        (shown == nullptr || !has_size(stage.gradient) ||
         about_equal(shown->gradient.norm, stage.gradient.norm)))
      continue;
    if (shown != nullptr && shown->frame == stage.frame && shown->kind == stage.kind) journey.pop_back();
    const std::string name = stage.kind == StageKind::clip      ? "clipping"
                             : stage.kind == StageKind::unscale ? "unscaling"
                             : is_edit                          ? "the program's edit"
                             : stage.scale != 1 ? fmt::format("backward pass × {:g}", stage.scale)
                                                : "backward pass, not scaled";
    journey.push_back({waypoint_at(
        trace, stage.frame, name,
        has_size(stage.gradient) ? fmt::format("leaves a norm of {:.3g}", stage.gradient.norm) : "")});
    shown = &stage;
  }
  journey.push_back({waypoint_at(trace, way.step->frame, "optimizer step")});
  // A scaler's step unscales and steps in one call, and then the unscaling is meant.
  const auto blamed =
      std::ranges::find(journey, trace.location(fault), [](const auto& row) { return row.front().location; });
  if (blamed != journey.end()) blamed->front().at_fault = true;
  return journey;
}

void check(const AnalysisContext& context, Findings& findings) {
  std::vector<Way> ways;
  for (const GradientScaling& scaling : context.trace.gradient_use->scalings) {
    if (std::optional<Way> way = follow(context.trace, scaling)) ways.push_back(std::move(*way));
  }
  // For each place, the first step that raises an alarm, or else the first.
  std::map<FrameId, std::pair<const OptimizerStep*, SourceFinding>> by_place;
  for (const Way& way : ways) {
    std::optional<SourceFinding> part = judge(context, way, ways);
    if (!part) continue;
    part->wording.journey = journey_of(context.trace, way, part->frame);
    const auto [entry, is_new] = by_place.try_emplace(part->frame, way.step, *part);
    const int repeats = is_new ? 1 : entry->second.second.repeats + 1;
    if (entry->second.second.exemption != nullptr && part->exemption == nullptr)
      entry->second = {way.step, *part};
    entry->second.second.repeats = repeats;
  }
  for (auto& entry : by_place) {
    auto& [step, part] = entry.second;
    part.rule = "loss-scale-mismatch";
    if (part.exemption != nullptr) part.wording.help.clear();
    add_for_stepped(context, *step, part, findings);
  }
}

constexpr const Exemption* exemptions[] = {&scaled_limit, &plain_factor};
constexpr const Threshold* thresholds[] = {&same_size, &least_scaled_limit, &weight_jump};
constexpr std::string_view consequences[] = {"lost-update", "exploding-gradient", "non-finite-loss",
                                             "non-finite-gradient", "zero-gradient"};

}  // namespace
}  // namespace scaling

extern const Rule loss_scale_mismatch{
    .info = {.name = "loss-scale-mismatch",
             .severity = Severity::warning,
             .summary =
                 "gradients are clipped or applied while scaled, or unscaled without having been scaled",
             .points_at = "that call",
             .why =
                 "Mixed precision multiplies the loss by a large number, so that small gradients survive in "
                 "float16, and must divide the gradients by it exactly once before anything depends on their "
                 "size. Otherwise each step is thousands of times too small or too large, with no error.",
             .dialect = Dialect::pytorch,
             .bad = R"(w = torch.nn.Parameter(torch.ones(2))
optimizer = torch.optim.SGD([w], lr=0.1)
scaler = torch.amp.GradScaler("cpu")
scaler.scale((w * w).sum()).backward()
torch.nn.utils.clip_grad_norm_([w], 1.0)
scaler.step(optimizer)
)",
             .good = R"(w = torch.nn.Parameter(torch.ones(2))
optimizer = torch.optim.SGD([w], lr=0.1)
scaler = torch.amp.GradScaler("cpu")
scaler.scale((w * w).sum()).backward()
scaler.unscale_(optimizer)
torch.nn.utils.clip_grad_norm_([w], 1.0)
scaler.step(optimizer)
)",
             .exemptions = scaling::exemptions,
             .thresholds = scaling::thresholds},
    .check = scaling::check,
    .explains = scaling::consequences};

}  // namespace whygrad::analysis::rules
