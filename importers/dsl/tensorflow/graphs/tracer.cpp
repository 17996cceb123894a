#include "importers/dsl/tensorflow/graphs/tracer.hpp"

#include <algorithm>

#include "engine/autodiff/backstage.hpp"
#include "engine/ops/conversion.hpp"
#include "importers/dsl/runtime/closure.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/tensorflow/graphs/examples.hpp"
#include "importers/dsl/tensorflow/graphs/frozen_values.hpp"
#include "importers/dsl/tensorflow/graphs/leaves.hpp"
#include "importers/dsl/tensorflow/graphs/replay.hpp"

namespace whygrad::dsl {
namespace {

using autodiff::Guard;
using GraphSeeds = std::optional<tensor::Seeds::GraphStep>;

[[noreturn]] void refuse_stray_op(std::string_view op, trace::Home home) {
  if (home == trace::Home::host)
    throw value_in_graph("NotImplementedError", "numpy() is only available when eager execution is enabled.");
  throw unsupported(fmt::format("this inside a compiled function (it runs the op `{}`)", op));
}

bool is_plain_operand(const Value& leaf) {
  return !leaf.is(Kind::other) || is_instance(leaf, "tf.DType") || is_instance(leaf, "np.dtype") ||
         is_instance(leaf, "type") || is_instance(leaf, "range");
}

// What TensorFlow calls the result of an operator. That of a function mostly has its op's name.
std::string result_name(const std::string& op) {
  static const std::map<std::string, std::string> operators{
      {"AddV2", "add"},       {"Sub", "sub"}, {"Mul", "mul"},
      {"RealDiv", "truediv"}, {"Pow", "pow"}, {"StridedSlice", "strided_slice"}};
  const auto found = operators.find(op);
  return found != operators.end() ? found->second : op;
}

// Dry runs share one stream for each op seed, and every kept step has streams of its own.
std::uint64_t new_step_id() {
  Value& count = Execution::current().slots["random steps of graphs"];
  count = count.is_none() ? 1 : count.integer() + 1;
  return static_cast<std::uint64_t>(count.integer());
}

}  // namespace

Tracer::Tracer(std::shared_ptr<Frame> parent, FrozenValues& frozen_values,
               std::function<void()> making_variable)
    : dry_run({std::move(making_variable), refuse_stray_op}),
      execution_(Execution::current()),
      asides_(autodiff::asides()) {
  const Tracer* outer = current_stage() != nullptr ? current_stage()->tracer : nullptr;
  shapes = outer != nullptr ? outer->shapes : std::make_shared<StaticShapes>();
  faithful = outer == nullptr || outer->faithful;
  frame = std::make_shared<Frame>(Graph{}, std::move(parent));
  frozen = &frozen_values;
  tracer = this;
  staged_.emplace(execution_.stage, this);
}

GraphBuilder* Tracer::builder() {
  const bool between_steps = autodiff::asides() == asides_ && autodiff::DryRun::in_step() == nullptr;
  return between_steps && block_ != nullptr ? this : nullptr;
}

void Tracer::refuse_in_generator(std::string_view manager) const {
  if (block_->path.is_in_generator())
    throw unsupported(fmt::format("`with {}` in a generator inside a compiled function", manager));
}

void Tracer::require_known_ranks(const Value& operands) {
  for_each_leaf(operands, [this](const Value& leaf) {
    if (!is_graph_tensor(leaf) || !shapes->has_unknown_rank(frame->resolve(leaf).tensor())) return;
    throw unsupported(
        "Keras on a traced tensor of unknown rank, which most of it rejects (`tf.ensure_shape` gives it "
        "one)");
  });
}

void Tracer::record(Block& block, const std::function<Value()>& body) {
  OpenBlock open{block, CallPath(execution_)};
  const Guard<OpenBlock*> recording(block_, &open);
  const Value result = snapshot(body());
  frame->resolve(result);
  block.result = result;
  std::erase_if(block.steps, [](const Step& step) { return step.outcome == Step::Outcome::abandoned; });
  open.path.go_back();
}

Tracer::Traced Tracer::trace(Graph& graph, const Value& examples, const Value& names,
                             const std::function<Value(const Value&)>& body) {
  const autodiff::DryRun::Mark mark = dry_run.mark();
  Traced traced;
  {
    OpenGraph open{graph};
    const Guard<OpenGraph*> tracing(graph_, &open);
    const Guard<std::shared_ptr<Frame>> own_frame(frame, std::make_shared<Frame>(graph, frame));
    graph.parameters =
        zip_map(examples, names.is_none() ? examples : names, [&](const Value& example, const Value& name) {
          const bool varies = example.is(Kind::tensor) || is_made_by_each_call(example) ||
                              (example.is(Kind::variable) && !is_keras_weight(example));
          return varies ? new_symbol(example, name.is(Kind::string) ? name.text() : "Placeholder") : example;
        });
    record(graph.block, [&] { return body(snapshot(graph.parameters)); });
    traced.example = frame->resolve(graph.block.result);
  }
  traced.sources = named_here(dry_run.sources_of(tensors_within(traced.example), mark));
  traced.reads = named_here(dry_run.read_since(mark));
  return traced;
}

Tracer::Traced Tracer::trace_inner(std::shared_ptr<Graph>& graph, GraphLabel::Kind kind,
                                   const Value& arguments, const Value& examples,
                                   const std::function<Value(const Value&)>& body) {
  const std::shared_ptr<const GraphLabel> outer = graph_->graph.label;
  const std::string prefix = outer->parent != nullptr ? outer->name : "";
  graph = std::make_shared<Graph>(Graph{std::make_shared<GraphLabel>(
      GraphLabel{kind, prefix + (kind == GraphLabel::Kind::loop ? "while/" : "cond/"), outer})});
  try {
    return trace(*graph, examples, {},
                 [&](const Value& parameters) { return with_tensors(body(parameters)); });
  } catch (const Error&) {
    abandon(graph, arguments);
    throw;
  }
}

Value Tracer::named_here(const std::vector<autodiff::Key>& keys) {
  Values named;
  for (const autodiff::Key key : keys) {
    const auto found = symbols_.find(key);
    if (found != symbols_.end() && frame->find(*symbol_of(found->second)) != nullptr) {
      named.push_back(found->second);
    } else if (const Tensor captured = dry_run.captured(key)) {
      if (!captured.is_variable()) named.emplace_back(captured);
      if (captured.is_variable() && autodiff::variable_of(captured))
        named.emplace_back(autodiff::variable_of(captured));
    }
  }
  return make_tuple(std::move(named));
}

Value Tracer::new_symbol(const Value& example, std::string name) {
  Graph& graph = graph_->graph;
  Symbol symbol{graph.label, graph.slots++};
  frame->slots.push_back(example);
  if (example.is(Kind::other)) return make<GraphObject>(std::move(symbol), class_path(example));
  if (const int earlier = graph_->names[name]++; earlier > 0) name += fmt::format("_{}", earlier);
  if (graph.label->parent != nullptr) name.insert(0, graph.label->name);
  Value made = example.is(Kind::variable)
                   ? make<GraphVariable>(std::move(symbol), example.as<VariableObject>()->variable)
                   : make<GraphTensor>(std::move(symbol), name + ":0", example);
  // Of several symbols for one example, the outermost serves the most graphs.
  Value& known = symbols_[example.tensor().key()];
  if (known.is_none() || frame->find(*symbol_of(known)) == nullptr) known = made;
  return made;
}

Value Tracer::with_symbols(const Value& result, const std::string& name, bool from_symbols) {
  return map_leaves(frame->resolve(result), [&](const Value& leaf) {
    const bool varies = leaf.is(Kind::tensor) || is_made_by_each_call(leaf) ||
                        (from_symbols && leaf.as<ContextManager>() != nullptr);
    if (varies) return new_symbol(leaf, name);
    // `v.assign(...)` gives `v`, which may be an argument.
    const auto argument = leaf.is(Kind::variable) ? symbols_.find(leaf.tensor().key()) : symbols_.end();
    const bool is_argument =
        argument != symbols_.end() && from_symbols && class_path(leaf) == class_path(argument->second);
    return is_argument ? new_symbol(leaf, name) : leaf;
  });
}

Value Tracer::dry(const std::function<Value()>& work) {
  Value result;
  dry_run.step([&] { result = work(); });
  return result;
}

Value Tracer::placeholders(const Value& examples, const Value& types) {
  return dry([&] {
    Value copies = zip_map(types, examples, [](const Value& type, const Value& example) {
      if (!example.is(Kind::tensor))
        return example.is_tensor() || type.as<TensorType>() == nullptr ? example : stand_in(type);
      return example.as<TensorObject>() != nullptr ? Value(ops::identity(example.tensor())) : example;
    });
    declare_types(copies, types);
    return copies;
  });
}

void Tracer::keep(Step step, const Values& operands) {
  for (const Value& operand : operands) step.operands.push_back(snapshot(operand));
  block_->block.steps.push_back(std::move(step));
}

Value Tracer::run_dry(Step& step, const Values& operands, const Values& examples, Nature nature) {
  Running running{step, examples};
  const Guard<Running*> inside(running_, &running);
  GraphSeeds& seeds = execution_.context.seeds().graph_step;
  const std::int64_t first_op_seed = graph_->next_op_seed;
  const Guard<GraphSeeds> drawing(seeds, tensor::Seeds::GraphStep{.next_op_seed = first_op_seed});
  try {
    Value result = dry([&] { return run_on_examples(*this, step, examples); });
    if (seeds && seeds->draws > 0) {
      step.seeds = {new_step_id(), first_op_seed};
      graph_->next_op_seed = std::max(graph_->next_op_seed, seeds->next_op_seed);
    }
    return result;
  } catch (const Error& error) {
    const bool is_one_op = step.callbacks.empty() && nature != Nature::composite;
    step.outcome = step.callbacks.empty() ? Step::Outcome::abandoned : Step::Outcome::failed;
    keep(std::move(step), operands);
    if (running.callback_failed) throw;
    rethrow_as_traced(*this, error, examples, is_one_op);
  }
}

Value Tracer::add_step(const Values& operands, Work work, Nature nature) {
  execution_.step();
  const auto is_example = [this](const Value& leaf) {
    return leaf.is(Kind::tensor) && !is_graph_tensor(leaf) && dry_run.made(leaf.tensor().key());
  };
  const Value given(operands);
  if (any_leaf(given, is_example))
    throw unsupported(
        "this inside a compiled function, on a tensor that was taken out of a library's object");
  if (autodiff::under_a_tape()) throw unsupported("a tape that was made outside the compiled function");

  Step step{.work = std::move(work), .place = block_->path.here()};
  const Values examples = frame->resolve(operands);
  const autodiff::DryRun::Tally before = dry_run.tally();
  Value result = run_dry(step, operands, examples, nature);
  const autodiff::DryRun::Tally& after = dry_run.tally();
  asks_gradients = asks_gradients || after.taped;

  const bool from_symbols = holds_symbol(given);
  const bool made_its_result = result.is(Kind::variable) && after.variables_made > before.variables_made;
  const bool belongs = nature >= Nature::effect || from_symbols || after.ops > before.ops ||
                       std::any_of(step.callbacks.begin(), step.callbacks.end(),
                                   [](const Callback& callback) { return !callback.block.steps.empty(); }) ||
                       any_leaf(result, [&](const Value& leaf) {
                         return is_made_by_each_call(leaf) || is_example(leaf) || symbol_of(leaf) != nullptr;
                       });
  if (!belongs || made_its_result || !result.is_set()) return result;
  if ((from_symbols || after.ops > before.ops) &&
      any_leaf(result, [](const Value& leaf) { return leaf.is(Kind::array) || leaf.has_origin(); }))
    refuse_stray_op(after.last_op, trace::Home::host);

  const Value inputs(examples);
  step.pure = nature == Nature::op && step.callbacks.empty() && after.writes == before.writes &&
              !result.is_none() && !any_leaf(inputs, std::not_fn(is_plain_operand));
  const bool reads_only_shapes =
      after.reads_of_shape > before.reads_of_shape && after.reads_of_contents == before.reads_of_contents;
  const auto varies = [this](const Value& leaf) {
    return leaf.is_framework_tensor() && !shapes->is_constant(leaf.tensor());
  };
  step.constant =
      step.pure && !step.seeds &&
      (reads_only_shapes || (after.fresh_values == before.fresh_values && !any_leaf(inputs, varies)));
  shapes->note(step, examples, frame->resolve(result));
  Value symbols = with_symbols(result, result_name(after.last_op), from_symbols);
  step.result = snapshot(symbols);
  keep(std::move(step), operands);
  return symbols;
}

Value Tracer::add_step_like(const Value& example, const Values& operands, Work work) {
  Value symbols = with_symbols(example, "Identity", false);
  keep({.work = std::move(work), .result = snapshot(symbols), .place = block_->path.here()}, operands);
  return symbols;
}

void Tracer::abandon(std::shared_ptr<const Graph> graph, const Value& arguments) {
  const auto work = [graph = std::move(graph)](const Values& known) {
    return run_graph(*graph, known[0], current_frame());
  };
  keep({.work = work, .place = block_->path.here(), .outcome = Step::Outcome::abandoned}, {arguments});
}

Value Tracer::call_back(const Value& function, const Arguments& arguments) {
  if (running_ == nullptr || autodiff::DryRun::in_step() != &dry_run) return Value::unset();
  Running& running = *running_;
  const Value examples = frame->resolve(packed_arguments(arguments));
  shapes->note(Step{}, running.operands, examples);
  Callback& callback = running.step.callbacks.emplace_back();
  callback.function = function;
  callback.parameters = with_symbols(examples, "inputs", false);
  // AutoGraph does not follow a call into a library and out again.
  const Guard<bool> unconverted(autograph, false);
  running.callback_failed = true;
  dry_run.between_steps([&] {
    record(callback.block,
           [&] { return function.object()->call(unpacked_arguments(snapshot(callback.parameters))); });
  });
  running.callback_failed = false;
  return frame->resolve(callback.block.result);
}

Value Tracer::operate(Values operands, Work work) { return add_step(operands, std::move(work), Nature::op); }

Value Tracer::add_effect(Values operands, Work work) {
  return add_step(operands, std::move(work), Nature::effect);
}

Value Tracer::try_out(const std::function<Value()>& work) {
  const autodiff::DryRun::Mark mark = dry_run.mark();
  Value result;
  std::shared_ptr<Graph> unused;
  trace_inner(unused, GraphLabel::Kind::loop, {}, {}, [&](const Value&) {
    result = work();
    return Value();
  });
  dry_run.undo_writes_since(mark);
  return result;
}

void Tracer::bind(trace::Symbol name, const Value& tensor) {
  if (frame->find(*symbol_of(tensor)) == nullptr) return;
  const auto work = [name](const Values& known) {
    Execution& execution = Execution::current();
    if (execution.context.traced()) execution.context.bind(name, known[0].tensor(), execution.frame());
    return Value();
  };
  keep({.work = work, .place = block_->path.here(), .pure = true}, {tensor});
}

void Tracer::note(PythonRead read) { frozen->note(std::move(read)); }

StaticShape Tracer::read_shape(const Value& tensor) {
  StaticShape shape = shapes->of(frame->resolve(tensor).tensor());
  const auto work = [shape](const Values& known) {
    if (covers(shape, known[0].tensor().shape())) return Value();
    throw unsupported(
        fmt::format("a compiled function that read the shape {} here when it was traced, and "
                    "now has a tensor of shape {}",
                    describe(shape), tensor::describe(known[0].tensor().shape())));
  };
  keep({.work = work, .place = block_->path.here(), .pure = true}, {tensor});
  return shape;
}

bool is_made_by_each_call(const Value& leaf) {
  if (!leaf.is(Kind::other)) return false;
  const std::string_view path = class_path(leaf);
  return path == "tf.GradientTape" || path == "tf.TensorArray" || path == "tf.IndexedSlices" ||
         path == "tf.data.Dataset" || path == "tf.data.Iterator";
}

Value with_tensors(const Value& structure) {
  const auto convert = [](const Values& leaf) {
    const OpGuard op("");
    return Value(to_tensor(leaf[0]));
  };
  return map_leaves(structure, [&](const Value& leaf) {
    if (!leaf.is_number() && !leaf.is_text() && (!leaf.is_tensor() || leaf.is(Kind::tensor))) return leaf;
    Tracer* tracer = active_tracer();
    return tracer != nullptr ? tracer->operate({leaf}, convert) : convert({leaf});
  });
}

}  // namespace whygrad::dsl
