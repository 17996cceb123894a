// What `tf.function` gives, and what its `get_concrete_function` does.

#include <algorithm>
#include <map>

#include "engine/autodiff/tape.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/closure.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/nest.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/table.hpp"
#include "importers/dsl/runtime/unknown.hpp"
#include "importers/dsl/tensorflow/graphs/arguments.hpp"
#include "importers/dsl/tensorflow/graphs/leaves.hpp"
#include "importers/dsl/tensorflow/graphs/tracer.hpp"
#include "importers/dsl/tensorflow/graphs/traces.hpp"
#include "importers/dsl/tensorflow/tensorflow.hpp"

namespace whygrad::dsl {
namespace {

Value& eager_switch() { return Execution::current().slots["tf.config.run_functions_eagerly"]; }

// Inside another trace, the call is one of its steps.
Value invoke(const std::shared_ptr<const Concrete>& concrete, const Value& arguments) {
  Tracer* tracer = active_tracer();
  if (tracer == nullptr) {
    if (current_stage() == nullptr) concrete->frozen->report_changes();
    return concrete->run(arguments, current_frame());
  }
  tracer->frozen->include(concrete->frozen);
  tracer->asks_gradients = tracer->asks_gradients || concrete->asks_gradients;
  return tracer->add_step(
      {arguments}, [concrete](const Values& known) { return concrete->run(known[0], current_frame()); },
      Tracer::Nature::composite);
}

Value called_back(Object& function, const Arguments& arguments) {
  Stage* stage = Execution::current().stage;
  return stage != nullptr ? stage->call_back(Value(&function), arguments) : Value::unset();
}

// TensorFlow's own account of a graph, which a program can only print.
Value description_of_graph(std::string source) {
  return make<Unknown>(std::move(source), Unknown::Nature::quantity);
}

class ConcreteFunction final : public Object {
 public:
  ConcreteFunction(std::shared_ptr<const Concrete> concrete, Value function)
      : concrete_(std::move(concrete)), function_(std::move(function)) {}

  std::string_view class_path() const override { return "tf.types.experimental.ConcreteFunction"; }
  std::string str() const override { return dsl::str(description_of_graph("a concrete function")); }
  Value attribute(const std::string& name) override {
    const bool describes =
        name == "function_type" || name == "structured_input_signature" || name == "structured_outputs";
    return describes ? description_of_graph(name) : Value::unset();
  }
  bool callable() const override { return true; }
  Value call(Arguments arguments) override {
    if (Value result = called_back(*this, arguments); result.is_set()) return result;
    return invoke(concrete_, arguments_of_concrete(function_, concrete_->types, std::move(arguments)));
  }

 private:
  std::shared_ptr<const Concrete> concrete_;
  Value function_;
};

class CompiledFunction final : public Object {
 public:
  CompiledFunction(Value function, CompileOptions options)
      : traces(std::move(function), std::move(options), GraphLabel::Kind::function) {}

  std::string_view class_path() const override { return "tf.types.experimental.PolymorphicFunction"; }
  Value attribute(const std::string& name) override {
    const DepthGuard depth;
    if (name == "python_function" || name == "__wrapped__") return traces.function;
    if (name == "input_signature") return traces.options.input_signature;
    const bool is_copied =
        name == "__name__" || name == "__qualname__" || name == "__doc__" || name == "__module__";
    return is_copied ? find_attribute(traces.function, name) : Value::unset();
  }
  void set_attribute(const std::string& name, const Value& value) override {
    store_attribute(*this, name, value);
  }
  const Signature* call_signature() override { return signature_of(traces.function); }
  bool callable() const override { return true; }

  // Each instance has traces of its own, and so may make its own variables.
  Value bound_to(const Value& instance, const Value&) override {
    if (!instance.is_set()) return Value(this);
    Value& method = methods_[instance.object()];
    if (method.is_none())
      method = make<CompiledFunction>(make<Method>(traces.function, instance), traces.options);
    return method;
  }

  Value call(Arguments arguments) override {
    if (truth(eager_switch())) return dsl::call(traces.function, std::move(arguments));
    if (Value result = called_back(*this, arguments); result.is_set()) return result;
    const TypedArguments typed = typed_arguments(traces.function, traces.options, std::move(arguments));
    return invoke(traces.find(typed.values, typed.types, current_frame()), typed.values);
  }

  Value concrete_function(Arguments arguments) {
    const Value& described = traces.options.input_signature;
    if (arguments.positional.empty() && arguments.keywords.empty() && !described.is_none())
      arguments.positional = described.items();
    const TypedArguments typed = typed_arguments(traces.function, traces.options, std::move(arguments));
    return make<ConcreteFunction>(traces.find(typed.values, typed.types, current_frame()), traces.function);
  }

  Traces traces;

