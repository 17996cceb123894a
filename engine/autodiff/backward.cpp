#include "engine/autodiff/backward.hpp"

#include <algorithm>
#include <optional>

#include <fmt/core.h>

#include "engine/autodiff/boundary.hpp"
#include "engine/autodiff/gradient_check.hpp"
#include "engine/autodiff/long_run/allowance.hpp"
#include "engine/autodiff/primitives.hpp"
#include "engine/autodiff/request_server.hpp"
#include "engine/autodiff/slices.hpp"

namespace whygrad::autodiff {
namespace {

struct MissingRule : tensor::Error {
  MissingRule(std::string_view op, trace::NodeId at)
      : Error("LookupError", fmt::format("gradient registry has no entry for: {}", op)), node(at) {}

  trace::NodeId node;
};

// A seed or a gradient from the program may have any shape and dtype, and kernels rely on the right ones.
Tensor conformed(const Tensor& gradient, const Tensor& value) {
  const auto mismatch = [](std::string_view what, std::string_view given, std::string_view needed) {
    return tensor::invalid_argument(
        fmt::format("a gradient of {} {} arrived at a value of {} {}", what, given, what, needed),
        "check `output_gradients` and what custom gradients return");
  };
  if (gradient.dtype() != value.dtype())
    throw mismatch("dtype", tensor::dtype_name(gradient.dtype()), tensor::dtype_name(value.dtype()));
  if (gradient.shape() == value.shape()) return gradient;
  if (tensor::broadcasts_to(gradient.shape(), value.shape()))
    return primitives::broadcast(gradient, value.shape());
  if (gradient.size() == value.size()) return primitives::reshape("Reshape", gradient, value.shape());
  throw mismatch("shape", tensor::describe(gradient.shape()), tensor::describe(value.shape()));
}

// The program may hand over a variable or a NumPy array as a gradient.
Tensor as_plain_tensor(const Tensor& x) {
  return x.is_variable() ? record("ReadVariableOp", {x}, x.array(), pass_through) : to_framework(x);
}

// The registry is asked when the gradient is, so the program may have changed it since the op ran.
void update_edges(RunState& run, const Record& record, trace::Flow flow) {
  if (!run.traced() || record.node == trace::NodeId::none) return;
  for (trace::Edge& edge : run.trace.nodes[record.node].inputs) {
    if (edge.flow == trace::Flow::unregistered) edge.flow = flow;
  }
}

}  // namespace

Route route_from(const Tensors& sources, Records& records, std::size_t begin, bool is_probe,
                 const std::function<bool(const Record&, std::size_t input)>& open) {
  const auto key_of = [is_probe](const Tensor& x) { return is_probe ? version_key(x) : x.key(); };
  std::unordered_set<Key> reached;
  for (const Tensor& source : sources) reached.insert(key_of(source));
  std::vector<std::size_t> first_edges;
  std::vector<bool> owed;
  Record record;
  for (std::size_t position = begin; position < records.size(); ++position) {
    records.read(position, record);
    first_edges.push_back(owed.size());
    bool passes = false;
    for (std::size_t i = 0; i < record.input_count; ++i) {
      const Tensor& input = record.inputs()[i];
      owed.push_back(tensor::is_floating(input.dtype()) && reached.contains(key_of(input)) &&
                     open(record, i));
      passes = passes || owed.back();
    }
    for (const Tensor& result : record.results()) {
      if (passes) reached.insert(key_of(result));
    }
  }
  auto owes = [begin, first_edges = std::move(first_edges), owed = std::move(owed)](
                  const Record&, std::size_t position, std::size_t input) -> bool {
    return owed[first_edges[position - begin] + input];
  };
  return {.records = records,
          .begin = begin,
          .end = records.size(),
          .owes = std::move(owes),
          .is_probe = is_probe};
}

trace::QueryError current_error() {
  try {
    throw;
  } catch (const MissingRule& error) {
    return {error.type, error.what(), trace::QueryFault::no_gradient_rule, error.node};
  } catch (const tensor::Error& error) {
    return {error.type, error.what()};
  } catch (const std::exception& error) {
    return {"Exception", error.what()};
  } catch (...) {
    return {"Exception", "a gradient function raised an exception"};
  }
}

void describe_gradient(trace::Source& source, const Tensor& gradient, bool with_elements) {
  if (!gradient) return;
  source.gradient = stats_of(gradient.array());
  source.gradient_shape = gradient.shape();
  if (with_elements && gradient.size() <= trace::max_kept_elements && gradient.dtype() != DType::string)
    source.elements = gradient.array().to_doubles();
}

BackwardPass::BackwardPass(RunState& run, const Route& route, const Tensors& sources)
    : run_(run), route_(route) {
  for (const Tensor& source : sources) sources_.insert(key_of(source));
}

void BackwardPass::seed(const Tensor& target, const Tensor& seed) {
  if (!tensor::is_numeric(target.dtype())) return;
  accumulate(target, seed ? as_plain_tensor(seed)
                          : constant(Array::full(target.dtype(), target.shape(), 1), "OnesLike"));
}

Tensor BackwardPass::gradient_of(const Tensor& source) const {
  const auto found = gradients_.find(key_of(source));
  return found == gradients_.end() ? Tensor() : found->second;
}

void BackwardPass::accumulate(const Tensor& value, Tensor gradient) {
  Tensor& total = gradients_[key_of(value)];
  total = total ? sum_of_gradients(total, gradient) : std::move(gradient);
  if (run_.requests && run_.requests->inspects(value.id())) inspected[value.id()] = total.array();
}

bool BackwardPass::collect_incoming(const Record& record) {
  bool any = false;
  incoming_.clear();
  for (const Tensor& result : record.results()) {
    const auto found =
        tensor::is_floating(result.dtype()) ? gradients_.find(key_of(result)) : gradients_.end();
    incoming_.push_back(found == gradients_.end() ? Tensor() : found->second);
    if (found == gradients_.end()) continue;
    any = true;
    if (!sources_.contains(found->first)) gradients_.erase(found);
  }
  return any;
}

void BackwardPass::run(trace::BackwardSteps& steps) {
  Record record;
  for (std::size_t position = route_.end; position-- > route_.begin;) {
    run_.check_in();
    if (run_.tracing != Tracing::rehearsal) run_.allowance->count_backward_step();
    route_.records.read(position, record);
    if (record.junction != Junction::none) {
      hand_out_zeros(record, position);
    } else {
      visit(record, position, steps);
    }
    if (route_.frees_records) route_.records.drop_from(position);
  }
}

// Once any of a junction's results has a gradient, an input that has none gets zeros.
void BackwardPass::hand_out_zeros(const Record& record, std::size_t position) {
  const auto has_gradient = [this](const Tensor& x) { return gradients_.contains(key_of(x)); };
  if (std::none_of(record.results().begin(), record.results().end(), has_gradient)) return;
  for (std::size_t i = 0; i < record.input_count; ++i) {
    const Tensor& input = record.inputs()[i];
    if (has_gradient(input) || !route_.owes(record, position, i)) continue;
    accumulate(input, primitives::zeros_like(input, input.dtype()));
    crossed = std::max(crossed, record.junction);
  }
}

void BackwardPass::visit(const Record& record, std::size_t position, trace::BackwardSteps& steps) {
  if (!collect_incoming(record)) return;
  wanted_.resize(record.input_count);
  for (std::size_t i = 0; i < wanted_.size(); ++i) wanted_[i] = route_.owes(record, position, i) ? 1 : 0;
  if (std::find(wanted_.begin(), wanted_.end(), 1) == wanted_.end()) return;
  if (record.node == trace::NodeId::none) return step_through(record);
  try {
    step_through(record);
  } catch (...) {
    steps.add(step_);
    throw;
  }
  steps.add(step_);
}

void BackwardPass::step_through(const Record& record) {
  const bool is_measured = record.node != trace::NodeId::none;
  const bool at_forward_op = run_.traced() && is_measured;
  const Guard<trace::FrameId> frame(run_.fixed_frame,
                                    at_forward_op ? run_.trace.nodes[record.node].frame : run_.fixed_frame);
  const Guard<trace::Symbol> call(run_.call, at_forward_op ? run_.trace.nodes[record.node].call : run_.call);
  step_.node = record.node;
  step_.incoming.clear();
  step_.outgoing.clear();
  step_.refused.clear();
  for (std::size_t i = 0; i < incoming_.size(); ++i) {
    const Tensor& result = record.results()[i];
    if (incoming_[i] && is_measured) step_.incoming.push_back({result.id(), stats_of(incoming_[i].array())});
    incoming_[i] =
        incoming_[i] ? conformed(incoming_[i], result) : primitives::zeros_like(result, result.dtype());
  }

  const Backward pass{record.inputs(), record.results(), incoming_, wanted_};
  Tensors outgoing;
  if (record.user_op) {
    outgoing = apply_user_rule(record, pass);
  } else if (*record.rule && (record.flow != trace::Flow::non_differentiable || route_.is_probe)) {
    outgoing = (*record.rule)(pass);
  }
  outgoing.resize(record.input_count);

  for (std::size_t i = 0; i < outgoing.size(); ++i) {
    if (!pass.wants(i)) continue;
    const Tensor& input = pass.input(i);
    Tensor& gradient = outgoing[i];
    if (!gradient) {
      step_.refused.push_back(input.id());
      continue;
    }
    // What the program returns reaches a source as it is, as in TensorFlow.
    if (!record.user_op && gradient.shape() != input.shape() &&
        tensor::broadcasts_to(input.shape(), gradient.shape()))
      gradient = primitives::sum_to(gradient, input.shape());
    if (is_measured) step_.outgoing.push_back({input.id(), stats_of(gradient.array())});
    accumulate(input, std::move(gradient));
  }
}

Tensors BackwardPass::apply_user_rule(const Record& record, const Backward& pass) {
  const UserOp& op = *record.user_op;
  Rule rule = *record.rule;
  if (op.asks_registry) {
    const Registry::Entry* entry = run_.registry.find(op.name);
    const trace::Flow flow = registered_flow(entry);
    if (flow == trace::Flow::unregistered && record.home == Home::framework)
      throw MissingRule(op.name, record.node);
    update_edges(run_, record, flow);
    if (flow != trace::Flow::differentiable) return {};
    rule = entry->user_rule;
  }
  Tensors gradients;
  {
    // The program's own lines run now.
    const Guard<trace::FrameId> frame(run_.fixed_frame, trace::FrameId::none);
    const Guard<trace::Symbol> call(run_.call, trace::Symbol::empty);
    gradients = rule(pass);
  }
  if (gradients.size() != record.input_count) {
    throw tensor::value_error(
        fmt::format(
            "the gradient function of `{}` must return {} gradient{}, one for each input, but returned {}",
            op.name, record.input_count, record.input_count == 1 ? "" : "s", gradients.size()),
        "return `None` for an input that has no gradient");
  }
  for (Tensor& gradient : gradients) {
    if (gradient) gradient = as_plain_tensor(gradient);
  }
  if (run_.traced()) check_user_gradient(run_, record, rule, pass, gradients);
  return gradients;
}

}  // namespace whygrad::autodiff
