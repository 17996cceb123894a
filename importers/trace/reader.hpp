#pragma once

#include <memory>
#include <string_view>

#include "engine/trace/limits.hpp"
#include "engine/trace/trace.hpp"

namespace whygrad::trace_file {

// What some records add to a trace, in rising order of urgency.
enum class News : std::uint8_t {
  none,       // at most the count of steps and their history
  gradients,  // of steps that were only watched, or anything else that a rule may read
  ops,        // a query or step of a full recording, which a recorder resumes whenever it sees trouble
  end,
};

// How far a run has come beyond its trace file.
struct RunProgress {
  std::int64_t steps = 0;
  std::vector<trace::HistorySpan> open_spans;
};

// Reads a trace file piece by piece, at a cost that depends on each piece alone. After it has thrown
// InputError it is of no more use.
class Reader {
 public:
  // With `nothing` it only tells the news, in memory that does not grow, and its trace stays empty.
  enum class Keeping : std::uint8_t { records, nothing };

  explicit Reader(const trace::Limits& limits = {}, Keeping keeping = Keeping::records);
  Reader(Reader&&) noexcept;
  Reader& operator=(Reader&&) noexcept;
  ~Reader();

  // The file's next bytes, which may end anywhere.
  News add(std::string_view bytes, trace::Progress* progress = nullptr);

  bool has_header() const;
  bool has_ended() const;
  std::int64_t steps() const;
  const std::vector<trace::HistorySpan>& history() const;
  // Reads the text of a progress file, as far as it names what the trace has so far. Never throws.
  RunProgress progress_in(std::string_view text) const;

  // What `read` would give for the whole lines so far. Ids stay the same as the file grows. Needs a header.
  trace::Trace so_far() const;
  // No more will come, so a last line needs no newline.
  trace::Trace finish() &&;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace whygrad::trace_file
