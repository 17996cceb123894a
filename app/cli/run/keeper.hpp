#pragma once

#include <csignal>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

// The two processes that stand by while a job runs.
//
//   whygrad ── keeper ─┬─ witness       whygrad, the witness and the job share the process group and the
//                      └─ job ── ...    terminal, so that Ctrl-C, Ctrl-Z and reading work as for a plain job.
//
// The keeper has a session of its own, so it outlives a SIGKILL of whygrad or of the whole group, and then
// ends all below it. Both tell whygrad of the signals that they get: one at the witness was sent to the
// group, and one at the keeper to every process.
namespace whygrad::cli {

struct Launch {
  std::vector<std::string> command;
  std::map<std::string, std::string> environment;  // is added to whygrad's own
  std::string receipts;  // a FIFO for the numbers of the signals that the job handles
  // Runs in the keeper, on its copy of whygrad's memory, if whygrad was killed. The job is gone by then.
  std::function<void()> clean_up;
  // Runs in the process that then becomes the command. It may throw std::system_error.
  std::function<void()> prepare;
};

// What the keeper and the witness send to whygrad.
struct KeeperNews {
  enum class Kind : std::uint8_t {
    witness_started,
    job_started,
    cannot_start,
    ended,
    group_signal,
    own_signal
  };

  Kind kind = Kind::ended;
  pid_t process = 0;
  int number = 0;  // an `errno`, a status as `wait` gives it, or a signal
};

// What whygrad sends to the keeper.
enum class KeeperOrder : std::uint8_t {
  spare_leftovers,  // the job is over, and what it left running is not ours
  kill_all,         // at once, and then leave
  leave,            // whygrad will clean up by itself
};

// Those that people and schedulers send to end or to warn a job.
sigset_t relayed_signals();
// Whether it is one of those that end a job, and not ignored as under `nohup`.
bool asks_to_end(int signal);

// Becomes the keeper. The relayed signals must be blocked, and `job_mask` is the mask from before that.
[[noreturn]] void keep(const Launch& launch, int socket, const sigset_t& job_mask);

}  // namespace whygrad::cli
