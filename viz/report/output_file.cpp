#include "viz/report/output_file.hpp"

#include <cerrno>
#include <filesystem>
#include <optional>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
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

fs::path folder_of(const fs::path& file) { return file.has_parent_path() ? file.parent_path() : "."; }

// Gives the first unused name beside the target that `create` succeeds with.
template <typename Create>
std::string create_beside(const fs::path& target, Create create) {
  for (int attempt = 0;; ++attempt) {
    const fs::path name = folder_of(target) / fmt::format(".whygrad-{}-{}.tmp", ::getpid(), attempt);
    if (create(name.c_str())) return name;
    if (errno != EEXIST) throw_errno();
  }
}

// The only way for a process without privileges to give an unnamed file a name.
constexpr const char* own_descriptors = "/proc/self/fd";

void copy_extended_attributes(const std::string& from, int to) {
  // A new file inherits an access list from its folder, which the old one may not have.
  ::fremovexattr(to, "system.posix_acl_access");
  std::string names(XATTR_LIST_MAX, '\0');
  std::string value(XATTR_SIZE_MAX, '\0');
  const ssize_t size = ::listxattr(from.c_str(), names.data(), names.size());
  for (const char* name = names.data(); name - names.data() < size;
       name += std::string_view(name).size() + 1) {
    const ssize_t length = ::getxattr(from.c_str(), name, value.data(), value.size());
    if (length >= 0) ::fsetxattr(to, name, value.data(), static_cast<std::size_t>(length), 0);
  }
}

// Not every file system has these, and only root may give a file away. A change of owner clears the set-id
// bits, so the permissions come last.
void copy_attributes(const std::string& from, const struct stat& status, int to) {
  const bool same_owner = ::fchown(to, status.st_uid, status.st_gid) == 0;
  const bool same_group = same_owner || ::fchown(to, static_cast<uid_t>(-1), status.st_gid) == 0;
  copy_extended_attributes(from, to);
  ::fchmod(to, status.st_mode & (same_owner ? 07777 : same_group ? 03777 : 01777));
}

template <typename Write>
void explain_failure(const std::string& path, Write write) {
  try {
    write();
  } catch (const std::system_error& error) {
    const std::string place = path == "-" ? "to standard output" : fmt::format("`{}`", path);
    throw OutputError(fmt::format("cannot write {}: {}", place, error.code().message()));
  }
}

}  // namespace

Replacement::Replacement(std::string path, std::string_view bytes) : path_(std::move(path)) {
  try {
    explain_failure(path_, [&] { prepare(bytes); });
  } catch (const OutputError&) {
    discard();
    throw;
  }
}

void Replacement::prepare(std::string_view bytes) {
  target_ = final_target(path_);
  struct stat status {};
  const bool exists = ::stat(target_.c_str(), &status) == 0;
  if (exists && ::access(target_.c_str(), W_OK) != 0) throw_errno();
  const mode_t mode = exists ? 0600 : 0666;

  // A file without a name vanishes with a process that is killed. Not every file system can make one.
  if (::access(own_descriptors, X_OK) == 0)
    descriptor_ = ::open(folder_of(target_).c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
  if (descriptor_ < 0) {
    temporary_ = create_beside(target_, [&](const char* name) {
      descriptor_ = ::open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
      return descriptor_ >= 0;
    });
  }
  write_all(descriptor_, bytes);
  if (exists) copy_attributes(target_, status, descriptor_);
  if (::fsync(descriptor_) != 0 && errno != EINVAL) throw_errno();
}

void Replacement::commit() {
  explain_failure(path_, [&] {
    const SignalsHeld until_renamed;
    if (temporary_.empty()) {
      const std::string unnamed = fmt::format("{}/{}", own_descriptors, descriptor_);
      temporary_ = create_beside(target_, [&](const char* name) {
        return ::linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
      });
    }
    fs::rename(temporary_, target_);
    temporary_.clear();
  });
}

void Replacement::discard() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

SignalsHeld::SignalsHeld() {
  sigset_t held;
  sigemptyset(&held);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) sigaddset(&held, signal);
  ::pthread_sigmask(SIG_BLOCK, &held, &before_);
}

SignalsHeld::~SignalsHeld() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

void write_file(const std::string& path, std::string_view bytes) {
  explain_failure(path, [&] {
    if (const std::optional<int> stream = standard_stream(path)) return write_all(*stream, bytes);
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0 || S_ISREG(status.st_mode))
      return Replacement(path, bytes).commit();
    const OpenFile device(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
    write_all(device.descriptor(), bytes);
  });
}

}  // namespace whygrad::report
