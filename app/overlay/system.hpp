#pragma once

#include <atomic>
#include <cerrno>

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

// Exports `function` under the name of one of the C library's. On the 64-bit systems that the frameworks run
// on, one function serves all of `open`, `open64` and `__open_2`.
#define WHYGRAD_REPLACE(name, function) \
  [[gnu::visibility("default"), gnu::alias(#function)]] decltype(function) replaced_##name __asm__(#name)

// The ways past the overlay.
namespace whygrad::overlay {

// What a system call returns: a negative number is an `errno`.
using Result = long;

template <typename... Arguments>
Result kernel(long call, Arguments... arguments) {
  const int before = errno;
  const long result = syscall(call, arguments...);
  const Result told = result < 0 ? -errno : result;
  errno = before;
  return told;
}

// As the C library tells it.
inline int with_errno(Result result) {
  if (result < 0) errno = static_cast<int>(-result);
  return result < 0 ? -1 : static_cast<int>(result);
}

// 0 if there is no such file. A link is not followed.
inline mode_t type_of(const char* path) {
  struct stat status {};
  return kernel(SYS_newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW) == 0 ? status.st_mode & S_IFMT
                                                                                   : 0;
}

// The function that one of ours replaces. It is looked up late, as it may be needed before constructors run.
template <typename Function>
class Original {
 public:
  explicit constexpr Original(const char* name) : name_(name) {}

  template <typename... Arguments>
  auto operator()(Arguments... arguments) {
    if (function_ == nullptr) function_ = reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name_));
    return function_.load()(arguments...);
  }

 private:
  const char* name_;
  std::atomic<Function*> function_ = nullptr;
};

}  // namespace whygrad::overlay
