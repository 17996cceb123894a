#include "app/overlay/copying.hpp"

#include <cstdio>
#include <cstdlib>

#include <linux/fs.h>
#include <sys/file.h>
#include <sys/ioctl.h>

#include "app/overlay/layout.hpp"

namespace whygrad::overlay {
namespace {

constexpr long megabyte = 1 << 20;
constexpr long large_size = 64 * megabyte;

long most_megabytes() {
  const char* given = std::getenv(copy_limit_variable);
  const long limit = given != nullptr ? std::strtol(given, nullptr, 10) : 0;
  return limit > 0 ? limit : usual_copy_limit;
}

// Passes over the holes, which are most of a file such as LMDB's.
template <typename Visit>
Result for_each_extent(Result file, Visit visit) {
  for (Result end = 0;;) {
    const Result begin = kernel(SYS_lseek, file, end, SEEK_DATA);
    if (begin < 0) return begin == -ENXIO ? 0 : begin;
    end = kernel(SYS_lseek, file, begin, SEEK_HOLE);
    if (end <= begin) return end < 0 ? end : -EIO;
    if (const Result error = visit(begin, end)) return error;
  }
}

Result copy_contents(Result from, Result to, off_t size) {
  if (kernel(SYS_ioctl, to, FICLONE, from) == 0) return 0;  // where files can share blocks, it costs nothing
  long bytes = 0;
  for_each_extent(from, [&](off_t begin, off_t end) {
    bytes += end - begin;
    return 0;
  });
  if (bytes / megabyte > most_megabytes()) return -EFBIG;
  if (const Result error = kernel(SYS_ftruncate, to, size)) return error;
  return for_each_extent(from, [&](off_t begin, off_t end) -> Result {
    kernel(SYS_lseek, to, begin, SEEK_SET);
    while (begin < end) {
      const Result sent = kernel(SYS_sendfile, to, from, &begin, end - begin);
      if (sent <= 0 && sent != -EINTR) return sent;
    }
    return 0;
  });
}

Result make_copy(const char* from, const char* to, bool with_contents) {
  struct stat status {};
  if (const Result error = kernel(SYS_newfstatat, AT_FDCWD, from, &status, 0)) return error;
  char name[32];
  std::snprintf(name, sizeof name, "/copy-%ld", kernel(SYS_gettid));
  const Path partial{own_folder(), name};
  const Result file = kernel(SYS_openat, AT_FDCWD, partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                             status.st_mode & 0777);
  if (file < 0) return file;
  Result result = 0;
  if (with_contents) {
    const Result source = kernel(SYS_openat, AT_FDCWD, from, O_RDONLY | O_CLOEXEC);
    result = source < 0 ? source : copy_contents(source, file, status.st_size);
    kernel(SYS_close, source);
  }
  const timespec times[] = {status.st_atim, status.st_mtim};
  kernel(SYS_utimensat, file, nullptr, times, 0);
  kernel(SYS_close, file);
  if (result == 0) result = kernel(SYS_linkat, AT_FDCWD, partial.c_str(), AT_FDCWD, to, 0);
  kernel(SYS_unlinkat, AT_FDCWD, partial.c_str(), 0);
  return result;
}

}  // namespace

bool is_large(const Entry& entry) {
  struct stat status {};
  return !entry.is_outside && !entry.is_copied && entry.type == S_IFREG &&
         kernel(SYS_newfstatat, AT_FDCWD, entry.origin.c_str(), &status, 0) == 0 &&
         status.st_size > large_size;
}

Result copy_file(const Entry& entry, bool with_contents) {
  const Path copy = copy_path(entry.name.view());
  // A data loader's workers all open the same file at once, and each would need room for it.
  const Result lock = with_contents && is_large(entry)
                          ? kernel(SYS_openat, AT_FDCWD, copy_path("").c_str(), O_RDONLY | O_CLOEXEC)
                          : -1;
  while (lock >= 0 && kernel(SYS_flock, lock, LOCK_EX) == -EINTR) continue;
  const Result result =
      type_of(copy.c_str()) != 0 ? -EEXIST : make_copy(entry.origin.c_str(), copy.c_str(), with_contents);
  if (lock >= 0) {
    kernel(SYS_flock, lock, LOCK_UN);  // a child that was forked meanwhile would keep it
    kernel(SYS_close, lock);
  }
  if (result == -EFBIG || result == -ENOSPC || result == -EDQUOT)
    kernel(SYS_symlinkat, entry.name.c_str(), AT_FDCWD, Path{own_folder(), "/", too_large_name}.c_str());
  return result;
}

}  // namespace whygrad::overlay
