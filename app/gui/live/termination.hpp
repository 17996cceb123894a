#pragma once

#include <QSocketNotifier>
#include <csignal>
#include <functional>
#include <map>

namespace whygrad::gui {

// While it lives, SIGINT, SIGTERM and SIGHUP call `handler` from the event loop and do not end the process.
class TerminationSignals {
 public:
  explicit TerminationSignals(std::function<void(int)> handler);
  TerminationSignals(const TerminationSignals&) = delete;
  TerminationSignals& operator=(const TerminationSignals&) = delete;
  ~TerminationSignals();

 private:
  QSocketNotifier notifier_{QSocketNotifier::Read};
  std::map<int, sighandler_t> handlers_before_;
};

}  // namespace whygrad::gui
