#include "app/cli/run/job.hpp"

#include <atomic>
#include <cstring>

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "app/cli/run/processes.hpp"
#include "engine/trace/input_error.hpp"

namespace whygrad::cli {
namespace {

using Clock = std::chrono::steady_clock;
using Seen = SignalLedger::Seen;

// A signal handler can be told nothing in any other way.
std::atomic<Clock::time_point> deaf_until;

void end_unless_meant_for_the_job(int signal) {
  if (Clock::now() < deaf_until.load()) return;
  std::signal(signal, SIG_DFL);
  raise(signal);
}

// Whoever signals each process in turn may come to whygrad only when the job has gone. That must not cost the
// report, while a later Ctrl-C must still end a long analysis.
void take_signals_again(const sigset_t& mask) {
  deaf_until = Clock::now() + SignalLedger::holding_time;
  const sigset_t relayed = relayed_signals();
  for (int signal = 1; signal < NSIG; ++signal) {
    if (sigismember(&relayed, signal) == 1 && std::signal(signal, end_unless_meant_for_the_job) == SIG_IGN)
      std::signal(signal, SIG_IGN);
  }
  pthread_sigmask(SIG_SETMASK, &mask, nullptr);
}

bool is_relayed(int signal) {
  const sigset_t relayed = relayed_signals();
  return signal != 0 && sigismember(&relayed, signal) == 1;
}

Ending ending_of(int status) {
  return WIFSIGNALED(status) ? Ending{.signal = WTERMSIG(status)} : Ending{.status = WEXITSTATUS(status)};
}

[[noreturn]] void fail_to_run(const std::string& program, int error) {
  throw trace::InputError(fmt::format("cannot run `{}`: {}", program, std::strerror(error)), {},
                          program.ends_with(".py")
                              ? fmt::format("name the interpreter too: `whygrad run -- python {}`", program)
                              : "");
}

}  // namespace

Job::Job(Launch launch) : launch_(std::move(launch)) {
  constexpr const char* failure = "cannot start the command";
  // Blocking changes no disposition, so what `nohup` ignores stays ignored in the job.
  const sigset_t relayed = relayed_signals();
  pthread_sigmask(SIG_BLOCK, &relayed, &mask_before_);
  signals_ = Descriptor(checked(signalfd(-1, &relayed, SFD_CLOEXEC | SFD_NONBLOCK), failure));
  if (mkfifo(launch_.receipts.c_str(), S_IRUSR | S_IWUSR) == 0)
    receipts_ = Descriptor(open(launch_.receipts.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
  if (siginfo_t any{}; waitid(P_ALL, 0, &any, WEXITED | WNOHANG | WNOWAIT) == 0)
    earlier_children_ = children_of(getpid());
  prctl(PR_SET_CHILD_SUBREAPER, 1);

  int ends[2];
  checked(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends), failure);
  socket_ = Descriptor(ends[0]);
  const Descriptor keepers_end(ends[1]);
  keeper_ = checked(fork(), failure);
  if (keeper_ != 0) return;
  socket_ = Descriptor();
  keep(launch_, keepers_end.get(), mask_before_);
}

Job::~Job() {
  if (ending_) order(KeeperOrder::leave);
  socket_ = Descriptor();
  waitpid(keeper_, nullptr, 0);
}

std::set<pid_t> Job::processes() const { return descendants_of(keeper_); }

void Job::order(KeeperOrder order) const { send(socket_.get(), &order, sizeof order, MSG_NOSIGNAL); }

Ending Job::wait() {
  while (true) {
    // Receipts wake nobody, since a sampling profiler in the job would make a thousand a second.
    listen(std::chrono::milliseconds(100));
    const Time now = Clock::now();
    while (const std::optional<SignalLedger::Verdict> verdict = ledger_.next_verdict(now))
      deliver(*verdict, now);
    if (!ending_ || ledger_.holds_signals()) continue;
    if (verdicts_.contains(ending_->signal)) {
      if (std::exchange(has_new_orphans_, false)) hand_down_signal();
    } else if (now < listen_until_) {
      continue;
    }
    if (!heirs_.empty() && !gave_up_on_heirs_) continue;
    order(KeeperOrder::spare_leftovers);
    take_signals_again(mask_before_);
    return *ending_;
  }
}

std::optional<Ending> Job::kill_when(const std::function<bool()>& is_over) {
  while (!ending_ && !was_asked_to_end_ && !is_over()) listen(std::chrono::milliseconds(10));
  order(KeeperOrder::kill_all);
  siginfo_t gone{};
  waitid(P_PID, keeper_, &gone, WEXITED | WNOWAIT);
  pthread_sigmask(SIG_SETMASK, &mask_before_, nullptr);
  return ending_;
}

void Job::listen(std::chrono::milliseconds longest) {
  pollfd waited[] = {{signals_.get(), POLLIN, 0}, {socket_.get(), POLLIN, 0}};
  poll(waited, std::size(waited), static_cast<int>(longest.count()));
  const Time now = Clock::now();

  KeeperNews news;
  ssize_t size = 0;
  while ((size = recv(socket_.get(), &news, sizeof news, MSG_DONTWAIT)) > 0) take(news, now);
  if (size == 0) lose_keeper(now);
  for (signalfd_siginfo info{}; read(signals_.get(), &info, sizeof info) > 0;) {
    ledger_.received(static_cast<int>(info.ssi_signo), now);
    was_asked_to_end_ |= asks_to_end(static_cast<int>(info.ssi_signo));
  }
  for (char signals[4096]; (size = read(receipts_.get(), signals, sizeof signals)) > 0;) {
    for (const char signal : std::string_view(signals, size)) {
      if (is_relayed(signal)) ledger_.seen(Seen::by_job, signal, now);
    }
  }
}

void Job::take(const KeeperNews& news, Time now) {
  using Kind = KeeperNews::Kind;
  switch (news.kind) {
    case Kind::witness_started:
      witness_ = news.process;
      return;
    case Kind::job_started:
      job_ = news.process;
      return;
    case Kind::cannot_start:
      fail_to_run(launch_.command.front(), news.number);
    case Kind::group_signal:
      return ledger_.seen(Seen::by_group, news.number, now);
    case Kind::own_signal:
      return ledger_.seen(Seen::by_every_process, news.number, now);
    case Kind::ended:
      const Ending ending = ending_of(news.number);
      const bool is_job = !ending_ && news.process == job_;
      if (is_job) ending_ = ending;
      // whygrad's own copy of the signal may still be on its way.
      if (is_job && is_relayed(ending.signal)) listen_until_ = now + SignalLedger::holding_time;
      // One that handled the signal has dealt with its children as it saw fit.
      if (is_job || heirs_.erase(news.process) > 0) has_new_orphans_ |= ending.signal == ending_->signal;
  }
}

// Its death has killed the job, and made whygrad the parent of the rest.
void Job::lose_keeper(Time now) {
  socket_ = Descriptor();
  heirs_.clear();
  listen_until_ = now;
  if (ending_) return;
  kill_descendants(earlier_children_);
  ending_ = Ending{.signal = SIGKILL};
}

void Job::deliver(const SignalLedger::Verdict& verdict, Time now) {
  const auto lacks_it = [&](pid_t process) {
    return !verdict.every_process_got_it && !(verdict.group_got_it && getpgid(process) == getpgrp());
  };
  verdicts_[verdict.signal] = verdict;
  if (!ending_ && job_ > 0 && !verdict.job_got_it && lacks_it(job_)) {
    ledger_.passed_on(verdict.signal, now);
    kill(job_, verdict.signal);
  }
  for (const pid_t heir : heirs_) {
    if (lacks_it(heir)) kill(heir, verdict.signal);
    gave_up_on_heirs_ = true;
  }
}

// A wrapper such as `sh -c` dies of a signal at once, while the program below it has not been told, or is
// still saving its checkpoint. So its orphans get the signal if they lack it, and are waited for.
void Job::hand_down_signal() {
  const SignalLedger::Verdict& verdict = verdicts_.at(ending_.value_or(Ending()).signal);
  for (const pid_t orphan : children_of(keeper_)) {
    const pid_t group = getpgid(orphan);
    const bool in_group = group == getpgrp();
    // A process leaves the group in order to survive what the terminal sends.
    const bool is_meant = in_group || verdict.signal == SIGTERM;
    if (orphan == witness_ || group < 0 || !is_meant || ignores_signal(orphan, verdict.signal)) continue;
    const bool has_it = verdict.every_process_got_it || (verdict.group_got_it && in_group);
    if (heirs_.insert(orphan).second && !has_it) kill(orphan, verdict.signal);
  }
}

}  // namespace whygrad::cli
