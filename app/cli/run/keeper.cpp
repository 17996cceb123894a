#include "app/cli/run/keeper.hpp"

#include <cstdlib>

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "app/cli/run/processes.hpp"
#include "app/session/descriptor.hpp"

namespace whygrad::cli {
namespace {

using Kind = KeeperNews::Kind;

constexpr const char* start_failure = "cannot start a process";

// The child dies with this process, should that be killed too.
pid_t fork_dependent() {
  const pid_t parent = getpid();
  const pid_t child = checked(fork(), start_failure);
  if (child != 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(EXIT_FAILURE);
  return 0;
}

class Keeper {
 public:
  Keeper(const Launch& launch, int socket, const sigset_t& job_mask)
      : launch_(launch), socket_(socket), job_mask_(job_mask) {}

  void run() {
    try {
      start();
    } catch (const std::system_error& error) {
      tell({Kind::cannot_start, 0, error.code().value()});
    }
    const bool abandoned = !serve();
    if (witness_ > 0 && kill(witness_, SIGKILL) == 0) waitpid(witness_, nullptr, 0);
    if (!abandoned) return;
    if (!spares_leftovers_) kill_descendants();
    launch_.clean_up();
  }

 private:
  void tell(KeeperNews news) const { send(socket_, &news, sizeof news, MSG_NOSIGNAL); }

  void start() {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    // An inherited SIG_IGN would throw the job's status away.
    job_child_action_ = std::signal(SIGCHLD, SIG_DFL);
    sigset_t awaited = relayed_signals();
    sigaddset(&awaited, SIGCHLD);
    sigprocmask(SIG_BLOCK, &awaited, nullptr);
    signals_ = Descriptor(checked(signalfd(-1, &awaited, SFD_CLOEXEC | SFD_NONBLOCK), start_failure));

    witness_ = fork_dependent();
    if (witness_ == 0) be_witness();
    tell({Kind::witness_started, witness_});

    int ends[2];
    checked(pipe2(ends, O_CLOEXEC), start_failure);
    const Descriptor gate(ends[0]);
    Descriptor latch(ends[1]);
    const pid_t job = fork_dependent();
    if (job == 0) {
      latch = Descriptor();
      be_job(gate);
    }
    tell({Kind::job_started, job});
    // Not only a group of its own: a parent in the same session would keep the job's group from counting as
    // orphaned, and Ctrl-Z could then stop a job that no shell would continue.
    setsid();
    // `pkill whygrad` must not pass for a signal to every process.
    rename_process("wg-keeper");
    // The witness may have seen a signal from before there was a job. If the job has it too, the two merge.
    while (const int signal = next_signal()) {
      if (signal != SIGCHLD) kill(job, signal);
    }
  }

  // With the job's command line, `pkill -f train.py` hits it exactly when it hits the job.
  [[noreturn]] void be_witness() const {
    std::string arguments;
    for (const std::string& word : launch_.command) arguments += " " + word;
    rename_process("wg-witness", arguments);
    const sigset_t relayed = relayed_signals();
    while (true) {
      if (const int signal = sigwaitinfo(&relayed, nullptr); signal > 0)
        tell({Kind::group_signal, 0, signal});
    }
  }

  [[noreturn]] void be_job(const Descriptor& gate) const {
    char nothing = 0;
    while (read(gate.get(), &nothing, 1) < 0 && errno == EINTR) continue;
    for (const auto& [name, value] : launch_.environment) setenv(name.c_str(), value.c_str(), 1);
    setenv("WHYGRAD_SIGNAL_RECEIPTS", fmt::format("{}:{}", getpid(), launch_.receipts).c_str(), 1);
    std::vector<char*> words;
    words.reserve(launch_.command.size() + 1);
    for (const std::string& word : launch_.command) words.push_back(const_cast<char*>(word.c_str()));
    words.push_back(nullptr);
    std::signal(SIGCHLD, job_child_action_);
    sigprocmask(SIG_SETMASK, &job_mask_, nullptr);
    try {
      launch_.prepare();
      checked(execvp(words.front(), words.data()), start_failure);
    } catch (const std::system_error& error) {
      tell({Kind::cannot_start, 0, error.code().value()});
    }
    _exit(EXIT_FAILURE);
  }

  int next_signal() const {
    signalfd_siginfo info{};
    return read(signals_.get(), &info, sizeof info) > 0 ? static_cast<int>(info.ssi_signo) : 0;
  }

  // False if whygrad went without taking leave.
  bool serve() {
    while (true) {
      reap();
      pollfd waited[] = {{socket_, POLLIN, 0}, {signals_.get(), POLLIN, 0}};
      poll(waited, std::size(waited), -1);
      while (const int signal = next_signal()) {
        if (signal != SIGCHLD) tell({Kind::own_signal, 0, signal});
      }
      if (waited[0].revents == 0) continue;
      KeeperOrder order{};
      const ssize_t size = recv(socket_, &order, sizeof order, 0);
      // Unread news makes a reset, which is told before the orders that were sent ahead of it.
      if (size < 0 && errno == ECONNRESET) continue;
      if (size > 0 && order == KeeperOrder::kill_all) kill_everything();
      if (size <= 0 || order != KeeperOrder::spare_leftovers) return size > 0;
      spares_leftovers_ = true;
    }
  }

  // All are stopped first, so that none sees another die and begins to clean up.
  void kill_everything() {
    for (const pid_t process : descendants_of(getpid())) kill(process, SIGSTOP);
    kill_descendants();
    witness_ = 0;
  }

  void reap() {
    int status = 0;
    for (pid_t child = 0; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (child == witness_) witness_ = 0;
      tell({Kind::ended, child, status});
    }
  }

  const Launch& launch_;
  int socket_;
  sigset_t job_mask_;
  sighandler_t job_child_action_ = SIG_DFL;
  Descriptor signals_;
  pid_t witness_ = 0;
  bool spares_leftovers_ = false;
};

}  // namespace

sigset_t relayed_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGURG, SIGXCPU})
    sigaddset(&signals, signal);
  return signals;
}

bool asks_to_end(int signal) {
  struct sigaction action {};
  sigaction(signal, nullptr, &action);
  return action.sa_handler != SIG_IGN &&
         (signal == SIGHUP || signal == SIGINT || signal == SIGQUIT || signal == SIGTERM);
}

void keep(const Launch& launch, int socket, const sigset_t& job_mask) {
  // No exception may unwind into the copy of whygrad's stack.
  try {
    Keeper(launch, socket, job_mask).run();
  } catch (...) {
    _exit(EXIT_FAILURE);
  }
  _exit(EXIT_SUCCESS);
}

}  // namespace whygrad::cli
