#include "engine/tensor/assignment.hpp"

#include <numeric>
#include <random>
#include <vector>

#include <doctest/doctest.h>

#include "engine/tensor/elementwise.hpp"
#include "engine/tensor/memory.hpp"
#include "engine/tensor/work.hpp"

namespace whygrad::testing {
namespace {

using namespace tensor;

void check_same_summary(const Summary& kept, const Summary& fresh) {
  CHECK(kept.zeros == fresh.zeros);
  CHECK(kept.nans == fresh.nans);
  CHECK(kept.min == fresh.min);
  CHECK(kept.max == fresh.max);
  CHECK(kept.mean == doctest::Approx(fresh.mean));
  CHECK(kept.norm == doctest::Approx(fresh.norm));
}

TEST_CASE("assignment keeps the summary true, and leaves other holders of the array alone") {
  std::mt19937 bits(1);
  const std::vector<double> choices{0, 0, 1, 1, -2, 5, 1e20, NAN};
  Array x = Array::full(DType::float64, {40, 3}, 1);
  const Array before = x.reshaped({120});
  for (int round = 0; round < 400; ++round) {
    const std::int64_t row = bits() % 40;
    const double value = choices[bits() % (round < 380 ? 6 : choices.size())];
    if (round % 2 == 0) {
      assign_window(x, Window::whole(x.shape()).narrow(0, row, 1), Array::full(x.dtype(), {3}, value));
    } else {
      assign_blocks(x, {Array::from_integers(DType::int64, {2}, {row, row}), 3},
                    Array::from_doubles(x.dtype(), {2, 3}, {9, 9, 9, value, 0, value}));
    }
    check_same_summary(x.summary(), x.clone().summary());
  }
  CHECK(before.to_doubles() == std::vector<double>(120, 1));
}

TEST_CASE("filling an array row by row takes linear work") {
  const WorkBudget budget(static_cast<std::int64_t>(work_per_element) * 2000 * 100 * 10);
  Array x = Array::full(DType::float32, {2000, 100}, -1);
  for (std::int64_t row = 0; row < 2000; ++row) {
    x.summary();
    assign_window(x, Window::whole(x.shape()).narrow(0, row, 1), Array::full(x.dtype(), {100}, 2));
  }
  CHECK(x.summary().min == 2);
}

TEST_CASE("an array with a palette stays small through casts, scaling and slices, and reads as a plain one") {
  Array codes = Array::uninitialized(DType::boolean, {1100, 1000});
  for (std::int64_t i = 0; i < codes.size(); ++i) codes.mutable_data<Bool>()[i] = 3 + i % 251;
  std::vector<std::int64_t> greys(256);
  std::iota(greys.begin(), greys.end(), 0);
  const Array images = Array::from_palette(codes, Array::from_integers(DType::uint8, {256}, greys));
  const auto prepared = [](const Array& x) {
    const Array scaled =
        map("RealDiv", Binary::divide, cast(x, DType::float32), Array::scalar(DType::float32, 255));
    const Array rows = read_window(scaled, Window::whole(x.shape()).narrow(0, 20, 1060));
    return join({rows, scaled}, 0).reshaped({2160, 10, 100});
  };
  Array small;
  {
    const MemoryBudget budget(4'000'000);
    small = prepared(images);
    CHECK(small.number(1) == doctest::Approx((3 + 20'001 % 251) / 255.0));
  }
  const Array plain = prepared(images.clone());
  check_same_summary(small.summary(), plain.summary());
  CHECK(small.to_doubles() == plain.to_doubles());
}

}  // namespace
}  // namespace whygrad::testing