 private:
  std::map<const Object*, Value> methods_;
};

Value decorate_compiled(const Args& args) {
  const Value& described = args["input_signature"];
  if (!described.is_none() && !described.is_sequence())
    throw args.wrong_type("input_signature", "a list or a tuple");
  const CompileOptions options{
      .input_signature = snapshot(described),
      .autograph = args.flag("autograph"),
      .reduce_retracing = args.flag("reduce_retracing") || args.flag("experimental_relax_shapes")};
  if (args.has(0)) return compile_function(args[0], options);
  return function_of_one("tf.function", "func",
                         [options](const Value& function) { return compile_function(function, options); });
}

Value without_conversion(const Args& args) {
  if (!args.has(0)) return library_value("tf.autograph.experimental.do_not_convert");
  return make<Wrapper>(args[0], [function = args[0]](Arguments arguments) {
    GraphBuilder* graph = graph_builder();
    if (graph == nullptr) return call(function, std::move(arguments));
    const autodiff::Guard<bool> unconverted(graph->autograph, false);
    const autodiff::Guard<bool> disabled(graph->autograph_enabled, false);
    return call(function, std::move(arguments));
  });
}

}  // namespace

Value compile_function(const Value& callable, CompileOptions options) {
  if (!is_callable(callable))
    throw error("TypeError", "`tf.function` needs a function, not {}", type_name(callable));
  return make<CompiledFunction>(callable, std::move(options));
}

bool in_graph() { return current_stage() != nullptr; }

bool in_dry_run() { return autodiff::DryRun::in_step() != nullptr; }

Value call_as_step(Arguments arguments, std::function<Value(Arguments)> work, bool takes_any_rank) {
  Tracer* tracer = active_tracer();
  if (tracer == nullptr) return work(std::move(arguments));
  const Value packed = packed_arguments(arguments);
  if (!takes_any_rank) tracer->require_known_ranks(packed);
  return tracer->add_step({packed}, [work = std::move(work)](const Values& known) {
    const OpGuard op("");
    return work(unpacked_arguments(known[0]));
  });
}

std::function<Value(Arguments)> as_program_function(const Value& wrapped,
                                                    std::function<Value(Arguments)> body) {
  return [function = make<Wrapper>(wrapped, std::move(body))](Arguments arguments) {
    Value result = called_back(*function.object(), arguments);
    return result.is_set() ? result : function.object()->call(std::move(arguments));
  };
}

Value frozen_setting(const Value& owner, const std::string& attribute, Value now) {
  GraphStage* stage = current_stage();
  if (stage == nullptr || stage->frozen == nullptr) return now;
  if (stage->tracer != nullptr && stage->tracer->frozen == stage->frozen) {
    stage->frozen->note_setting(owner, attribute, now);
    return now;
  }
  Value traced = stage->frozen->setting(owner, attribute);
  return traced.is_set() ? traced : now;
}

void add_compiled_functions(const Table& library) {
  const std::string home = "tensorflow.python.eager.polymorphic_function.";
  library.add_class("tf.types.experimental.PolymorphicFunction", "", home + "polymorphic_function.Function");
  library.add_class("tf.types.experimental.ConcreteFunction", "",
                    home + "concrete_function.ConcreteFunction");
  library.add_class("types.SymbolicTensor", "tf.Tensor", "tensorflow.python.framework.ops.SymbolicTensor");
  library.add("tf.function",
              "func=None, input_signature=None, autograph=True, jit_compile=None, reduce_retracing=False, "
              "experimental_relax_shapes=None, experimental_compile=None",
              decorate_compiled);

  const Table compiled(library, "tf.types.experimental.PolymorphicFunction");
  compiled.add("get_concrete_function", "self, /, *args, **kwargs", [](const Args& args) {
    return args.self<CompiledFunction>().concrete_function(
        unpacked_arguments(make_tuple({args[1], args[2]})));
  });
  compiled.add("experimental_get_tracing_count", "self",
               [](const Args& args) { return args.self<CompiledFunction>().traces.count(); });

  compiled.add("pretty_printed_concrete_signatures", "self, verbose=True",
               [](const Args&) { return description_of_graph("pretty_printed_concrete_signatures"); });
  library.add("tf.autograph.to_code", "entity, recursive=True, experimental_optional_features=None",
              [](const Args&) { return description_of_graph("tf.autograph.to_code"); });
  library.add("tf.autograph.experimental.do_not_convert", "func=None", without_conversion);
  // AutoGraph reads it before the loop begins.
  library.add("tf.autograph.experimental.set_loop_options",
              "parallel_iterations=None, swap_memory=None, maximum_iterations=None, shape_invariants=None",
              [](const Args&) { return Value(); });
  library.add("tf.executing_eagerly", "", [](const Args&) { return !in_graph(); });
  library.add("tf.inside_function", "", [](const Args&) { return in_graph(); });
  library.add("tf.config.run_functions_eagerly tf.config.experimental_run_functions_eagerly", "run_eagerly",
              [](const Args& args) {
                Execution::current().context.before_side_effect("changes a setting");
                eager_switch() = args.flag(0);
                return Value();
              });
  library.add("tf.config.functions_run_eagerly", "", [](const Args&) { return truth(eager_switch()); });
  library.add("tf.init_scope", "", [](const Args&) {
    return make<ContextManager>([](const ContextManager::Body& body) {
      if (active_tracer() == nullptr) return autodiff::with_tapes_paused("tf.init_scope", body);
      active_tracer()->refuse_in_generator("tf.init_scope");
      const autodiff::Guard<Stage*> eager(Execution::current().stage, nullptr);
      autodiff::DryRun::suspended(body);
    });
  });
}

}  // namespace whygrad::dsl
