#pragma once

#include <memory>

#include "importers/dsl/tensorflow/graphs/traces.hpp"

namespace whygrad::dsl {

// A function of the program that a step is handed, and may call long after it has ended: the halves of a
// custom gradient, the function of a `Dataset.map`. It is traced when it is first called, and sees the
// symbols that it closes over as they were in the run that handed it on.
class GraphClosure final : public Object {
 public:
  GraphClosure(std::shared_ptr<Traces> traces, std::shared_ptr<Frame> frame)
      : traces(std::move(traces)), frame(std::move(frame)) {}

  // A pattern holds it unbound.
  bool is_bound() const { return frame != nullptr; }
  Value bound_in(std::shared_ptr<Frame> run) const { return make<GraphClosure>(traces, std::move(run)); }

  std::string_view class_path() const override { return "types.function"; }
  Value attribute(const std::string& name) override;
  const Signature* call_signature() override;
  bool callable() const override { return true; }
  Value call(Arguments arguments) override;

  const std::shared_ptr<Traces> traces;
  const std::shared_ptr<Frame> frame;
};

// `function`, which may be a closure, traced for arguments of the given types.
struct TypedFunction {
  std::function<Value(Values arguments)> call;
  Value result_types;
};
TypedFunction trace_for_types(const Value& function, const Values& types);

}  // namespace whygrad::dsl
