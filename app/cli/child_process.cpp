#include "app/cli/child_process.hpp"

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <system_error>

#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/trace/input_error.hpp"

namespace whygrad::cli {
namespace {

// A signal handler can be told nothing in any other way.
std::atomic<pid_t> running_child = 0;
std::atomic<int> undelivered_signal = 0;

// On a busy machine the child can be well under way before its id is known here, so a signal waits for it.
void deliver_waiting_signal() {
  const pid_t child = running_child;
  if (child == 0) return;
  if (const int signal = undelivered_signal.exchange(0); signal != 0) kill(child, signal);
}

// A terminal sends Ctrl-C to the child too. So may a program, and a second interrupt would cut the child's
// clean-up short, so one from a program is passed on only if the child still runs a little later.
void relay_signal(int signal, siginfo_t* info, void* /*context*/) {
  constexpr unsigned grace_seconds = 2;
  if (signal == SIGINT || signal == SIGQUIT) {
    if (info->si_code == SI_USER) alarm(grace_seconds);
  } else {
    undelivered_signal = signal == SIGALRM ? SIGINT : signal;
    deliver_waiting_signal();
  }
}

class SignalRelay {
 public:
  SignalRelay() {
    struct sigaction relay {};
    relay.sa_sigaction = relay_signal;
    relay.sa_flags = SA_SIGINFO | SA_RESTART;
    for (const int signal : {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGALRM}) {
      sigaction(signal, nullptr, &before_[signal]);
      // What `nohup` ignores stays ignored, in the child too.
      if (before_[signal].sa_handler != SIG_IGN) sigaction(signal, &relay, nullptr);
    }
  }
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;

  ~SignalRelay() {
    running_child = 0;
    alarm(0);
    for (const auto& [signal, action] : before_) sigaction(signal, &action, nullptr);
  }

 private:
  std::map<int, struct sigaction> before_;
};

std::vector<std::string> environment_with(const std::map<std::string, std::string>& added) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!added.contains(std::string(*entry, std::strcspn(*entry, "=")))) entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : added) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

std::vector<char*> null_terminated(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (const std::string& text : texts) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

pid_t spawn(const std::vector<std::string>& command, const std::vector<std::string>& environment) {
  pid_t child = 0;
  const std::string& program = command.front();
  const int error = posix_spawnp(&child, program.c_str(), nullptr, nullptr, null_terminated(command).data(),
                                 null_terminated(environment).data());
  if (error == 0) return child;
  throw trace::InputError(fmt::format("cannot run `{}`: {}", program, std::strerror(error)), {},
                          program.ends_with(".py")
                              ? fmt::format("name the interpreter too: `whygrad run -- python {}`", program)
                              : "");
}

}  // namespace

Ending run_child(const std::vector<std::string>& command,
                 const std::map<std::string, std::string>& added_environment) {
  const SignalRelay relay;
  running_child = spawn(command, environment_with(added_environment));
  deliver_waiting_signal();
  int status = 0;
  while (waitpid(running_child, &status, 0) < 0) {
    if (errno != EINTR)
      throw std::system_error(errno, std::generic_category(), "cannot wait for the command");
  }
  return WIFSIGNALED(status) ? Ending{.signal = WTERMSIG(status)} : Ending{.status = WEXITSTATUS(status)};
}

}  // namespace whygrad::cli
