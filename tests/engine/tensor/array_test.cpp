#include "engine/tensor/array.hpp"

#include <cmath>

#include <doctest/doctest.h>

#include "engine/tensor/memory.hpp"
#include "tests/support/thrown.hpp"

namespace whygrad::testing {
namespace {

using namespace tensor;
using Numbers = std::vector<double>;

Numbers stored_as(DType dtype, const Numbers& elements) {
  return Array::from_doubles(dtype, {std::ssize(elements)}, elements).to_doubles();
}

TEST_CASE("half precision rounds to even, overflows and underflows") {
  CHECK(stored_as(DType::float16, {2049, 2051, 65519, 65520, 0x1p-25, 0x1.8p-25}) ==
        Numbers{2048, 2052, 65504, HUGE_VAL, 0, 0x1p-24});
  CHECK(stored_as(DType::bfloat16, {257, 259, 0x1p100}) == Numbers{256, 260, 0x1p100});
}

TEST_CASE("casts to integers truncate and wrap") {
  CHECK(stored_as(DType::int32, {-1.7, 1.7, NAN, 3e10}) == Numbers{-1, 1, INT32_MIN, INT32_MIN});
  CHECK(stored_as(DType::uint8, {300, -1.7}) == Numbers{44, 255});
  CHECK(stored_as(DType::boolean, {0, 0.1}) == Numbers{0, 1});
  CHECK(Array::from_integers(DType::int64, {}, {INT64_MAX}).integer() == INT64_MAX);
}

TEST_CASE("a summary covers the finite elements") {
  for (const DType dtype : {DType::float32, DType::float64}) {
    Numbers elements = {3, 0, -4, 0, 0, 0, 0, 0, 0, 12};
    const Summary finite = Array::from_doubles(dtype, {10}, elements).summary();
    elements.insert(elements.begin(), {NAN, HUGE_VAL, -HUGE_VAL});
    const Summary spoilt = Array::from_doubles(dtype, {13}, elements).summary();
    for (const Summary& summary : {finite, spoilt}) {
      CHECK(summary.zeros == 7);
      CHECK(summary.min == -4);
      CHECK(summary.max == 12);
      CHECK(summary.mean == doctest::Approx(1.1));
      CHECK(summary.norm == doctest::Approx(13));
    }
    CHECK(spoilt.nans == 1);
    CHECK(spoilt.infinities == 2);
  }
}

TEST_CASE("a norm survives squares that would overflow or underflow") {
  CHECK(Array::full(DType::float32, {16}, 0x1p120).summary().norm == 0x1p122);
  CHECK(Array::full(DType::float64, {16}, 0x1p-900).summary().norm == 0x1p-898);
}

TEST_CASE("memory counts while an array or a view of it lives") {
  const MemoryBudget budget(1000);
  Array view = Array::zeros(DType::float32, {200}).reshaped({2, 100}).reshaped({100, 2});
  CHECK_NOTHROW(Array::zeros(DType::float32, {40}));
  CHECK_THROWS_AS(Array::zeros(DType::float32, {100}), Refusal);
  view = {};
  CHECK_NOTHROW(Array::zeros(DType::float32, {240}));
}

TEST_CASE("impossible shapes are refused before anything is allocated") {
  CHECK_THROWS_AS(Array::zeros(DType::float32, {INT64_MAX, 2}), Refusal);
  CHECK_THROWS_AS(Array::zeros(DType::float64, {INT64_MAX / 2}), Refusal);
  CHECK(thrown_by([] {
          Array::zeros(DType::float32, {2, -1});
        }) == "InvalidArgumentError: shape (2, -1) has a negative extent");
}

}  // namespace
}  // namespace whygrad::testing
