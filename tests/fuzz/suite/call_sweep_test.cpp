#include "tests/fuzz/call_sweep.hpp"

#include <doctest/doctest.h>

#include "tests/fuzz/awkward.hpp"

namespace whygrad::fuzz {
namespace {

// `--rand-seed=N` makes other calls. The sanitizers are so much slower that the seed picks a share of the
// functions for them.
TEST_CASE("every function of the library gives a result or an error, whatever its arguments") {
  const unsigned seed = doctest::getContextOptions()->rand_seed;
  const std::size_t stride = WHYGRAD_SANITIZED ? 8 : 1;
  const std::vector<std::string> functions = library_functions();
  std::size_t ever_returned = 0;
  for (std::size_t index = seed % stride; index < functions.size(); index += stride) {
    const SweepResult result = sweep_calls(functions[index], seed, 1);
    CHECK(result.fault == "");
    ever_returned += result.returned > 0 ? 1 : 0;
  }
  // A call that is turned away at the door tests little.
  CHECK(ever_returned > functions.size() / stride * 4 / 5);
}

}  // namespace
}  // namespace whygrad::fuzz
