#include <random>

#include "tests/importers/dsl/model.hpp"

namespace whygrad::dsl::testing {
namespace {

constexpr const char* healthy_model = R"(w = tf.Variable([[1.0, 2.0], [3.0, 4.0]], name='w')
a = np.arange(4.0).reshape(2, 2)
a[a > 1] += a[0][[1, 0]]
@tf.custom_gradient
def f(x, *rest):
    return x[::-1] ** 2, lambda dy: (dy, None)
for i, (x, k) in enumerate(tf.data.Dataset.from_tensor_slices((a, {'k': [1, 2]})).batch(1)):
    with tf.GradientTape() as tape:
        y = sum(f(w, 1)[j] * float(x[0, j]) for j in range(2) if j >= 0)
    g, = tape.gradient(y, [w])
    try:
        print(f'{i:>3} {g!r}', '%s|%.2f' % (k, y[0]), 'a b'.rsplit(' ', 1), sorted({3, 1}))
    except (KeyError, TypeError) as e:
        del g
)";

TEST_CASE("a damaged model gets an error of its own, never one of whygrad's") {
  const RunOptions quick{.limits = {.tensor_bytes = 64 << 20, .steps = 20'000, .ops = 5'000}};
  const std::string healthy = healthy_model;
  REQUIRE(fault_of(healthy, quick) == "no fault");
  std::minstd_rand random(7);
  for (int round = 0; round < 400; ++round) {
    std::string damaged = healthy;
    const std::size_t at = random() % healthy.size();
    const std::size_t removed = random() % 3;
    const std::size_t from = random() % healthy.size();
    damaged.replace(at, removed, healthy.substr(from, random() % 4));
    CAPTURE(damaged);
    CHECK(fault_of(damaged, quick).find("InternalError") == std::string::npos);
  }
}

}  // namespace
}  // namespace whygrad::dsl::testing
