#include "importers/dsl/tensorflow/tapes.hpp"

#include <algorithm>

#include "engine/autodiff/tape.hpp"
#include "engine/ops/core.hpp"
#include "importers/dsl/interpreter/naming.hpp"
#include "importers/dsl/runtime/closure.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/nest.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/tensorflow/tensorflow.hpp"
#include "importers/dsl/tensors/indexed_slices.hpp"

namespace whygrad::dsl {
namespace {

// A member of `tf.UnconnectedGradients`.
class Unconnected final : public Object {
 public:
  explicit Unconnected(bool zero) : zero(zero) {}

  std::string_view class_path() const override { return "tf.UnconnectedGradients"; }
  std::string str() const override {
    return zero ? "UnconnectedGradients.ZERO" : "UnconnectedGradients.NONE";
  }
  std::string repr() const override { return fmt::format("<{}: '{}'>", str(), zero ? "zero" : "none"); }
  bool equals(const Value& other) const override {
    return other.as<Unconnected>() != nullptr && other.as<Unconnected>()->zero == zero;
  }
  std::size_t hash() const override { return zero ? 1 : 0; }
  Value attribute(const std::string& name) override {
    return name == "value"  ? Value(zero ? "zero" : "none")
           : name == "name" ? Value(zero ? "ZERO" : "NONE")
                            : Value::unset();
  }

