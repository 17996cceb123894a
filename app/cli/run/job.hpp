#pragma once

#include <chrono>
#include <optional>
#include <set>

#include "app/cli/run/keeper.hpp"
#include "app/cli/run/signal_ledger.hpp"
#include "app/session/descriptor.hpp"

namespace whygrad::cli {

struct Ending {
  int status = 0;
  int signal = 0;  // set if one killed it

  bool succeeded() const { return status == 0 && signal == 0; }
};

// A command that runs on whygrad's own streams, and gets each signal once. While this object lives, a kill of
// whygrad ends the command too and runs `Launch::clean_up`.
class Job {
 public:
  // It forks, so no other thread may have been started.
  explicit Job(Launch launch);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  // Throws InputError if the command cannot be started.
  Ending wait();
  // In the place of `wait`. It passes on no signal, and kills all of the command's processes once the command
  // has ended, `is_over` says so, or whygrad is asked to end. Only the first of those gives an ending.
  std::optional<Ending> kill_when(const std::function<bool()>& is_over);
  bool was_asked_to_end() const { return was_asked_to_end_; }

  // Those of the command's processes that run now. Any thread may ask.
  std::set<pid_t> processes() const;

 private:
  using Time = SignalLedger::Time;

  void listen(std::chrono::milliseconds longest);
  void take(const KeeperNews& news, Time now);
  void lose_keeper(Time now);
  void deliver(const SignalLedger::Verdict& verdict, Time now);
  void hand_down_signal();
  void order(KeeperOrder order) const;

  Launch launch_;
  sigset_t mask_before_{};
  std::set<pid_t>
      earlier_children_;  // of the shell that became whygrad, such as the `tee` of `2> >(tee log)`
  Descriptor signals_;
  Descriptor receipts_;
  Descriptor socket_;
  pid_t keeper_ = 0;
  pid_t witness_ = 0;
  pid_t job_ = 0;

  SignalLedger ledger_;
  std::map<int, SignalLedger::Verdict> verdicts_;  // the latest for each signal
  std::optional<Ending> ending_;
  Time listen_until_;
  bool has_new_orphans_ = false;
  std::set<pid_t> heirs_;  // orphans that have had the signal that killed the job, and still run
  bool was_asked_to_end_ = false;
  bool gave_up_on_heirs_ = false;
};

}  // namespace whygrad::cli
