// A Keras weight that a training step does not know is no source, so no other rule would speak of it. It is
// reported if nothing else asks for its gradient, and the program does not set it by itself.
#include "engine/analysis/rules/untracked_weights.hpp"

#include <algorithm>
#include <set>

#include "engine/analysis/cures/updates/cures.hpp"
#include "engine/trace/weights.hpp"

namespace whygrad::analysis::rules {
namespace {

ScopeId outermost_layer(const Trace& trace, ScopeId scope) {
  ScopeId outermost = ScopeId::none;
  for (; scope != ScopeId::none; scope = trace.scopes[scope].parent) {
    if (trace.scopes[scope].kind == ScopeKind::layer) outermost = scope;
  }
  return outermost;
}

// As a moving average is, a schedule, or a layer that is given pretrained weights.
bool is_set_by_the_program(const TraceIndex& index, VariableId variable) {
  const Trace& trace = index.trace;
  const Stats* first = nullptr;
  for (const ValueId version : index.versions(variable)) {
    const Stats& stats = trace.values[version].stats;
    if (!stats.measured()) continue;
    if (first != nullptr && !(stats == *first)) return true;
    first = &stats;
  }
  return false;
}

// Which variables are asked for, and which calls of models are trained.
class TrainedModels {
 public:
  explicit TrainedModels(const AnalysisContext& context) : context_(context), trace_(context.trace) {
    IdSet<VariableId> trained = stepped_variables(trace_);
    for (const QueryId id : trace_.queries.ids()) {
      const Query& query = trace_.queries[id];
      bool trains = false;
      for (const Source& source : query.sources) {
        const VariableId variable = trace_.values[source.value].variable;
        if (variable == VariableId::none) continue;
        const auto [last, is_first] = last_asked_.try_emplace(variable, query.step);
        last->second = std::max(last->second, query.step);
        if (is_first && is_set_by_the_program(context.index, variable)) trained.insert(variable);
        trains |= trained.contains(variable);
      }
      if (trains && !query.targets.empty()) training_queries_.push_back(id);
    }
    std::set<ScopeId> trained_layers;
    for (const Node& node : trace_.nodes) {
      const auto is_trained = [&](const Edge& edge) {
        return trained.contains(trace_.values[edge.from].variable);
      };
      if (!std::any_of(node.inputs.begin(), node.inputs.end(), is_trained)) continue;
      trained_calls_.insert(outermost_layer(trace_, node.scope));
      if (node.scope != ScopeId::none && trace_.scopes[node.scope].kind == ScopeKind::layer)
        trained_layers.insert(node.scope);
    }
    trained_calls_.erase(ScopeId::none);
    find_what_feeds(trained_layers);
  }

  bool is_asked_for(VariableId variable, std::int64_t from_step) const {
    const auto last = last_asked_.find(variable);
    return last != last_asked_.end() && last->second >= from_step;
  }

  // A use that a training step's gradient would reach, had it been asked for.
  std::optional<std::pair<QueryId, NodeId>> trained_use(const UntrackedWeight& weight) const {
    for (const ValueId version : context_.index.versions(weight.variable)) {
      for (const Use& use : context_.index.uses(version)) {
        const ScopeId model = outermost_layer(trace_, trace_.nodes[use.node].scope);
        // A teacher stands beside the trained layers and a perceptual network after them, and both may stay.
        const bool is_part = weight.reason == WhyUntracked::left_out
                                 ? feeding_.contains(use.node)
                                 : weight.training != FrameId::none || trained_calls_.contains(model);
        if (model == ScopeId::none || !is_part) continue;
        // With no other weight, `fit` asks for nothing at all.
        if (trace_.queries.empty()) return std::pair(QueryId::none, use.node);
        const auto query =
            std::partition_point(training_queries_.begin(), training_queries_.end(),
                                 [&](QueryId id) { return trace_.queries[id].moment <= use.node; });
        if (query != training_queries_.end() && context_.routes(*query).gradient_reaches(version))
          return std::pair(*query, use.node);
      }
    }
    return std::nullopt;
  }

 private:
  void find_what_feeds(const std::set<ScopeId>& layers) {
    for (std::size_t after = trace_.nodes.size(); after > 0; --after) {
      const auto id = static_cast<NodeId>(after - 1);
      const Node& node = trace_.nodes[id];
      if (!layers.contains(node.scope) && !feeding_.contains(id)) continue;
      for (const Edge& edge : node.inputs) {
        if (edge.flow == Flow::differentiable && !is_variable(trace_, edge.from))
          feeding_.insert(trace_.values[edge.from].producer);
      }
    }
  }

