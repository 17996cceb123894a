#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "engine/trace/ranges.hpp"
#include "engine/trace/stats.hpp"

// What is known of one quantity, such as a module's gradient norm, at one step or over several.
namespace whygrad::analysis {

enum class Measure : std::uint8_t {
  loss,
  gradient,  // its L2 norm, without the loss scale
  update,    // the size of one step's change, divided by the size of the weights
};

enum class ReadingKind : std::uint8_t {
  finite = 1,  // and not zero
  zero = 2,
  none = 4,    // no gradient arrived; no update was made
  frozen = 8,  // none, because the program had switched it off
  non_finite = 16,
  unmeasured = 32,
  from_zero = 64,  // an update of weights that were all zero, which has no relative size
};

// A module's sources may differ, and so may the steps of a range, so a reading can be of several kinds.
struct Reading {
  std::uint8_t kinds = static_cast<std::uint8_t>(ReadingKind::unmeasured);
  bool is_bound = false;  // the values lie between `low` and `high`, and may never have reached them
  double low = 0;         // these two cover what is finite or zero
  double high = 0;
  trace::Range steps;                // those that it is of, which may be more than were asked for
  std::optional<std::int64_t> peak;  // where `high` was, if that is known

  static Reading of(ReadingKind kind, trace::Range steps);
  static Reading of(double number, std::int64_t step);
  // Empty stands for None.
  static Reading of_norm(const std::optional<trace::Stats>& gradient, std::int64_t step);

  void add(ReadingKind kind) { kinds |= static_cast<std::uint8_t>(kind); }
  // Without any kind, it is not measured.
  void remove(ReadingKind kind);
  bool has(ReadingKind kind) const { return (kinds & static_cast<std::uint8_t>(kind)) != 0; }
  bool is(ReadingKind kind) const { return kinds == static_cast<std::uint8_t>(kind); }
  bool has_number() const { return has(ReadingKind::finite) || has(ReadingKind::zero); }

  bool operator==(const Reading&) const = default;
};

// Of the same quantity at two times. A time at which nothing was measured adds nothing.
Reading over_both(const Reading& first, const Reading& second);

// `0.31`, `0.1 to 0.4`, `between 0.1 and 0.4`, `at most 0.4`, `0`, `None`, `0.31, partly None`, `not
// measured`.
std::string reading_text(const Reading& reading, Measure measure);
// `None`, `NaN or inf`.
std::string_view kind_text(ReadingKind kind, Measure measure);
// `step 3`, `steps 32 to 34`.
std::string steps_text(trace::Range steps);

}  // namespace whygrad::analysis
