#include "engine/syntax/deep_stack.hpp"

#include <exception>
#include <system_error>

#include <pthread.h>

namespace whygrad::syntax {
namespace {

// Address space only: pages are backed as they are touched.
constexpr std::size_t stack_bytes = std::size_t{256} << 20;
constexpr std::size_t reserve_bytes = std::size_t{32} << 20;

struct DeepJob {
  const std::function<void(const DeepStack&)>& work;
  std::exception_ptr thrown;
};

}  // namespace

void DeepStack::run(const std::function<void(const DeepStack&)>& work) {
  const auto start = [](void* argument) -> void* {
    auto& job = *static_cast<DeepJob*>(argument);
    const auto top = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
    try {
      job.work(DeepStack(top - (stack_bytes - reserve_bytes)));
    } catch (...) {
      job.thrown = std::current_exception();
    }
    return nullptr;
  };

  DeepJob job{work};
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  pthread_t thread;
  const int error = pthread_create(&thread, &attributes, start, &job);
  pthread_attr_destroy(&attributes);
  if (error != 0)
    throw std::system_error(error, std::generic_category(), "cannot start a thread for the model");
  pthread_join(thread, nullptr);
  if (job.thrown) std::rethrow_exception(job.thrown);
}

}  // namespace whygrad::syntax
