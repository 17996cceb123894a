#include "engine/autodiff/request_server.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "engine/autodiff/backward.hpp"

namespace whygrad::autodiff {
namespace {

trace::Contents contents_of(const Array& x) {
  constexpr std::int64_t bins = 40;
  if (x.dtype() == DType::string) return {};
  const tensor::WorkBudget own_budget(INT64_MAX);
  const tensor::Summary summary = x.summary();
  trace::Contents contents{.elements = x.to_doubles(), .low = summary.min, .high = summary.max};
  contents.histogram.resize(summary.max > summary.min ? bins : 1);
  for (const double element : contents.elements) {
    if (!std::isfinite(element)) continue;
    // In halves, since the whole range may overflow.
    const double share = (element / 2 - summary.min / 2) / (summary.max / 2 - summary.min / 2);
    const std::int64_t bin = share > 0 ? static_cast<std::int64_t>(std::min(share, 1.0) * bins) : 0;
    ++contents.histogram[std::min(bin, bins - 1)];
  }
  contents.elements.resize(std::min(x.size(), trace::max_kept_elements));
  contents.elements.shrink_to_fit();
  return contents;
}

// Of either sign and far from zero.
Tensor noise_like(const Tensor& x, std::mt19937& generator) {
  std::vector<double> elements(x.size());
  for (double& element : elements) {
    const double uniform = static_cast<double>(generator()) * 0x1p-31 - 1;
    element = uniform + std::copysign(0.5, uniform);
  }
  return constant(Array::from_doubles(x.dtype(), x.shape(), elements));
}

// Decides which edges a probe crosses. It is asked about reached inputs only, in the order of the records.
class Bridges {
 public:
  Bridges(const trace::Trace& trace, const std::vector<trace::NodeId>& bridged)
      : trace_(trace), bridged_(bridged.begin(), bridged.end()) {}

  bool open(const Record& record, std::size_t index) {
    const Tensor& input = record.inputs()[index];
    const bool bridged = bridged_.contains(record.node);
    const bool behind = bridged || behind_.contains(version_key(input));
    const trace::Flow flow = flow_of(record, index);
    // The old version that `assign_add` carries over lies behind no cut of its own, and yet gets no gradient.
    const bool carries = flow == trace::Flow::data && (behind || input.home() != Home::framework);
    if (!bridged && !carries && flow != trace::Flow::differentiable && flow != trace::Flow::unregistered)
      return false;
    for (const Tensor& result : record.results()) {
      if (behind) behind_.insert(version_key(result));
    }
    return true;
  }

 private:
  trace::Flow flow_of(const Record& record, std::size_t index) const {
    if (record.node == trace::NodeId::none) return record.flow;
    const trace::Edges& edges = trace_.nodes[record.node].inputs;
    return index < edges.size() ? edges[index].flow : record.flow;
  }

