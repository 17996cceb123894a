#include <doctest/doctest.h>

#include "tests/fuzz/mutator.hpp"

namespace whygrad::fuzz {
namespace {

void check_mutations(Reader reader, unsigned rounds) {
  Mutator mutator(reader);
  const std::vector<std::string>& healthy = mutator.seeds();
  REQUIRE(healthy.size() > 5);
  std::mt19937 random(7);
  for (unsigned round = 0; round < rounds; ++round) {
    const std::string damaged = mutator.damaged(healthy[random() % healthy.size()], round);
    CAPTURE(damaged);
    CHECK(fault_on(reader, damaged) == "");
  }
}

TEST_CASE("a damaged model gets an error of its own, never one of whygrad's") {
  check_mutations(Reader::dsl, 400);
}
TEST_CASE("a damaged JSON model is diagnosed or refused") { check_mutations(Reader::json, 200); }
TEST_CASE("a damaged notebook is diagnosed or refused") { check_mutations(Reader::notebook, 100); }
TEST_CASE("a damaged archive is diagnosed or refused") { check_mutations(Reader::archive, 60); }
TEST_CASE("a damaged trace is diagnosed or refused") { check_mutations(Reader::trace, 200); }

}  // namespace
}  // namespace whygrad::fuzz
