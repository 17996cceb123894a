#include "tests/fuzz/call_sweep.hpp"

#include <doctest/doctest.h>

#include "tests/fuzz/awkward.hpp"

namespace whygrad::fuzz {
namespace {

// `--rand-seed=N` makes other calls.
TEST_CASE("every function of the library gives a result or an error, whatever its arguments") {
  const std::vector<std::string> functions = library_functions();
  std::size_t ever_returned = 0;
  for (const std::string& path : functions) {
    const SweepResult result = sweep_calls(path, doctest::getContextOptions()->rand_seed, 1);
    CHECK(result.fault == "");
    ever_returned += result.returned > 0 ? 1 : 0;
  }
  // A call that is turned away at the door tests little.
  CHECK(ever_returned > functions.size() * 9 / 10);
}

}  // namespace
}  // namespace whygrad::fuzz
