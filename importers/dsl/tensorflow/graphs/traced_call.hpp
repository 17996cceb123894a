#pragma once

#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/tensorflow/graphs/tracer.hpp"

namespace whygrad::dsl {

// A call of the Library while a graph is traced. Its handler gives the result, or unset for the default.
struct TracedCall {
  Tracer& tracer;
  const GraphBuilder::NativeCall& native;
  const Args& args;

  Value as_python() const { return native.work(args.values()); }
  Value as_step(Tracer::Nature nature) const { return tracer.add_step(args.values(), native.work, nature); }
};

inline Value call_library(std::string_view path, Values arguments) {
  return call(library_value(path), std::move(arguments));
}

}  // namespace whygrad::dsl