  const bool zero;
};

bool wants_zeros(const Value& choice) {
  if (const auto* member = choice.as<Unconnected>()) return member->zero;
  if (choice.is(Kind::string) && (choice.text() == "zero" || choice.text() == "none"))
    return choice.text() == "zero";
  throw Error("ValueError", fmt::format("Unknown value for unconnected_gradients: {}", clipped(repr(choice))),
              "write `'none'` or `'zero'`");
}

// TensorFlow raises before its tape is asked. The Trace still gets the query, so that a loss which left the
// framework is explained by where it did.
[[noreturn]] void refuse_query(const Value& culprit, const Values& targets, const Values& sources,
                               const std::vector<trace::Symbol>& names) {
  const Error refusal = blaming_none(
      culprit.is_none(),
      Error(culprit.is_number() || culprit.is(Kind::array) ? "AttributeError" : "TypeError",
            fmt::format("a gradient's target and sources must be tensors or variables, and one is {}",
                        culprit.is_none()         ? "None"
                        : culprit.is(Kind::array) ? "a NumPy value"
                                                  : "a Python " + type_name(culprit)),
            "compute it with `tf` functions only: NumPy and Python numbers carry no gradient"));
  Execution& execution = Execution::current();
  autodiff::Context& context = execution.context;
  const Error raised = culprit.is_none() ? refusal : refusal.provoked_by(tensor::Provocation::query);
  if (!context.traced()) throw Error(raised);
  trace::Query query{.frame = execution.frame()};
  query.error = trace::QueryError{refusal.type, refusal.what()};
  if (std::all_of(targets.begin(), targets.end(), has_identity) &&
      std::all_of(sources.begin(), sources.end(), std::mem_fn(&Value::is_framework_tensor))) {
    query.error->fault = trace::QueryFault::not_connected;
    for (const Value& target : targets)
      query.targets.push_back(context.id_of(target.is_tensor() ? target.tensor() : target.whole_origin()));
    for (std::size_t index = 0; index < sources.size(); ++index)
      query.sources.push_back({context.id_of(sources[index].tensor()), names[index]});
  }
  query.moment = execution.trace.now();
  execution.trace.queries.add(std::move(query));
  throw Error(raised);
}

// The arguments of a query, whose target and sources are the parameters at `first` and after it.
autodiff::GradientQuery read_query(const Args& args, int first, const char* sources_keyword,
                                   const Value& seeds) {
  const Value& sources = args[first + 1];
  const std::vector<trace::Symbol> names = spelled_names(sources, 1, sources_keyword);
  const Values flat_targets = nest::flatten(args[first]);
  const Values flat_sources = nest::flatten(sources);
  for (const Values* values : {&flat_targets, &flat_sources}) {
    const auto culprit =
        std::find_if_not(values->begin(), values->end(), std::mem_fn(&Value::is_framework_tensor));
    if (culprit != values->end()) refuse_query(*culprit, flat_targets, flat_sources, names);
  }
  const bool zeros = wants_zeros(args["unconnected_gradients"]);
  autodiff::GradientQuery query{.source_names = names,
                                .zero_filled = Execution::current().options.zero_filled.value_or(zeros)};
  for (const Value& target : flat_targets) query.targets.push_back(target.tensor());
  for (const Value& source : flat_sources) query.sources.push_back(source.tensor());
  if (seeds.is_none()) return query;
  for (const Value& seed : nest::flatten(seeds)) {
    const std::size_t index = query.seeds.size();
    const std::optional<DType> dtype =
        index < query.targets.size() ? std::optional(query.targets[index].dtype()) : std::nullopt;
    // An array keeps its dtype, as any tensor does.
    query.seeds.push_back(seed.is_none() ? Tensor()
                                         : to_tensor(seed, seed.is_tensor() ? std::nullopt : dtype));
  }
  return query;
}

autodiff::Tape& own_tape(const Args& args) { return args.self<GradientTape>().tape; }

Value tape_gradient(const Args& args) {
  const autodiff::SliceNotes notes;
  return nest::pack(
      args[2],
      gradient_values(own_tape(args).gradient(read_query(args, 1, "sources", args["output_gradients"]))));
}

// What TensorFlow requires of both kinds of Jacobian. It vectorizes the passes, or else makes one for each
// row.
void check_jacobian_call(const Args& args) {
  if (nest::is_nested(args["target"]))
    throw error("AttributeError", "a Jacobian has one target, and this is a {}", type_name(args["target"]));
  if (args.flag("experimental_use_pfor")) {
    if (args.has("parallel_iterations") && args.integer("parallel_iterations") < 2)
      throw Error("ValueError", "a vectorized Jacobian needs `parallel_iterations` of at least 2",
                  "or pass `experimental_use_pfor=False`");
  } else if (!own_tape(args).persistent() && truth(call(library_value("tf.executing_eagerly"), {}))) {
    throw Error("RuntimeError",
                "with `experimental_use_pfor=False`, an eager Jacobian needs a persistent tape",
                "write `tf.GradientTape(persistent=True)`");
  }
}

Value tape_jacobian(const Args& args) {
  check_jacobian_call(args);
  return nest::pack(args[2], values_of(own_tape(args).jacobian(read_query(args, 1, "sources", {}))));
}

Value tape_batch_jacobian(const Args& args) {
  check_jacobian_call(args);
  if (nest::is_nested(args["source"]))
    throw error("AttributeError", "`batch_jacobian` takes one source, and this is a {}",
                type_name(args["source"]));
  return own_tape(args).batch_jacobian(read_query(args, 1, "source", {}));
}

Value graph_gradients(const Args& args) {
  const autodiff::GradientQuery query = read_query(args, 0, "xs", args["grad_ys"]);
  Tensors stops;
  if (args.has("stop_gradients")) stops = to_tensors(nest::flatten(args["stop_gradients"]));
  const autodiff::SliceNotes notes;
  return Value(gradient_values(autodiff::graph_gradients(query, stops)));
}

// Row by row: the gradient of each element of the gradient.
Tensor graph_hessian(autodiff::GradientQuery query, const Tensor& gradient) {
  const Tensor source = query.sources.front();
  if (!gradient)
    throw Error("ValueError", "None values not supported: the target has no gradient to differentiate");
  Tensors rows;
  for (const Tensor& element : ops::unstack(ops::reshape(gradient, {-1}), 0)) {
    query.targets = {element};
    rows.push_back(autodiff::graph_gradients(query, {}).front());
    if (!rows.back())
      throw Error("ValueError", "None values not supported: the target is linear in a source");
  }
  Shape shape = source.shape();
  shape.insert(shape.end(), source.shape().begin(), source.shape().end());
  return ops::reshape(ops::stack(rows, 0), shape);
}

Value graph_hessians(const Args& args) {
  const autodiff::GradientQuery query = read_query(args, 0, "xs", {});
  const Tensors gradients = autodiff::graph_gradients(query, {});
  Tensors hessians;
  for (std::size_t index = 0; index < gradients.size(); ++index) {
    hessians.push_back(graph_hessian(
        {.sources = {query.sources[index]}, .source_names = {query.source_names[index]}}, gradients[index]));
  }
  return hessians;
}

Value watch_tensors(const Args& args) {
  for (const Value& watched : nest::flatten(args[1])) {
    if (!watched.is_framework_tensor()) {
      throw blaming_none(watched.is_none(),
                         Error("ValueError",
                               fmt::format("a tape watches tensors and variables, and this is of type '{}'",
                                           type_name(watched)),
                               "convert it first: `x = tf.convert_to_tensor(x)`"));
    }
    if (is_instance(watched, "keras.Variable")) {
      throw Error("ValueError", "a tape watches tensors and variables, and this is a variable of Keras 3",
                  "a tape watches trainable weights by itself; for any other, pass its `.value`");
    }
    own_tape(args).watch(watched.tensor());
  }
  return {};
}

// Runs `after` however the body ends.
void run_then(const std::function<void()>& body, const std::function<void()>& after) {
  try {
    body();
  } catch (const Error&) {
    after();
    throw;
  }
  after();
}

Value stop_recording(const Args& args) {
  return make<ContextManager>([kept = args[0], &tape = own_tape(args)](const ContextManager::Body& body) {
    {
      const OpGuard op("stop_recording");
      tape.pause();
    }
    run_then(body, [&] { tape.resume(); });
  });
}

void add_tape_action(const Table& library, const char* path, void (autodiff::Tape::*action)()) {
  library.add(path, "self, *ignored", [action](const Args& args) {
    (own_tape(args).*action)();
    return action == &autodiff::Tape::begin ? args[0] : Value();
  });
}

}  // namespace

void GradientTape::manage(const std::function<void(const Value&)>& body) {
  tape.begin();
  run_then([&] { body(Value(this)); }, [&] { tape.end(); });
}

void add_tapes(const Table& library) {
  library.add_class("tf.UnconnectedGradients");
  library.add("tf.UnconnectedGradients", "value",
              [](const Args& args) { return make<Unconnected>(wants_zeros(args[0])); });
  library.constant("tf.UnconnectedGradients.NONE", [](const Args&) { return make<Unconnected>(false); });
  library.constant("tf.UnconnectedGradients.ZERO", [](const Args&) { return make<Unconnected>(true); });

  library.add_class("tf.GradientTape", "", "tensorflow.python.eager.backprop.GradientTape");
  library.alias("tf.autodiff.GradientTape", "tf.GradientTape");
  library.add("tf.GradientTape", "persistent=False, watch_accessed_variables=True", [](const Args& args) {
    return make<GradientTape>(autodiff::TapeOptions{args.flag(0), args.flag(1)});
  });
  library.add("tf.GradientTape.watch", "self, tensor", watch_tensors);
  library.add("tf.GradientTape.watched_variables", "self",
              [](const Args& args) { return make_tuple(values_of(own_tape(args).watched_variables())); });
  library.add("tf.GradientTape.stop_recording", "self", stop_recording);
  add_tape_action(library, "tf.GradientTape.reset", &autodiff::Tape::reset);
  add_tape_action(library, "tf.GradientTape.__enter__", &autodiff::Tape::begin);
  add_tape_action(library, "tf.GradientTape.__exit__", &autodiff::Tape::end);

  library.add("tf.GradientTape.gradient",
              "self, target, sources, output_gradients=None, unconnected_gradients='none'", tape_gradient);
  library.add("tf.GradientTape.jacobian",
              "self, target, sources, unconnected_gradients='none', parallel_iterations=None, "
              "experimental_use_pfor=True",
              tape_jacobian);
  library.add("tf.GradientTape.batch_jacobian",
              "self, target, source, unconnected_gradients='none', parallel_iterations=None, "
              "experimental_use_pfor=True",
              tape_batch_jacobian);
  library.add("tf.gradients",
              "ys, xs, grad_ys=None, name='gradients', gate_gradients=False, aggregation_method=None, "
              "stop_gradients=None, unconnected_gradients='none'",
              graph_gradients);
  library.add(
      "tf.hessians",
      "ys, xs, gate_gradients=False, aggregation_method=None, name='hessians', unconnected_gradients='none'",
      graph_hessians);
}

}  // namespace whygrad::dsl
