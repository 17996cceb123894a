#include "importers/dsl/tensorflow/graphs/closure.hpp"

#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/tensorflow/graphs/leaves.hpp"
#include "importers/dsl/tensorflow/graphs/types.hpp"

namespace whygrad::dsl {

Value GraphClosure::attribute(const std::string& name) {
  return name == "__name__" ? find_attribute(traces->function, name) : Value::unset();
}

const Signature* GraphClosure::call_signature() { return signature_of(traces->function); }

Value GraphClosure::call(Arguments arguments) {
  const Value packed = packed_arguments(arguments);
  return traces->find(packed, type_of_value(packed), frame)->run(packed, frame);
}

Value graph_closure(const Value& function, bool autograph) {
  const CompileOptions options{.autograph = autograph, .reduce_retracing = true};
  return make<GraphClosure>(std::make_shared<Traces>(function, options, GraphLabel::Kind::closure), nullptr);
}

TypedFunction trace_for_types(const Value& function, const Values& types) {
  if (!is_callable(function)) throw error("TypeError", "'{}' object is not callable", type_name(function));
  const auto* closure = function.as<GraphClosure>();
  const std::shared_ptr<Traces> traces =
      closure != nullptr ? closure->traces
                         : std::make_shared<Traces>(function, CompileOptions{}, GraphLabel::Kind::function);
  const std::shared_ptr<Frame> frame = closure != nullptr ? closure->frame : nullptr;
  const Value packed = packed_arguments({types});
  const std::shared_ptr<const Concrete> concrete =
      traces->find(packed, packed, frame, /*describe_result=*/true);
  return {[concrete, frame](Values arguments) {
            return concrete->run(packed_arguments({std::move(arguments)}), frame);
          },
          concrete->result_types};
}

}  // namespace whygrad::dsl
