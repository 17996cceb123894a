#include <algorithm>
#include <cstdlib>

#include "engine/autodiff/printed.hpp"
#include "engine/ops/core.hpp"
#include "importers/dsl/runtime/closure.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/nest.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/provocation.hpp"
#include "importers/dsl/runtime/sequences.hpp"
#include "importers/dsl/tensorflow/graphs/graphs.hpp"
#include "importers/dsl/tensorflow/tensorflow.hpp"
#include "importers/dsl/tensors/printing.hpp"

namespace whygrad::dsl {
namespace {

// Six digits, or all that the dtype has if six do not read back as the same number.
std::string summarized_element(const Array& array, std::int64_t index) {
  if (array.dtype() == DType::string)
    return array.rank() == 0 ? *array.data<std::string>() : '"' + array.data<std::string>()[index] + '"';
  if (!tensor::is_floating(array.dtype())) return std::to_string(array.integer(index));
  const double real = array.number(index);
  const bool wide = array.dtype() == DType::float64;
  const std::string brief = fmt::format("{:.{}g}", real, wide ? 15 : 6);
  const double read_back =
      Array::scalar(wide ? DType::float64 : DType::float32, std::strtod(brief.c_str(), nullptr)).number();
  return read_back == real ? brief : fmt::format("{:.{}g}", real, wide ? 17 : 9);
}

// `tf.print` has its own format, with `edge` elements at each end of an axis.
std::string summarized(const Array& array, std::int64_t edge, std::int64_t axis = 0,
                       std::int64_t offset = 0) {
  const DepthGuard depth;
  if (axis == array.rank()) return summarized_element(array, offset);
  const std::int64_t extent = array.shape()[axis];
  const std::string between = axis + 1 == array.rank()
                                  ? " "
                                  : std::string(array.rank() - axis - 1, '\n') + std::string(axis + 1, ' ');
  std::string text = "[";
  for (std::int64_t position = 0; position < extent; ++position) {
    if (position > 0) text += between;
    const bool gap = edge > 0 && position == edge && extent - edge > edge;
    text += gap ? "..." : summarized(array, edge, axis + 1, offset * extent + position);
    if (gap) position = extent - edge - 1;
  }
  return text + "]";
}

// Stands for a tensor inside a list or a dict while that is printed.
class Verbatim final : public Object {
 public:
  explicit Verbatim(std::string text) : text_(std::move(text)) {}
  std::string_view class_path() const override { return "object"; }
  std::string repr() const override { return text_; }

