#pragma once

#include <QObject>
#include <functional>
#include <memory>

#include "engine/trace/limits.hpp"

class QThread;

namespace whygrad::gui {

// Runs jobs off the GUI thread, one at a time. Only the newest job counts: starting one cancels the one
// before and drops its result.
class Worker final : public QObject {
  Q_OBJECT

 public:
  // What a job wants done with its result, on the GUI thread.
  using Delivery = std::function<void()>;
  // The Progress is the same object for every job of one worker, so a result may keep its address.
  using Job = std::function<Delivery(trace::Progress&)>;

  Worker();
  // Does not wait for a job that ignores its cancellation.
  ~Worker() override;

  void start(Job job);
  void cancel();
  bool busy() const { return busy_; }
  std::int64_t ops_run() const;

 Q_SIGNALS:
  void busy_changed();
  // The job threw.
  void failed(const QString& message);

 private:
  struct Shared;

  static void serve(Shared& shared);
  void replace_job(Job job);
  void deliver(std::uint64_t ticket, const Delivery& delivery);

  std::shared_ptr<Shared> shared_;
  std::unique_ptr<QThread> thread_;
  bool busy_ = false;
};

}  // namespace whygrad::gui
