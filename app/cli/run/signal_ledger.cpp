#include "app/cli/run/signal_ledger.hpp"

#include <algorithm>

namespace whygrad::cli {
namespace {

// How long before whygrad the job may have been sent its copy.
constexpr std::chrono::seconds longest_lead{1};
// `timeout` signals its child and then the whole group at once. The kernel merges such a pair, unless the
// receiver is as quick to take the first as an idle whygrad is.
constexpr std::chrono::milliseconds same_burst{20};

}  // namespace

void SignalLedger::received(int signal, Time now) { held_.push_back({signal, now}); }

void SignalLedger::passed_on(int signal, Time now) { passed_on_.push_back({signal, now}); }

void SignalLedger::seen(Seen by, int signal, Time now) {
  const Time oldest_needed = (held_.empty() ? now : held_.front().time) - longest_lead;
  std::erase_if(evidence_, [&](const Entry& entry) { return entry.time < oldest_needed; });
  std::erase_if(passed_on_, [&](const Entry& entry) { return entry.time < now - longest_lead; });
  const auto ours = std::find_if(passed_on_.begin(), passed_on_.end(),
                                 [&](const Entry& entry) { return entry.signal == signal; });
  if (by == Seen::by_job && ours != passed_on_.end()) {
    passed_on_.erase(ours);
  } else {
    evidence_.push_back({signal, now, by});
  }
}

std::optional<SignalLedger::Verdict> SignalLedger::next_verdict(Time now) {
  if (held_.empty() || now < held_.front().time + holding_time) return std::nullopt;
  const Entry oldest = held_.front();
  held_.erase(held_.begin());
  const Verdict verdict{.signal = oldest.signal,
                        .job_got_it = take_evidence(Seen::by_job, oldest),
                        .group_got_it = take_evidence(Seen::by_group, oldest),
                        .every_process_got_it = take_evidence(Seen::by_every_process, oldest)};
  if (verdict.group_got_it) {
    std::erase_if(held_, [&](const Entry& other) {
      return other.signal == oldest.signal && other.time < oldest.time + same_burst;
    });
  }
  return verdict;
}

bool SignalLedger::take_evidence(Seen by, const Entry& held) {
  const auto found = std::find_if(evidence_.begin(), evidence_.end(), [&](const Entry& entry) {
    return entry.by == by && entry.signal == held.signal && entry.time >= held.time - longest_lead;
  });
  if (found == evidence_.end()) return false;
  evidence_.erase(found);
  return true;
}

}  // namespace whygrad::cli
