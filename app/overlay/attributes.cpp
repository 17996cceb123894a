// The C library's functions that change a file without opening it.
#include <sys/time.h>
#include <utime.h>

#include "app/overlay/changes.hpp"

namespace whygrad::overlay {
namespace {

int write_attribute(const Entry& entry, const char* name, const void* value, std::size_t size, int flags) {
  return changing(entry,
                  [&](int, const char* at) { return kernel(SYS_lsetxattr, at, name, value, size, flags); });
}

}  // namespace

extern "C" {

int overlay_truncate(const char* path, off_t size) {
  return changing(Entry(AT_FDCWD, path), [&](int, const char* at) { return kernel(SYS_truncate, at, size); });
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

int overlay_utimensat(int folder, const char* path, const timespec* times, int flags) {
  return changing(Entry(folder, path, flags),
                  [&](int from, const char* at) { return kernel(SYS_utimensat, from, at, times, flags); });
}
WHYGRAD_REPLACE(utimensat, overlay_utimensat);

int overlay_utimes(const char* path, const timeval* times) {
  if (times == nullptr) return overlay_utimensat(AT_FDCWD, path, nullptr, 0);
  const timespec exact[] = {{times[0].tv_sec, times[0].tv_usec * 1000},
                            {times[1].tv_sec, times[1].tv_usec * 1000}};
  return overlay_utimensat(AT_FDCWD, path, exact, 0);
}
WHYGRAD_REPLACE(utimes, overlay_utimes);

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

int overlay_removexattr(const char* path, const char* name) {
  return changing(Entry(AT_FDCWD, path),
                  [&](int, const char* at) { return kernel(SYS_removexattr, at, name); });
}
WHYGRAD_REPLACE(removexattr, overlay_removexattr);

}  // extern "C"

}  // namespace whygrad::overlay
