#include "engine/analysis/ops/op_table.hpp"

#include <doctest/doctest.h>

#include "engine/analysis/ops/counterparts.hpp"
#include "engine/ops/catalog.hpp"

namespace whygrad::test {
using namespace analysis;
using trace::Dialect;

TEST_CASE("every op of the engine has a row in the op table") {
  for (const autodiff::Registry::Entry& entry : ops::standard_registry().entries()) {
    CAPTURE(entry.op);
    CHECK(op_info(Dialect::tensorflow, entry.op).known());
  }
}

TEST_CASE("an op has a set of properties, a range and a singular operand") {
  const OpInfo& relu6 = op_info(Dialect::tensorflow, "Relu6");
  CHECK((relu6.has(Property::rectifies) && relu6.has(Property::flat_somewhere)));
  CHECK((relu6.bounded() && relu6.low == 0 && relu6.high == 6));
  CHECK_FALSE(op_info(Dialect::tensorflow, "LogSoftmax").bounded());
  CHECK(op_info(Dialect::tensorflow, "LogSoftmax").low < -1e300);

  const OpInfo& quotient = op_info(Dialect::pytorch, "div");
  CHECK((quotient.linear_in(0) && !quotient.linear_in(1)));
  CHECK(quotient.singular_operand == 1);
  CHECK(op_info(Dialect::pytorch, "__rdiv__").singular_operand == 0);
}

TEST_CASE("a name is looked up for its framework and its number of inputs") {
  CHECK(op_info(Dialect::tensorflow, "Select").is(Operation::where));
  CHECK(op_info(Dialect::pytorch, "select").is(Operation::slice));
  CHECK(op_info(Dialect::pytorch, "max", 1).is(Operation::extreme));
  CHECK(op_info(Dialect::pytorch, "max", 2).is(Operation::maximum));
  for (const char* name : {"add", "add_", "__radd__", "aten::add"})
    CHECK(op_info(Dialect::pytorch, name).is(Operation::add));
  CHECK_FALSE(op_info(Dialect::pytorch, "my_kernel").known());
}

TEST_CASE("functions of the host have rows and counterparts") {
  CHECK(host_call_info("np.linalg.norm").is(Operation::norm));
  CHECK(host_call_info("loss.item").is(Operation::convert));
  CHECK(counterpart_of(Dialect::tensorflow, "np.mean") == "tf.reduce_mean");
  CHECK(counterpart_of(Dialect::pytorch, "math.sqrt") == "torch.sqrt");
  CHECK(counterpart_of(Dialect::pytorch, "np.linalg.inv") == "torch.linalg.inv");
  CHECK(counterpart_of(Dialect::pytorch, "statistics.mean").empty());
}

}  // namespace whygrad::test
