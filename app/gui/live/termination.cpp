#include "app/gui/live/termination.hpp"

#include <cerrno>

#include <fcntl.h>
#include <unistd.h>

namespace whygrad::gui {
namespace {

// A signal handler can be told nothing in any other way. It stays open, for one that is under way.
int signal_pipe[2] = {-1, -1};

void pass_signal_on(int signal) {
  const int errno_before = errno;
  const char number = static_cast<char>(signal);
  [[maybe_unused]] const ssize_t written = write(signal_pipe[1], &number, 1);
  errno = errno_before;
}

}  // namespace

TerminationSignals::TerminationSignals(std::function<void(int)> handler) {
  if (signal_pipe[0] < 0 && pipe2(signal_pipe, O_CLOEXEC | O_NONBLOCK) != 0) return;
  notifier_.setSocket(signal_pipe[0]);
  notifier_.setEnabled(true);
  QObject::connect(&notifier_, &QSocketNotifier::activated, &notifier_, [handler = std::move(handler)] {
    if (char number = 0; read(signal_pipe[0], &number, 1) == 1) handler(number);
  });
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    handlers_before_[signal] = std::signal(signal, pass_signal_on);
    if (handlers_before_[signal] == SIG_IGN) std::signal(signal, SIG_IGN);  // as under `nohup`
  }
}

TerminationSignals::~TerminationSignals() {
  for (const auto& [signal, handler] : handlers_before_) std::signal(signal, handler);
}

}  // namespace whygrad::gui
