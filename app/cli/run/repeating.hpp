#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace whygrad::cli {

// Calls `action` again and again on a thread, until the result is destroyed.
template <typename Action>
std::jthread repeating(std::chrono::milliseconds pause, Action action) {
  return std::jthread([=](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any sleeper;
    while (!sleeper.wait_for(lock, stop, pause, [&] { return stop.stop_requested(); })) action();
  });
}

}  // namespace whygrad::cli
