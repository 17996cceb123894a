#include <doctest/doctest.h>

#include "viz/report/html/data/budget.hpp"

// The store behind the HTML report. What the page makes of it is tested in a browser.
namespace whygrad::report {
namespace {

TEST_CASE("a pool holds a value once, however often it is added") {
  Pool pool;
  const auto add = [&](double width) {
    return pool.object({{"name", "w"}, {"at", pool.numbers({1, width})}, {"bold", false}}).entry;
  };
  const std::uint32_t first = add(2.5);
  const std::size_t bytes = pool.bytes();
  CHECK(add(2.5) == first);
  CHECK(pool.bytes() == bytes);
  CHECK(add(2.75) != first);
}

TEST_CASE("a text that reads like a list is not that list") {
  Pool pool;
  CHECK(pool.text("[1]").entry != pool.numbers({1}).entry);
}

TEST_CASE("each part of a report gets its share of what the earlier ones left") {
  const Pool pool;
  Budget budget(pool, {.work = 100, .bytes = 100});
  budget.allow(0.5);
  budget.charge(20);
  budget.allow(0.5);
  budget.charge(39);
  CHECK(budget.has_room());
  budget.charge(2);
  CHECK_FALSE(budget.has_room());
}

}  // namespace
}  // namespace whygrad::report