 private:
  std::string text_;
};

Value print_tensors(const Args& args) {
  const std::int64_t edge = args.has("summarize") ? args.integer("summarize") : 3;
  const auto shown = [&](const Value& leaf) {
    if (!leaf.is_framework_tensor()) return leaf;
    autodiff::note_printed(leaf.tensor());
    return Value(make<Verbatim>(summarized(leaf.tensor().array(), edge)));
  };
  const Values& inputs = args[0].items();
  for (const Value& input : inputs) {
    if (&input != inputs.data()) Execution::current().print(args.text("sep"));
    Execution::current().print(input.is(Kind::array) ? repr(input) : str(nest::map(input, shown)));
  }
  Execution::current().print(args.text("end"));
  return {};
}

void require_all(const Args& args, const Tensor& holds, std::string_view condition, const Tensors& operands) {
  if (holds.array().summary().zeros == 0 || in_dry_run()) return;
  std::string message = args.has("message") ? args.text("message") + ": " : "";
  message +=
      fmt::format("Condition {} did not hold: x = {}", condition, clipped(array_str(operands[0].array())));
  if (operands.size() > 1) message += ", y = " + clipped(array_str(operands[1].array()));
  const bool non_finite = std::any_of(operands.begin(), operands.end(), holds_non_finite);
  throw tensor::invalid_argument(message).provoked_by(non_finite ? tensor::Provocation::non_finite
                                                                 : tensor::Provocation::other);
}

using Comparison = Tensor (*)(const Tensor&, const Tensor&);

void add_assertion(const Table& library, const char* paths, const char* condition, Comparison compare) {
  library.add(paths, "x: T, y: T, message=None, summarize=None", [=](const Args& args) {
    require_all(args, compare(args.tensor(0), args.tensor(1)), condition, {args.tensor(0), args.tensor(1)});
    return Value();
  });
}

void add_sign_assertion(const Table& library, const char* path, const char* condition, Comparison compare) {
  library.add(path, "x: T, message=None, summarize=None", [=](const Args& args) {
    require_all(args, compare(args.tensor(0), ops::scalar_like(args.tensor(0), 0)), condition,
                {args.tensor(0)});
    return Value();
  });
}

Value assert_near(const Args& args) {
  const Tensor x = args.tensor(0);
  const Tensor y = args.tensor(1);
  tensor::require_floating("assert_near", x.array());
  const auto tolerance = [&](const char* name) {
    return args.has(name) ? args.number(name) : 10 * tensor::epsilon(x.dtype());
  };
  const Tensor allowed = ops::abs(y) * tolerance("rtol") + tolerance("atol");
  require_all(args, ops::less(ops::abs(x - y), allowed), "x ~= y", {x, y});
  return {};
}

Value assert_true(const Args& args) {
  if (!args.flag(0) && !in_dry_run())
    throw error("InvalidArgumentError", "assertion failed: {}", clipped(str(args[1])));
  return {};
}

Value assert_rank(const Args& args) {
  const std::int64_t rank = args.tensor(0).rank();
  if (rank != args.integer(1))
    throw error("ValueError", "the tensor must have rank {}, and has rank {}", args.integer(1), rank);
  return {};
}

Value assert_type(const Args& args) {
  const DType dtype = args.tensor(0).dtype();
  if (dtype == args.dtype(1)) return {};
  throw error("TypeError", "the tensor must be of type {}, and is {}", tensor::dtype_name(args.dtype(1)),
              tensor::dtype_name(dtype));
}

// An extent is a number, None, or a name that stands for the same number throughout.
Value assert_shapes(const Args& args) {
  const Value named = make_dict();
  for (const Value& pair : collect(args[0])) {
    const Shape shape = to_tensor(item(pair, 0)).shape();
    const Values wanted = collect(item(pair, 1));
    if (std::any_of(wanted.begin(), wanted.end(),
                    [](const Value& extent) { return extent.is(Kind::ellipsis); })) {
      throw unsupported("`...` in `tf.debugging.assert_shapes`");
    }
    const auto fits = [&](std::int64_t extent, const Value& expected) {
      if (expected.is_text() && !contains(named, expected)) set_item(named, expected, extent);
      return expected.is_none() ||
             to_integer(expected.is_text() ? item(named, expected) : expected) == extent;
    };
    if (std::equal(shape.begin(), shape.end(), wanted.begin(), wanted.end(), fits)) continue;
    throw error("ValueError", "a tensor of shape {} should have shape {}", tensor::describe(shape),
                clipped(str(item(pair, 1))));
  }
  return {};
}

}  // namespace

void add_debugging(const Table& library) {
  library.add("tf.print", "*inputs, sep=' ', end='\n', summarize=None, output_stream=None", print_tensors);
  library.add("tf.debugging.check_numerics", "tensor, message, name=None", ops::check_numerics);
  library.add("tf.debugging.assert_all_finite", "x, message, name=None", ops::check_numerics);
  library.add("tf.debugging.Assert tf.Assert", "condition, data, summarize=None", assert_true);
  library.add("tf.debugging.assert_near", "x: T, y: T, rtol=None, atol=None, message=None, summarize=None",
              assert_near);
  library.add("tf.debugging.assert_rank tf.assert_rank", "x, rank, message=None", assert_rank);
  library.add("tf.debugging.assert_type", "tensor, tf_type, message=None", assert_type);
  library.add("tf.debugging.assert_shapes", "shapes, data=None, summarize=None, message=None", assert_shapes);
  add_assertion(library, "tf.debugging.assert_equal tf.assert_equal", "x == y", ops::equal);
  add_assertion(library, "tf.debugging.assert_none_equal", "x != y", ops::not_equal);
  add_assertion(library, "tf.debugging.assert_less tf.assert_less", "x < y", ops::less);
  add_assertion(library, "tf.debugging.assert_less_equal", "x <= y", ops::less_equal);
  add_assertion(library, "tf.debugging.assert_greater tf.assert_greater", "x > y", ops::greater);
  add_assertion(library, "tf.debugging.assert_greater_equal", "x >= y", ops::greater_equal);
  add_sign_assertion(library, "tf.debugging.assert_positive", "x > 0", ops::greater);
  add_sign_assertion(library, "tf.debugging.assert_negative", "x < 0", ops::less);
  add_sign_assertion(library, "tf.debugging.assert_non_negative", "x >= 0", ops::greater_equal);
  add_sign_assertion(library, "tf.debugging.assert_non_positive", "x <= 0", ops::less_equal);
}

}  // namespace whygrad::dsl
