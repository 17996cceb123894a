// Comparing whole NumPy arrays, and the assertions of `np.testing`.
#include <cmath>

#include <fmt/core.h>

#include "importers/dsl/functions/numpy_common.hpp"
#include "importers/dsl/runtime/provocation.hpp"

namespace whygrad::dsl {
namespace {

struct Closeness {
  double relative = 0;
  double absolute = 0;
  bool nans_are_equal = true;
};

// For the first two arguments.
Tensor close_elements(const Args& args, const Closeness& closeness) {
  const Tensor a = args.tensor(0);
  const Tensor b = args.tensor(1);
  Tensor close = ops::equal(a, b);
  if (!tensor::is_floating(a.dtype())) return close;
  const Tensor within =
      ops::less_equal(ops::abs(a - b), closeness.absolute + closeness.relative * ops::abs(b));
  close = ops::logical_or(close, ops::logical_and(within, ops::is_finite(b)));
  return closeness.nans_are_equal ? ops::logical_or(close, ops::logical_and(ops::is_nan(a), ops::is_nan(b)))
                                  : close;
}

Tensor np_isclose(const Args& args) {
  return close_elements(args, {args.number("rtol"), args.number("atol"), args.flag("equal_nan")});
}

Value np_array_equal(const Args& args) {
  if (args.tensor(0).shape() != args.tensor(1).shape()) return false;
  return to_python(ops::reduce_all(close_elements(args, {.nans_are_equal = args.flag("equal_nan")})));
}

Value assert_close(const Args& args, const Closeness& closeness) {
  const Tensor actual = args.tensor(0);
  const Tensor desired = args.tensor(1);
  if (actual.shape() != desired.shape() && actual.rank() > 0 && desired.rank() > 0) {
    throw Error("AssertionError", fmt::format("shapes {} and {} differ {}", tensor::describe(actual.shape()),
                                              tensor::describe(desired.shape()), str(args["err_msg"])));
  }
  const Array close = close_elements(args, closeness).array();
  if (close.summary().zeros == 0) return {};
  const bool non_finite = holds_non_finite(actual) || holds_non_finite(desired);
  throw Error("AssertionError",
              fmt::format("{} of {} elements differ between {} and {} {}", close.summary().zeros,
                          close.size(), str(actual), str(desired), str(args["err_msg"])))
      .provoked_by(non_finite ? tensor::Provocation::non_finite : tensor::Provocation::other);
}

Value assert_to_decimals(const Args& args) {
  return assert_close(args, {.absolute = 1.5 * std::pow(10.0, -args.number("decimal"))});
}

}  // namespace

void add_numpy_comparing(const Table& library) {
  constexpr std::string_view tolerant = "a: F, b: F, rtol=1e-5, atol=1e-8, equal_nan=False";
  const Table np(library, "np");
  np.add("isclose", tolerant, np_isclose);
  np.add("allclose", tolerant, [](const Args& args) { return to_python(ops::reduce_all(np_isclose(args))); });
  np.add("array_equal", "a1: T, a2: T, equal_nan=False", np_array_equal);

  const Table testing(library, "np.testing");
  testing.add("assert_allclose", "actual: F, desired: F, rtol=1e-7, atol=0, equal_nan=True, err_msg=''",
              [](const Args& args) {
                return assert_close(args, {args.number("rtol"), args.number("atol"), args.flag("equal_nan")});
              });
  testing.add("assert_array_equal assert_equal", "actual: T, desired: T, err_msg=''",
              [](const Args& args) { return assert_close(args, {}); });
  testing.add("assert_almost_equal", "actual: F, desired: F, decimal=7, err_msg=''", assert_to_decimals);
  testing.add("assert_array_almost_equal", "actual: F, desired: F, decimal=6, err_msg=''",
              assert_to_decimals);
}

}  // namespace whygrad::dsl
