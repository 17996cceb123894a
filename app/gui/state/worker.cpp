#include "app/gui/state/worker.hpp"

#include <QThread>
#include <condition_variable>
#include <mutex>

namespace whygrad::gui {

// Outlives the Worker if its thread does.
struct Worker::Shared {
  std::mutex mutex;
  std::condition_variable wake;
  Worker* owner = nullptr;
  Job waiting;
  std::uint64_t newest_ticket = 0;
  trace::Progress progress;
};

Worker::Worker() : shared_(std::make_shared<Shared>()) {
  constexpr unsigned stack_bytes = 64 << 20;  // models may recurse as deeply as on a main thread
  shared_->owner = this;
  thread_.reset(QThread::create([shared = shared_] { serve(*shared); }));
  thread_->setStackSize(stack_bytes);
  thread_->start();
}

Worker::~Worker() {
  constexpr unsigned long patience_ms = 500;
  {
    const std::lock_guard lock(shared_->mutex);
    shared_->owner = nullptr;
    shared_->progress.cancelled = true;
  }
  shared_->wake.notify_one();
  if (thread_->wait(patience_ms)) return;
  QThread* straggler = thread_.release();
  connect(straggler, &QThread::finished, straggler, &QObject::deleteLater);
}

void Worker::start(Job job) { replace_job(std::move(job)); }

void Worker::cancel() { replace_job(nullptr); }

std::int64_t Worker::ops_run() const { return shared_->progress.ops; }

void Worker::replace_job(Job job) {
  busy_ = job != nullptr;
  {
    const std::lock_guard lock(shared_->mutex);
    shared_->waiting = std::move(job);
    ++shared_->newest_ticket;
    shared_->progress.cancelled = true;
  }
  shared_->wake.notify_one();
  Q_EMIT busy_changed();
}

void Worker::serve(Shared& shared) {
  std::unique_lock lock(shared.mutex);
  while (true) {
    shared.wake.wait(lock, [&] { return shared.waiting || shared.owner == nullptr; });
    Worker* owner = shared.owner;
    if (owner == nullptr) return;
    const Job job = std::exchange(shared.waiting, nullptr);
    const std::uint64_t ticket = shared.newest_ticket;
    shared.progress.cancelled = false;
    shared.progress.ops = 0;

    lock.unlock();
    Delivery delivery;
    try {
      delivery = job(shared.progress);
    } catch (const std::exception& error) {
      delivery = [owner, message = QString(error.what())] { Q_EMIT owner->failed(message); };
    }
    lock.lock();

    if (shared.owner == nullptr) return;
    QMetaObject::invokeMethod(
        owner, [owner, ticket, delivery = std::move(delivery)] { owner->deliver(ticket, delivery); },
        Qt::QueuedConnection);
  }
}

void Worker::deliver(std::uint64_t ticket, const Delivery& delivery) {
  if (ticket != shared_->newest_ticket) return;  // only this thread writes it
  busy_ = false;
  delivery();
  Q_EMIT busy_changed();
}

}  // namespace whygrad::gui
