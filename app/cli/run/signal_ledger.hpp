#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <vector>

namespace whygrad::cli {

// Decides which of the signals that whygrad receives the job still has to be sent.
//
// Nothing in a signal says who else was sent it: `kill PID` and `kill -- -PGID` look the same. So each one is
// held for a moment, and set against the evidence that the job got its own copy. A piece of evidence accounts
// for one signal, so that a second, deliberate one gets through.
class SignalLedger {
 public:
  using Time = std::chrono::steady_clock::time_point;
  static constexpr std::chrono::milliseconds holding_time{500};

  enum class Seen : std::uint8_t { by_job, by_group, by_every_process };

  struct Verdict {
    int signal = 0;
    bool job_got_it = false;
    bool group_got_it = false;
    bool every_process_got_it = false;
  };

  void received(int signal, Time now);
  void seen(Seen by, int signal, Time now);
  // The job's receipt for this one will be no evidence about another.
  void passed_on(int signal, Time now);

  // For the oldest signal, once it has been held long enough.
  std::optional<Verdict> next_verdict(Time now);
  bool holds_signals() const { return !held_.empty(); }

 private:
  struct Entry {
    int signal = 0;
    Time time;
    Seen by = Seen::by_job;
  };

  bool take_evidence(Seen by, const Entry& held);

  std::vector<Entry> held_;
  std::vector<Entry> evidence_;
  std::vector<Entry> passed_on_;
};

}  // namespace whygrad::cli
