#include "viz/report/output_file.hpp"

#include <cerrno>
#include <filesystem>
#include <optional>
#include <system_error>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

namespace whygrad::report {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void throw_errno() { throw std::system_error(errno, std::generic_category()); }

void write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) throw_errno();
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

class OpenFile {
 public:
  explicit OpenFile(int descriptor) : descriptor_(descriptor) {
    if (descriptor < 0) throw_errno();
  }
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile() { ::close(descriptor_); }

  int descriptor() const { return descriptor_; }

 private:
  int descriptor_;
};

// These may be redirected to a file, which must be added to and not replaced.
std::optional<int> standard_stream(std::string_view path) {
  if (path == "-" || path == "/dev/stdout" || path == "/dev/fd/1") return STDOUT_FILENO;
  if (path == "/dev/stderr" || path == "/dev/fd/2") return STDERR_FILENO;
  return std::nullopt;
}

// Unlike `canonical`, this also follows a link to a file that does not exist yet.
fs::path final_target(fs::path path) {
  constexpr int most_links = 40;
  for (int links = 0; fs::is_symlink(path); ++links) {
    if (links == most_links) throw std::system_error(ELOOP, std::generic_category());
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

int create_beside(const fs::path& target, fs::path& temporary) {
  for (int attempt = 0;; ++attempt) {
    temporary = target.parent_path() / fmt::format(".whygrad-{}-{}.tmp", ::getpid(), attempt);
    const int descriptor = ::open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor >= 0 || errno != EEXIST) return descriptor;
  }
}

void replace_file(const fs::path& target, std::string_view bytes, std::optional<mode_t> permissions) {
  fs::path temporary;
  const OpenFile file(create_beside(target, temporary));
  try {
    if (permissions) ::fchmod(file.descriptor(), *permissions);
    write_all(file.descriptor(), bytes);
    if (::fsync(file.descriptor()) != 0 && errno != EINVAL) throw_errno();
    fs::rename(temporary, target);
  } catch (const std::system_error&) {
    ::unlink(temporary.c_str());
    throw;
  }
}

void write_to_path(const std::string& path, std::string_view bytes) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return replace_file(final_target(path), bytes, std::nullopt);
  if (!S_ISREG(status.st_mode)) {
    const OpenFile device(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
    return write_all(device.descriptor(), bytes);
  }
  if (::access(path.c_str(), W_OK) != 0) throw_errno();
  replace_file(final_target(path), bytes, status.st_mode & 07777);
}

}  // namespace

void write_file(const std::string& path, std::string_view bytes) {
  try {
    if (const std::optional<int> stream = standard_stream(path)) return write_all(*stream, bytes);
    write_to_path(path, bytes);
  } catch (const std::system_error& error) {
    const std::string place = path == "-" ? "to standard output" : fmt::format("`{}`", path);
    throw OutputError(fmt::format("cannot write {}: {}", place, error.code().message()));
  }
}

}  // namespace whygrad::report
