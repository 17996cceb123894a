#include "importers/dsl/tensorflow/graphs/examples.hpp"

#include <algorithm>

#include "engine/autodiff/op.hpp"
#include "engine/ops/core.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/exception.hpp"
#include "importers/dsl/tensorflow/graphs/leaves.hpp"
#include "importers/dsl/tensorflow/graphs/tracer.hpp"

namespace whygrad::dsl {
namespace {

enum class Filling : std::uint8_t { zeros, ones, identity };

bool may_depend_on_contents(const Error& error) {
  return dynamic_cast<const tensor::Refusal*>(&error) == nullptr &&
         error.provocation != tensor::Provocation::query &&
         error.provocation != tensor::Provocation::none_value &&
         (error.type == "InvalidArgumentError" || error.type == "OutOfRangeError" ||
          error.type == "ValueError");
}

Array filled(const Tensor& x, Filling filling) {
  Shape shape = x.shape();
  std::replace(shape.begin(), shape.end(), std::int64_t{0}, std::int64_t{1});
  if (filling != Filling::identity || shape.size() < 2)
    return Array::full(x.dtype(), shape, filling == Filling::zeros ? 0 : 1);
  const std::int64_t columns = shape.back();
  const std::int64_t rows = shape[shape.size() - 2];
  std::vector<double> elements(tensor::element_count(shape));
  for (std::int64_t index = 0; index < std::ssize(elements); ++index)
    elements[index] = index / columns % rows == index % columns ? 1 : 0;
  return Array::from_doubles(x.dtype(), shape, elements);
}

Value in_place_of(const Tensor& x, Array contents) {
  return autodiff::record(
      "Identity", {x}, std::move(contents),
      [](const autodiff::Backward& pass) -> Tensors { return {ops::zeros_like(pass.input())}; });
}

bool mentions(const Error& error, std::initializer_list<std::string_view> words) {
  const std::string_view message = error.what();
  return std::any_of(words.begin(), words.end(),
                     [&](std::string_view word) { return message.find(word) != std::string_view::npos; });
}

// Only a slice's indices are checked while tracing.
bool is_about_an_index(const Error& error) {
  return mentions(error, {"`: index ", "`: id ", "label ", "TensorArray"}) &&
         !mentions(error, {"StridedSlice"});
}

// The operands with which a step may succeed, in the order in which they are tried.
std::vector<Values> other_operands(const Tracer& tracer, const Values& operands, const Error& error) {
  const auto varies = [&](const Value& leaf) {
    return leaf.is_framework_tensor() && leaf.tensor().dtype() != DType::string &&
           (leaf.is(Kind::variable) ? tensor::is_integer(leaf.tensor().dtype())
                                    : !tracer.shapes->is_constant(leaf.tensor()));
  };
  std::vector<Values> others;
  for (const Filling filling : {Filling::zeros, Filling::ones, Filling::identity}) {
    if (!any_leaf(Value(operands), varies)) break;
    const auto refill = [&](const Value& leaf) {
      return varies(leaf) ? in_place_of(leaf.tensor(), filled(leaf.tensor(), filling)) : leaf;
    };
    others.push_back(map_leaves(Value(operands), refill).items());
  }
  // A lookup takes its indices second, and even constant ones fail only when it runs.
  if (is_about_an_index(error) && operands.size() > 1) {
    others.push_back(operands);
    others.back()[1] = map_leaves(operands[1], [](const Value& leaf) {
      return leaf.is(Kind::tensor) ? refilled(leaf.tensor(), leaf.tensor().shape())
             : leaf.is_integer()   ? 0
                                   : leaf;
    });
  }
  return others;
}

}  // namespace

Value refilled(const Tensor& x, const Shape& shape) { return in_place_of(x, Array::zeros(x.dtype(), shape)); }

Value run_on_examples(Tracer& tracer, const Step& step, const Values& operands) {
  try {
    return step.work(operands);
  } catch (const Error& error) {
    if (!step.callbacks.empty() || !may_depend_on_contents(error)) throw;
    for (const Values& others : other_operands(tracer, operands, error)) {
      Value result;
      if (attempt([&] { result = step.work(others); })) continue;
      tracer.faithful = false;
      return result;
    }
    throw;
  }
}

void rethrow_as_traced(const Tracer& tracer, const Error& error, const Values& operands, bool is_one_op) {
  if (!may_depend_on_contents(error)) throw;
  const bool from_kernel = error.type == "InvalidArgumentError";
  if (from_kernel && is_one_op && mentions(error, {"one dtype", "floating-point", "a numeric", "a boolean"}))
    throw Error("TypeError", error.what(), error.help);
  const bool shapes_known = !any_leaf(Value(operands), [&](const Value& leaf) {
    return leaf.is_framework_tensor() && tracer.shapes->affects_shapes(leaf.tensor());
  });
  const bool about_contents = error.provocation != tensor::Provocation::other || is_about_an_index(error) ||
                              mentions(error, {"division by zero"});
  if (shapes_known && is_one_op && !about_contents) {
    if (from_kernel) throw Error("ValueError", error.what(), error.help);
    throw;
  }
  if (tracer.faithful || (shapes_known && !from_kernel)) throw;
  throw unsupported(fmt::format("this in a compiled function, where it must be traced on made-up values ({})",
                                error.what()));
}

}  // namespace whygrad::dsl
