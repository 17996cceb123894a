#include "engine/trace/trace.hpp"

#include <doctest/doctest.h>

#include "engine/trace/text.hpp"

namespace whygrad::trace {

TEST_CASE("equal strings, frames and tape sets share an id") {
  Trace trace;
  CHECK(trace.intern("") == Symbol::empty);
  CHECK(trace.intern("loss") == trace.intern(std::string("loss")));
  const Frame frame{.location = {trace.intern("m.py"), {.line = 3}}};
  const FrameId id = trace.intern(frame);
  CHECK(trace.intern(frame) == id);
  CHECK(trace.intern(Frame{.location = frame.location, .caller = id}) != id);
  CHECK(trace.intern(std::vector{TapeId{2}, TapeId{1}}) == trace.intern(std::vector{TapeId{1}, TapeId{2}}));
}

TEST_CASE("a node and its outputs know each other") {
  Trace trace;
  trace.add_node({}, {Value{}});
  const NodeId split = trace.add_node({.inputs = {{ValueId{0}}}}, {Value{}, Value{}});
  CHECK(trace.nodes[split].outputs.size() == 2);
  CHECK(trace.values[trace.nodes[split].outputs[1]].producer == split);
}

TEST_CASE("columns count code points") {
  Trace trace;
  const Symbol file = trace.intern("m.py");
  trace.files.push_back({file, split_lines("θ = 1\r\ny = θ * θ\n")});
  CHECK(std::string(trace.source_text({file, {2, 5, 2, 10}})) == "θ * θ");
  CHECK(trace.source_text({file, {9, 1, 9, 2}}).empty());
}

TEST_CASE("a suggestion is made only for a near miss") {
  const std::vector<std::string> names{"reduce_mean", "reduce_max", "relu"};
  CHECK(closest_spelling("reduce_maen", names) == "reduce_mean");
  CHECK(closest_spelling("Relu", names) == "relu");
  CHECK_FALSE(closest_spelling("softmax", names).has_value());
}

TEST_CASE("shapes and numbers read as in Python") {
  CHECK(shape_text({}) == "()");
  CHECK(shape_text({3}) == "(3,)");
  CHECK(shape_text({-1, 3}) == "(None, 3)");
  CHECK(number_text(6) == "6.0");
  CHECK(number_text(140.3) == "140.3");
  CHECK(number_text(-0.0) == "0.0");
  CHECK(number_text(3.21e-9) == "3.21e-09");
}

}  // namespace whygrad::trace
