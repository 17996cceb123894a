#include <cmath>
#include <numeric>

#include <doctest/doctest.h>

#include "engine/tensor/blas.hpp"
#include "engine/tensor/elementwise.hpp"
#include "engine/tensor/movement.hpp"
#include "engine/tensor/reduce.hpp"

namespace whygrad::testing {
namespace {

using namespace tensor;
using Numbers = std::vector<double>;

Array ramp(const Shape& shape, DType dtype = DType::float32) {
  Numbers elements(element_count(shape));
  std::iota(elements.begin(), elements.end(), 0);
  return Array::from_doubles(dtype, shape, elements);
}

TEST_CASE("operands broadcast against each other") {
  CHECK(map("Sub", Binary::subtract, ramp({2, 1, 2}), ramp({2, 1})).to_doubles() ==
        Numbers{0, 1, -1, 0, 2, 3, 1, 2});
  CHECK(map("Sub", Binary::subtract, ramp({1}), ramp({3})).to_doubles() == Numbers{0, -1, -2});
  CHECK(map("Add", Binary::add, ramp({0, 1}), ramp({3})).shape() == Shape{0, 3});
}

TEST_CASE("the vectorised functions match the float64 ones") {
  Numbers points = {1e-20, -1e-4};
  for (int i = -8000; i <= 8000; i += 7) points.push_back(i / 100.0);
  const Array x = Array::from_doubles(DType::float32, {std::ssize(points)}, points);
  for (const Unary function : {Unary::exp, Unary::tanh, Unary::sigmoid}) {
    const Array exact = map("f", function, cast(x, DType::float64));
    const Summary ratios =
        map("f", Binary::divide, cast(map("f", function, x), DType::float64), exact).summary();
    CHECK(ratios.min > 1 - 4e-7);
    CHECK(ratios.max < 1 + 4e-7);
  }
}

TEST_CASE("the vectorised functions saturate and keep NaN") {
  const Array x = Array::from_doubles(DType::float32, {4}, {-HUGE_VAL, -200, 89, HUGE_VAL});
  CHECK(map("f", Unary::exp, x).to_doubles() == Numbers{0, 0, HUGE_VAL, HUGE_VAL});
  CHECK(map("f", Unary::tanh, x).to_doubles() == Numbers{-1, -1, 1, 1});
  CHECK(map("f", Unary::sigmoid, x).to_doubles() == Numbers{0, 0, 1, 1});
  for (const Unary function :
       {Unary::exp, Unary::tanh, Unary::sigmoid, Unary::relu, Unary::relu6, Unary::abs}) {
    CHECK(std::isnan(map("f", function, Array::scalar(DType::float32, NAN)).number()));
  }
}

TEST_CASE("the digamma function has its known values") {
  const auto polygamma = [](double order, double x) {
    return map("f", Binary::polygamma, Array::scalar(DType::float64, order), Array::scalar(DType::float64, x))
        .number();
  };
  CHECK(polygamma(0, 1) == doctest::Approx(-0.5772156649015329).epsilon(1e-12));
  CHECK(polygamma(1, 1) == doctest::Approx(M_PI * M_PI / 6).epsilon(1e-12));
}

TEST_CASE("a long sum loses nothing to rounding") {
  CHECK(reduce(Reduction::mean, Array::full(DType::float32, {1'000'003}, 0.1), {}).number() == 0.1F);
}

TEST_CASE("NaN wins a maximum, and an empty one is the lowest value") {
  CHECK(
      std::isnan(reduce(Reduction::max, Array::from_doubles(DType::float32, {3}, {1, NAN, 2}), {}).number()));
  CHECK(reduce(Reduction::max, ramp({0}), {}).number() == -HUGE_VAL);
  CHECK(reduce(Reduction::max, ramp({0}, DType::int32), {}).integer() == INT32_MIN);
}

TEST_CASE("products agree between BLAS and plain loops, however they are transposed") {
  for (const int flags : {0, 1, 2, 3}) {
    const bool transpose_a = flags % 2 == 1;
    const bool transpose_b = flags / 2 == 1;
    const Shape a = transpose_a ? Shape{2, 1, 8, 23} : Shape{2, 1, 23, 8};
    const Shape b = transpose_b ? Shape{3, 25, 8} : Shape{3, 8, 25};
    const Array product = matmul(ramp(a), ramp(b), transpose_a, transpose_b);
    CHECK(product.shape() == Shape{2, 3, 23, 25});
    CHECK(product.to_doubles() ==
          matmul(ramp(a, DType::int32), ramp(b, DType::int32), transpose_a, transpose_b).to_doubles());
  }
  CHECK(matmul(ramp({2, 2}), ramp({2, 2})).to_doubles() == Numbers{2, 3, 6, 11});
  CHECK(matmul(ramp({1, 0}), ramp({0, 2})).to_doubles() == Numbers{0, 0});
}

TEST_CASE("strings are moved, joined and compared like numbers") {
  const Array words = Array::from_strings({2}, {"a", "b"});
  const Array reversed = read_window(words, Window::whole({2}).narrow(0, 1, 2, -1));
  CHECK(map("Add", Binary::add, words, reversed).data<std::string>()[1] == "ba");
  CHECK(map("Less", Comparison::less, words, reversed).to_doubles() == Numbers{1, 0});
}

}  // namespace
}  // namespace whygrad::testing