  const AnalysisContext& context_;
  const Trace& trace_;
  std::map<VariableId, std::int64_t> last_asked_;  // a step
  std::vector<QueryId> training_queries_;          // those recorded op by op
  std::set<ScopeId> trained_calls_;
  IdSet<NodeId> feeding_;  // the ops whose results go into a trained layer
};

Wording describe_unlisted(WhyUntracked reason) {
  switch (reason) {
    case WhyUntracked::made_in_call:
      return {.cause = "the layer is constructed inside a call, and is not among the model's weights",
              .label = "constructed during the forward pass",
              .reason = "each call makes a new layer with new random weights, which no optimizer holds",
              .help = "construct it once, as an attribute in `__init__` or `build`, and only call it here",
              .cure = cures::make_layer_once};
    case WhyUntracked::other_layer:
      return {.cause = "the model computes with this layer, but does not count it among its own",
              .label = "constructed here",
              .reason =
                  "Keras finds a layer as an attribute or as a node of a model, not in a closure or a global",
              .help =
                  "make it an attribute of the layer that calls it, or call it outside the `Lambda`; or set "
                  "`trainable = False` if it is to stay"};
    case WhyUntracked::left_out:
      return {
          .cause = "the training step computes with it, but no query asks for its gradient",
          .label = "constructed here",
          .reason = "it keeps its initial value while other weights of its layer, or of later ones, learn",
          .help =
              "add the layer's `trainable_variables` to those of `tape.gradient` and the optimizer; or set "
              "`trainable = False` if it is to stay",
          .cure = cures::ask_for_layer};
    case WhyUntracked::in_loss:
      return {
          .cause = "the loss computes with it, but it is not among the model's weights",
          .label = "created here",
          .reason = "`fit` asks for the gradients of the model's weights only",
          .help = "make it a weight of one of the model's layers, and add its term there with `add_loss`"};
    default:
      return {
          .cause = "a layer computes with it, but it is not among the model's weights",
          .label = "created here",
          .reason = "Keras does not track this variable, so its gradient is never asked for",
          .help = "create it with `self.add_weight` in a layer, or pass `trainable=False` if it is to stay",
          .cure = cures::let_layer_track_variable};
  }
}

void relate(const Trace& trace, SourceFinding& finding, FrameId frame, std::string text) {
  if (frame != FrameId::none && !same_line(trace.location(frame), trace.location(finding.frame)))
    finding.wording.related.push_back({trace.location(frame), std::move(text)});
}

void describe_frozen(const Trace& trace, const UntrackedWeight& weight, SourceFinding& finding) {
  finding.rule = "not-watched";
  finding.effect = Effect::none;
  if (weight.switched != FrameId::none) finding.frame = weight.switched;
  finding.wording = {
      .cause = "the model is told to train while all of its weights are frozen",
      .label = "frozen here",
      .reason = "with no trainable weight, a training step computes the loss and asks for no gradient",
      .help =
          "set `trainable = True` on what is to learn, before both `compile` and the first training step"};
  relate(trace, finding, weight.training, "trains nothing");
}

void describe_unfrozen_late(const Trace& trace, const UntrackedWeight& weight, SourceFinding& finding) {
  if (weight.layer != FrameId::none) finding.frame = weight.layer;
  finding.first_step = weight.step > 0 ? std::optional(weight.step) : std::nullopt;
  finding.wording = {
      .cause = "the training step was compiled while this layer was frozen",
      .label = "constructed here",
      .reason = "a compiled step keeps the list of trainable weights that it was first traced with",
      .help =
          "after changing `trainable`, call `compile` again with a new optimizer, or make the `tf.function` "
          "anew"};
  relate(trace, finding, weight.switched, "unfrozen here, too late");
  relate(trace, finding, weight.training, "runs the step as it was compiled");
}

}  // namespace

IdSet<VariableId> stepped_variables(const Trace& trace) {
  IdSet<VariableId> stepped;
  for (const OptimizerStep& step : trace.optimizer_steps) {
    for (const HeldVariable& held : step.variables) stepped.insert(held.variable);
  }
  return stepped;
}

void check_untracked_variables(const AnalysisContext& context, Findings& findings) {
  const Trace& trace = context.trace;
  if (trace.weights->untracked.empty()) return;
  const TrainedModels models(context);
  IdSet<VariableId> reported;
  for (const UntrackedWeight& weight : trace.weights->untracked) {
    if (models.is_asked_for(weight.variable, weight.step)) continue;
    const ValueId first = context.index.versions(weight.variable).front();
    SourceFinding finding{.rule = "never-updated",
                          .effect = Effect::not_updated,
                          .frame = creation_frame(trace, first),
                          .source_name = context.index.name(first),
                          .source = first,
                          .node = trace.values[first].producer};
    if (weight.reason == WhyUntracked::frozen) {
      describe_frozen(trace, weight, finding);
    } else if (weight.reason == WhyUntracked::unfrozen_late) {
      describe_unfrozen_late(trace, weight, finding);
    } else {
      // A later stage of the program might have trained it.
      if (weight.reason == WhyUntracked::left_out && trace.run.stopped) continue;
      if (is_set_by_the_program(context.index, weight.variable)) continue;
      const auto use = models.trained_use(weight);
      if (!use) continue;
      finding.query = use->first;
      finding.wording = describe_unlisted(weight.reason);
      relate(trace, finding, trace.nodes[use->second].frame, "used here");
      if (weight.reason == WhyUntracked::left_out && use->first != QueryId::none) {
        blame_frozen_conditions(trace, context.frozen.deciding_before(trace.queries[use->first]),
                                "asks for its gradient", finding.wording);
      }
    }
    if (reported.insert(weight.variable)) findings.add(std::move(finding));
  }
}

}  // namespace whygrad::analysis::rules
