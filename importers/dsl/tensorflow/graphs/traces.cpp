#include "importers/dsl/tensorflow/graphs/traces.hpp"

#include <algorithm>
#include <set>

#include "engine/autodiff/backstage.hpp"
#include "engine/autodiff/junction.hpp"
#include "engine/autodiff/tape.hpp"
#include "engine/ops/conversion.hpp"
#include "engine/syntax/tree.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/closure.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/exception.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/unknown.hpp"
#include "importers/dsl/tensorflow/graphs/closure.hpp"
#include "importers/dsl/tensorflow/graphs/leaves.hpp"
#include "importers/dsl/tensorflow/graphs/replay.hpp"
#include "importers/dsl/tensorflow/graphs/tracer.hpp"

namespace whygrad::dsl {

struct Traces::Request {
  const Value& arguments;
  const Value& types;
  const std::shared_ptr<Frame>& parent;
  bool describe_result;
};

namespace {

Error late_variable(bool made_some_before) {
  return Error("ValueError",
               made_some_before
                   ? "tf.function only supports singleton tf.Variables created on the first call. Make sure "
                     "the tf.Variable is only created once or created outside tf.function."
                   : "Creating variables on a non-first call to a function decorated with tf.function.",
               "make the variable, layer or optimizer outside the function")
      .provoked_by(tensor::Provocation::variable_in_graph);
}

// One tensor that is passed twice is two parameters to a tape inside.
Value with_distinct_tensors(const Value& arguments) {
  std::set<autodiff::Key> seen;
  const auto is_repeated = [&](const Value& leaf) {
    return leaf.is(Kind::tensor) && leaf.as<TensorObject>() != nullptr &&
           !seen.insert(leaf.tensor().key()).second;
  };
  if (!any_leaf(arguments, is_repeated)) return arguments;
  seen.clear();
  const OpGuard op("");
  return map_leaves(arguments, [&](const Value& leaf) {
    return is_repeated(leaf) ? Value(ops::identity(leaf.tensor())) : leaf;
  });
}

// An error in tracing is often about a gradient, such as one that is None. The dry run left nothing in the
// Trace to explain it by, so the steps up to the error are run for real, and their effects are taken back.
void run_for_diagnosis(const Concrete& failed, const Value& arguments, const std::shared_ptr<Frame>& parent) {
  Execution& execution = Execution::current();
  const autodiff::Guard<trace::FrameId> fault(execution.fault, trace::FrameId::none);
  const autodiff::Guard<const syntax::Call*> call(execution.call_syntax, execution.call_syntax);
  const trace::Span& site = execution.site();
  const std::size_t printed = execution.trace.run.output.size();
  autodiff::keeping_variables([&] { attempt([&] { failed.run(arguments, parent); }); });
  execution.trace.run.output.resize(printed);
  execution.move_to(site);
}

}  // namespace

Value Concrete::run(const Value& arguments, std::shared_ptr<Frame> parent) const {
  const Value distinct = asks_gradients || uses_tf_gradients ? with_distinct_tensors(arguments) : arguments;
  const autodiff::Key first_key = autodiff::next_key();
  std::optional<autodiff::GraphTape> everything;
  if (uses_tf_gradients) everything.emplace();
  Value result = run_graph(*graph, distinct, std::move(parent), frozen.get());
  return graph->label->kind == GraphLabel::Kind::closure ? result : joined_results(result, first_key);
}

std::shared_ptr<const Concrete> Traces::find(const Value& arguments, const Value& types,
                                             const std::shared_ptr<Frame>& parent, bool describe_result) {
  Execution& execution = Execution::current();
  execution.step(std::ssize(traces_));
  std::shared_ptr<const Concrete> narrowest;
  for (const std::shared_ptr<const Concrete>& known : traces_) {
    if (accepts(known->types, types) && (narrowest == nullptr || accepts(narrowest->types, known->types)))
      narrowest = known;
  }
  if (narrowest != nullptr) return narrowest;

  Value widened = types;
  for (const std::shared_ptr<const Concrete>& known : traces_) {
    const Value common = options.reduce_retracing ? common_type(widened, known->types) : Value::unset();
    if (common.is_set()) widened = common;
  }
  const Request request{arguments, widened, parent, describe_result};
  // What a rehearsal prints and changes is dropped, so its trace cannot stand for a real one.
  if (execution.context.rehearsing() && !in_dry_run()) return trace(request, true);

  const bool is_closure = kind_ == GraphLabel::Kind::closure;
  const bool had_variables = made_variables_;
  std::shared_ptr<Concrete> concrete = trace(request, count_ == 0 || is_closure);
  ++count_;
  // The graph that is kept is that of a call which finds its variables made.
  if (made_variables_ && !had_variables && !is_closure) {
    concrete = trace(request, false);
    ++count_;
  }
  traces_.push_back(concrete);
  return concrete;
}

std::shared_ptr<Concrete> Traces::trace(const Request& request, bool may_make_variables) {
  const DepthGuard depth;
  std::shared_ptr<Concrete> concrete = std::make_shared<Concrete>();
  concrete->types = request.types;
  concrete->graph = std::make_shared<Graph>(
      Graph{std::make_shared<GraphLabel>(GraphLabel{kind_, name_of_function(function)})});
  try {
    trace_into(*concrete, request, may_make_variables);
  } catch (const tensor::Refusal&) {
    throw;
  } catch (const Error&) {
    const bool has_values =
        !any_leaf(request.arguments, [](const Value& leaf) { return is_instance(leaf, "tf.TensorSpec"); });
    if (Tracer* outer = active_tracer(); outer != nullptr && has_values) {
      outer->abandon(concrete->graph, request.arguments);
      outer->asks_gradients = outer->asks_gradients || concrete->asks_gradients;
    } else if ((concrete->asks_gradients || concrete->uses_tf_gradients) && has_values &&
               !Execution::current().context.rehearsing()) {
      run_for_diagnosis(*concrete, request.arguments, request.parent);
    }
    throw;
  }
  return concrete;
}

void Traces::trace_into(Concrete& concrete, const Request& request, bool may_make_variables) {
  Execution& execution = Execution::current();
  const bool counts = !execution.context.rehearsing() || in_dry_run();
  std::set<autodiff::Key> trained;
  {
    Tracer tracer(request.parent, *concrete.frozen, [&] {
      if (!may_make_variables) throw late_variable(made_variables_);
      made_variables_ = made_variables_ || counts;
    });
    tracer.autograph = tracer.autograph_enabled = options.autograph;
    std::optional<autodiff::GraphTape> everything;
    const syntax::Tree& tree = *execution.program.tree;
    if (tree.mentions("gradients") || tree.mentions("hessians"))
      tracer.dry_run.step([&] { everything.emplace(); });
    const autodiff::DryRun::Mark start = tracer.dry_run.mark();
    const Value examples = tracer.placeholders(tracer.frame->resolve(request.arguments), request.types);
    const auto note_findings = [&] {
      concrete.asks_gradients = tracer.asks_gradients || tracer.dry_run.tally().taped;
      concrete.uses_tf_gradients = tracer.uses_tf_gradients;
    };
    try {
      const Tracer::Traced traced =
          tracer.trace(*concrete.graph, examples, parameter_names(examples),
                       [this](const Value& parameters) { return traced_result(parameters); });
      if (request.describe_result) concrete.result_types = type_of_value(traced.example);
    } catch (const Error&) {
      note_findings();
      throw;
    }
    note_findings();
    if (concrete.asks_gradients) {
      const std::vector<autodiff::Key> read = tracer.dry_run.read_since(start);
      trained.insert(read.begin(), read.end());
    }
  }
  concrete.frozen->finish(trained);
}

Value Traces::traced_result(const Value& parameters) const {
  const Value untouched = snapshot(parameters);
  const Value result = call(function, unpacked_arguments(parameters));
  if (kind_ == GraphLabel::Kind::closure) {
    return map_leaves(result,
                      [](const Value& leaf) { return is_callable(leaf) ? graph_closure(leaf) : leaf; });
  }
  if (!zip_leaves(untouched, parameters, [](const Value& a, const Value& b) {
        return a.object() == b.object() && (a.object() != nullptr || accepts(a, b));
      })) {
    throw error("ValueError",
                "{}() should not modify its Python input arguments. Modifying a copy is allowed.",
                name_of_function(function));
  }
  Value converted = with_tensors(result);
  for_each_leaf(converted, [&](const Value& leaf) {
    if (leaf.is_none() || leaf.is(Kind::tensor) || is_made_by_each_call(leaf) ||
        leaf.as<Unknown>() != nullptr)
      return;
    if (is_instance(leaf, "range") || is_instance(leaf, "tf.TensorShape"))
      throw unsupported(fmt::format("a compiled function that returns a `{}`", type_name(leaf)));
    throw error(
        "TypeError",
        "To be compatible with tf.function, Python functions must return zero or more Tensors or None "
        "values; `{}` returned a `{}`.",
        name_of_function(function), type_name(leaf));
  });
  return converted;
}

Value Traces::parameter_names(const Value& arguments) const {
  const Signature* signature = signature_of(function);
  Arguments named = unpacked_arguments(arguments);
  const auto all_called = [](const Value& argument, const std::string& name) {
    return map_leaves(argument, [&](const Value&) { return Value(name); });
  };
  for (std::size_t index = 0; index < named.positional.size(); ++index) {
    const bool is_known = signature != nullptr && index < signature->parameters.size();
    named.positional[index] =
        all_called(named.positional[index], is_known ? signature->parameters[index].name : "args");
  }
  for (Keyword& keyword : named.keywords) keyword.value = all_called(keyword.value, keyword.name);
  return packed_arguments(named);
}

}  // namespace whygrad::dsl
