#include "importers/keras/archive/confined.hpp"

#include <cerrno>
#include <csignal>
#include <fstream>
#include <system_error>

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/trace/input_error.hpp"

namespace whygrad::keras {
namespace {

// Sent last, since an exit status is lost where SIGCHLD is ignored.
constexpr std::string_view end_mark = "\x04whygrad: complete";
// A blocked process takes no time of the processor, so the clock ends it too.
constexpr std::int64_t wall_seconds_per_second = 20;

rlim_t mapped_bytes() {
  rlim_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  return pages * static_cast<rlim_t>(sysconf(_SC_PAGESIZE));
}

void send_all(int pipe, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(pipe, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) _exit(1);
    if (count > 0) bytes.remove_prefix(count);
  }
}

[[noreturn]] void work_confined(const std::function<void(const Send&)>& work, const Confinement& limits,
                                rlim_t mapped, int pipe) {
  const auto lower = [](auto resource, rlim_t most) {
    const rlimit limit{most, most};
    setrlimit(resource, &limit);  // fails only if the limit is lower already
  };
  if (pipe != STDERR_FILENO) close(STDERR_FILENO);
  lower(RLIMIT_CORE, 0);
  lower(RLIMIT_NOFILE, 0);
  lower(RLIMIT_CPU, limits.seconds);
  if (mapped > 0) lower(RLIMIT_AS, mapped + limits.memory_bytes);
  std::signal(SIGALRM, SIG_DFL);
  alarm(static_cast<unsigned>(limits.seconds * wall_seconds_per_second));
  try {
    work([&](std::string_view bytes) { send_all(pipe, bytes); });
  } catch (...) {
    _exit(1);
  }
  send_all(pipe, end_mark);
  _exit(0);
}

class Child {
 public:
  Child(pid_t process, int pipe) : process_(process), pipe_(pipe) {}
  ~Child() {
    close(pipe_);
    if (!has_ended_) kill(process_, SIGKILL);
    while (waitpid(process_, nullptr, 0) < 0 && errno == EINTR) {
    }
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  std::optional<std::string> output(std::size_t most_bytes) {
    std::string bytes;
    char block[1 << 16];
    while (!has_ended_ && bytes.size() <= most_bytes + end_mark.size()) {
      const ssize_t count = read(pipe_, block, sizeof block);
      if (count < 0 && errno != EINTR) break;
      if (count > 0) bytes.append(block, count);
      has_ended_ = count == 0;
    }
    if (!has_ended_ || !bytes.ends_with(end_mark)) return std::nullopt;
    bytes.resize(bytes.size() - end_mark.size());
    return bytes;
  }

 private:
  pid_t process_;
  int pipe_;
  bool has_ended_ = false;
};

trace::InputError no_process(int code) {
  return trace::InputError("cannot start a process to read the weights: " +
                           std::generic_category().message(code));
}

}  // namespace

std::optional<std::string> run_confined(const std::function<void(const Send&)>& work,
                                        const Confinement& limits) {
  const rlim_t mapped = mapped_bytes();
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw no_process(errno);
  const pid_t process = fork();
  const int code = errno;
  if (process == 0) {
    close(ends[0]);
    work_confined(work, limits, mapped, ends[1]);
  }
  close(ends[1]);
  if (process > 0) return Child(process, ends[0]).output(limits.output_bytes);
  close(ends[0]);
  throw no_process(code);
}

}  // namespace whygrad::keras