  const trace::Trace& trace_;
  std::unordered_set<trace::NodeId> bridged_;
  std::unordered_set<Key> behind_;
};

}  // namespace

RequestServer::RequestServer(RunState& run, trace::Request request)
    : run_(run), probes_(std::move(request.probes)) {
  answers_.inspections = std::move(request.inspections);
  for (const trace::Inspection& inspection : answers_.inspections) inspected_.insert(inspection.value);
  for (const trace::Probe& probe : probes_) {
    trace::Query query{.kind = trace::QueryKind::probe, .targets = probe.targets, .seeds = probe.seeds};
    query.error = trace::QueryError{"RuntimeError", "the run ended before it made the values asked about"};
    trace::ValueId last{};
    for (const std::vector<trace::ValueId>* values : {&probe.targets, &probe.seeds, &probe.sources}) {
      for (const trace::ValueId value : *values) {
        needed_[value].is_source |= values == &probe.sources;
        last = std::max(last, value);
      }
    }
    for (const trace::ValueId source : probe.sources) query.sources.push_back({.value = source});
    waiting_.emplace_back(last, answers_.probes.size());
    answers_.probes.push_back(std::move(query));
  }
  std::sort(waiting_.rbegin(), waiting_.rend());
}

bool RequestServer::cares_about(std::span<const Tensor> inputs) const {
  return std::any_of(inputs.begin(), inputs.end(),
                     [this](const Tensor& input) { return downstream_.contains(version_key(input)); });
}

void RequestServer::add(HeardOp op) {
  for (const Tensor& result : op.results) downstream_.insert(version_key(result));
  records_.add(std::move(op));
}

void RequestServer::saw(std::span<const Tensor> values) {
  for (const Tensor& value : values) {
    if (!value) continue;
    if (const auto found = needed_.find(value.id()); found != needed_.end()) {
      found->second.tensor = value;
      found->second.position = records_.size();
      if (found->second.is_source) downstream_.insert(version_key(value));
    }
    if (!inspects(value.id())) continue;
    for (trace::Inspection& inspection : answers_.inspections) {
      if (inspection.value == value.id()) inspection.data = contents_of(value.array());
    }
  }
  while (!waiting_.empty() && run_.trace.values.contains(waiting_.back().first)) {
    const std::size_t index = waiting_.back().second;
    waiting_.pop_back();
    answer(probes_[index], answers_.probes[index]);
    if (!waiting_.empty()) continue;
    records_ = {};
    downstream_.clear();
    needed_.clear();
  }
}

Tensors RequestServer::tensors_of(const std::vector<trace::ValueId>& values) const {
  Tensors tensors;
  for (const trace::ValueId value : values) tensors.push_back(needed_.at(value).tensor);
  return tensors;
}

void RequestServer::answer(const trace::Probe& probe, trace::Query& query) {
  const Rehearsal rehearsal(run_);
  // What the run has spent decides where it ends its loops, which must be where the first run did.
  const tensor::WorkBudget own_budget(run_.limits.arithmetic);
  query.moment = run_.trace.now();
  query.error.reset();
  const Tensors targets = tensors_of(probe.targets);
  const Tensors sources = tensors_of(probe.sources);
  Tensors seeds = tensors_of(probe.seeds);
  seeds.resize(targets.size());
  std::size_t begin = records_.size();
  for (const trace::ValueId source : probe.sources) begin = std::min(begin, needed_.at(source).position);
  Bridges bridges(run_.trace, probe.bridged);
  const Route route =
      route_from(sources, records_, begin, true,
                 [&bridges](const Record& record, std::size_t input) { return bridges.open(record, input); });
  try {
    BackwardPass pass(run_, route, sources);
    std::mt19937 generator;
    for (std::size_t i = 0; i < targets.size(); ++i) {
      if (!tensor::is_floating(targets[i].dtype())) continue;
      pass.seed(targets[i], !seeds[i] && probe.random_seeds ? noise_like(targets[i], generator) : seeds[i]);
    }
    pass.run(query.steps);
    for (std::size_t i = 0; i < sources.size(); ++i)
      describe_gradient(query.sources[i], pass.gradient_of(sources[i]));
    probed_gradients_.merge(pass.inspected);
  } catch (...) {
    query.error = current_error();
  }
}

void RequestServer::saw_query(trace::QueryId query,
                              const std::unordered_map<trace::ValueId, Array>& gradients) {
  for (trace::Inspection& inspection : answers_.inspections) {
    const auto found = gradients.find(inspection.value);
    if (inspection.query == query && found != gradients.end())
      inspection.gradient = contents_of(found->second);
  }
}

bool RequestServer::is_done() const {
  const auto is_answered = [this](const trace::Inspection& inspection) {
    return inspection.data &&
           (inspection.query == trace::QueryId::none || run_.trace.queries.contains(inspection.query));
  };
  return waiting_.empty() &&
         std::all_of(answers_.inspections.begin(), answers_.inspections.end(), is_answered);
}

trace::Answers RequestServer::take_answers() {
  // A query that the program does not make was a probe, which the request then repeats.
  for (trace::Inspection& inspection : answers_.inspections) {
    const auto found = probed_gradients_.find(inspection.value);
    const bool was_probe =
        inspection.query != trace::QueryId::none && !run_.trace.queries.contains(inspection.query);
    if (was_probe && found != probed_gradients_.end()) inspection.gradient = contents_of(found->second);
  }
  waiting_.clear();
  return std::move(answers_);
}

}  // namespace whygrad::autodiff
