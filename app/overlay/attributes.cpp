// The C library's functions that change a file without opening it for writing.
#include <sys/time.h>
#include <utime.h>

#include "app/overlay/changes.hpp"
#include "app/overlay/copying.hpp"

namespace whygrad::overlay {
namespace {

// Passes a folder and a path to a system call, or an open file and an empty path. Copying a large file is too
// high a price for its times or its mode, so those stay as they are.
template <typename Call>
int changing(Entry entry, Call call) {
  if (entry.error == 0 && is_large(entry)) return 0;
  if (const Result error = copy_up(entry)) return with_errno(error);
  // The `location()` of a folder may be the real one.
  return with_errno(
      call(entry.folder, (entry.is_outside ? entry.name : copy_path(entry.name.view())).c_str()));
}

int write_attribute(const Entry& entry, const char* name, const void* value, std::size_t size, int flags) {
  return changing(entry, [&](int from, const char* at) {
    return *at != '\0' ? kernel(SYS_lsetxattr, at, name, value, size, flags)
                       : kernel(SYS_fsetxattr, from, name, value, size, flags);
  });
}

int remove_attribute(const Entry& entry, const char* name) {
  return changing(entry, [&](int from, const char* at) {
    return *at != '\0' ? kernel(SYS_lremovexattr, at, name) : kernel(SYS_fremovexattr, from, name);
  });
}

template <typename Set>
int with_nanoseconds(const timeval* times, Set set) {
  if (times == nullptr) return set(nullptr);
  const timespec exact[] = {{times[0].tv_sec, times[0].tv_usec * 1000},
                            {times[1].tv_sec, times[1].tv_usec * 1000}};
  return set(exact);
}

}  // namespace

extern "C" {

int overlay_truncate(const char* path, off_t size) {
  Entry entry(AT_FDCWD, path);
  const Result error = copy_up(entry, size != 0);
  return with_errno(error != 0 ? error : kernel(SYS_truncate, entry.location().c_str(), size));
}
WHYGRAD_REPLACE(truncate, overlay_truncate);
WHYGRAD_REPLACE(truncate64, overlay_truncate);

int overlay_fchmodat(int folder, const char* path, mode_t mode, int flags) {
  const Entry entry(folder, path, flags);
  if (entry.error == 0 && entry.type == S_IFLNK) return with_errno(-EOPNOTSUPP);
  return changing(entry, [&](int from, const char* at) { return kernel(SYS_fchmodat, from, at, mode); });
}
WHYGRAD_REPLACE(fchmodat, overlay_fchmodat);

int overlay_chmod(const char* path, mode_t mode) { return overlay_fchmodat(AT_FDCWD, path, mode, 0); }
WHYGRAD_REPLACE(chmod, overlay_chmod);

int overlay_lchmod(const char* path, mode_t mode) {
  return overlay_fchmodat(AT_FDCWD, path, mode, AT_SYMLINK_NOFOLLOW);
}
WHYGRAD_REPLACE(lchmod, overlay_lchmod);

int overlay_fchmod(int file, mode_t mode) {
  return changing(Entry::of_open(file), [&](int from, const char* at) {
    return *at != '\0' ? kernel(SYS_fchmodat, from, at, mode) : kernel(SYS_fchmod, from, mode);
  });
}
WHYGRAD_REPLACE(fchmod, overlay_fchmod);

int overlay_fchownat(int folder, const char* path, uid_t user, gid_t group, int flags) {
  return changing(Entry(folder, path, flags), [&](int from, const char* at) {
    return kernel(SYS_fchownat, from, at, user, group, flags);
  });
}
WHYGRAD_REPLACE(fchownat, overlay_fchownat);

int overlay_chown(const char* path, uid_t user, gid_t group) {
  return overlay_fchownat(AT_FDCWD, path, user, group, 0);
}
WHYGRAD_REPLACE(chown, overlay_chown);

int overlay_lchown(const char* path, uid_t user, gid_t group) {
  return overlay_fchownat(AT_FDCWD, path, user, group, AT_SYMLINK_NOFOLLOW);
}
WHYGRAD_REPLACE(lchown, overlay_lchown);

int overlay_fchown(int file, uid_t user, gid_t group) {
  return changing(Entry::of_open(file), [&](int from, const char* at) {
    return kernel(SYS_fchownat, from, at, user, group, AT_EMPTY_PATH);
  });
}
WHYGRAD_REPLACE(fchown, overlay_fchown);

int overlay_utimensat(int folder, const char* path, const timespec* times, int flags) {
  return changing(Entry(folder, path, flags),
                  [&](int from, const char* at) { return kernel(SYS_utimensat, from, at, times, flags); });
}
WHYGRAD_REPLACE(utimensat, overlay_utimensat);

int overlay_futimens(int file, const timespec* times) {
  return changing(Entry::of_open(file), [&](int from, const char* at) {
    return kernel(SYS_utimensat, from, *at != '\0' ? at : nullptr, times, 0);
  });
}
WHYGRAD_REPLACE(futimens, overlay_futimens);

int overlay_utimes(const char* path, const timeval* times) {
  return with_nanoseconds(times,
                          [&](const timespec* exact) { return overlay_utimensat(AT_FDCWD, path, exact, 0); });
}
WHYGRAD_REPLACE(utimes, overlay_utimes);

int overlay_lutimes(const char* path, const timeval* times) {
  return with_nanoseconds(times, [&](const timespec* exact) {
    return overlay_utimensat(AT_FDCWD, path, exact, AT_SYMLINK_NOFOLLOW);
  });
}
WHYGRAD_REPLACE(lutimes, overlay_lutimes);

int overlay_futimes(int file, const timeval* times) {
  return with_nanoseconds(times, [&](const timespec* exact) { return overlay_futimens(file, exact); });
}
WHYGRAD_REPLACE(futimes, overlay_futimes);

int overlay_utime(const char* path, const utimbuf* times) {
  if (times == nullptr) return overlay_utimes(path, nullptr);
  const timeval exact[] = {{times->actime, 0}, {times->modtime, 0}};
  return overlay_utimes(path, exact);
}
WHYGRAD_REPLACE(utime, overlay_utime);

int overlay_setxattr(const char* path, const char* name, const void* value, std::size_t size, int flags) {
  return write_attribute(Entry(AT_FDCWD, path), name, value, size, flags);
}
WHYGRAD_REPLACE(setxattr, overlay_setxattr);

int overlay_lsetxattr(const char* path, const char* name, const void* value, std::size_t size, int flags) {
  return write_attribute(Entry(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW), name, value, size, flags);
}
WHYGRAD_REPLACE(lsetxattr, overlay_lsetxattr);

int overlay_fsetxattr(int file, const char* name, const void* value, std::size_t size, int flags) {
  return write_attribute(Entry::of_open(file), name, value, size, flags);
}
WHYGRAD_REPLACE(fsetxattr, overlay_fsetxattr);

int overlay_removexattr(const char* path, const char* name) {
  return remove_attribute(Entry(AT_FDCWD, path), name);
}
WHYGRAD_REPLACE(removexattr, overlay_removexattr);

int overlay_lremovexattr(const char* path, const char* name) {
  return remove_attribute(Entry(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW), name);
}
WHYGRAD_REPLACE(lremovexattr, overlay_lremovexattr);

int overlay_fremovexattr(int file, const char* name) { return remove_attribute(Entry::of_open(file), name); }
WHYGRAD_REPLACE(fremovexattr, overlay_fremovexattr);

}  // extern "C"

}  // namespace whygrad::overlay
