// The C library's functions that ask about a path.
#include <cstdlib>

#include <sys/statvfs.h>

#include "app/overlay/changes.hpp"

namespace whygrad::overlay {
namespace {

Original<char*(const char*, char*)> original_realpath("realpath");
Original<int(const char*, struct statvfs*)> original_statvfs("statvfs64");
Original<long(const char*, int)> original_pathconf("pathconf");

char* handed_over(const Path& path, char* buffer, std::size_t size) {
  if (size != 0 && path.view().size() >= size) {
    errno = ERANGE;
    return nullptr;
  }
  if (buffer == nullptr) buffer = static_cast<char*>(std::malloc(size != 0 ? size : path.view().size() + 1));
  return buffer != nullptr ? static_cast<char*>(std::memcpy(buffer, path.c_str(), path.view().size() + 1))
                           : nullptr;
}

int read_attribute(const char* path, int flags, const char* name, void* value, std::size_t size) {
  return reading(Entry(AT_FDCWD, path, flags),
                 [&](int, const char* at) { return kernel(SYS_lgetxattr, at, name, value, size); });
}

int list_attributes(const char* path, int flags, char* names, std::size_t size) {
  return reading(Entry(AT_FDCWD, path, flags),
                 [&](int, const char* at) { return kernel(SYS_llistxattr, at, names, size); });
}

}  // namespace

extern "C" {

int overlay_fstatat(int folder, const char* path, struct stat* status, int flags) {
  return reading(Entry(folder, path, flags),
                 [&](int from, const char* at) { return kernel(SYS_newfstatat, from, at, status, flags); });
}
WHYGRAD_REPLACE(fstatat, overlay_fstatat);
WHYGRAD_REPLACE(fstatat64, overlay_fstatat);

int overlay_stat(const char* path, struct stat* status) { return overlay_fstatat(AT_FDCWD, path, status, 0); }
WHYGRAD_REPLACE(stat, overlay_stat);
WHYGRAD_REPLACE(stat64, overlay_stat);

int overlay_lstat(const char* path, struct stat* status) {
  return overlay_fstatat(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}
WHYGRAD_REPLACE(lstat, overlay_lstat);
WHYGRAD_REPLACE(lstat64, overlay_lstat);

// Wheels are built against a glibc before 2.33, where those three have these names.
int overlay_fxstatat(int /*version*/, int folder, const char* path, struct stat* status, int flags) {
  return overlay_fstatat(folder, path, status, flags);
}
WHYGRAD_REPLACE(__fxstatat, overlay_fxstatat);
WHYGRAD_REPLACE(__fxstatat64, overlay_fxstatat);

int overlay_xstat(int /*version*/, const char* path, struct stat* status) {
  return overlay_stat(path, status);
}
WHYGRAD_REPLACE(__xstat, overlay_xstat);
WHYGRAD_REPLACE(__xstat64, overlay_xstat);

int overlay_lxstat(int /*version*/, const char* path, struct stat* status) {
  return overlay_lstat(path, status);
}
WHYGRAD_REPLACE(__lxstat, overlay_lxstat);
WHYGRAD_REPLACE(__lxstat64, overlay_lxstat);

int overlay_statx(int folder, const char* path, int flags, unsigned mask, void* status) {
  return reading(Entry(folder, path, flags),
                 [&](int from, const char* at) { return kernel(SYS_statx, from, at, flags, mask, status); });
}
WHYGRAD_REPLACE(statx, overlay_statx);

int overlay_faccessat(int folder, const char* path, int mode, int flags) {
  const Entry entry(folder, path, flags);
  if (entry.error == 0 && entry.type == S_IFLNK) return 0;
  return reading(entry, [&](int from, const char* at) { return kernel(SYS_faccessat, from, at, mode); });
}
WHYGRAD_REPLACE(faccessat, overlay_faccessat);

int overlay_access(const char* path, int mode) { return overlay_faccessat(AT_FDCWD, path, mode, 0); }
WHYGRAD_REPLACE(access, overlay_access);
WHYGRAD_REPLACE(eaccess, overlay_access);
WHYGRAD_REPLACE(euidaccess, overlay_access);

ssize_t overlay_readlinkat(int folder, const char* path, char* target, std::size_t size) {
  return reading(Entry(folder, path, AT_SYMLINK_NOFOLLOW),
                 [&](int from, const char* at) { return kernel(SYS_readlinkat, from, at, target, size); });
}
WHYGRAD_REPLACE(readlinkat, overlay_readlinkat);
WHYGRAD_REPLACE(__readlinkat_chk, overlay_readlinkat);

ssize_t overlay_readlink(const char* path, char* target, std::size_t size) {
  return overlay_readlinkat(AT_FDCWD, path, target, size);
}
WHYGRAD_REPLACE(readlink, overlay_readlink);
WHYGRAD_REPLACE(__readlink_chk, overlay_readlink);

char* overlay_realpath(const char* path, char* buffer) {
  const Entry entry(AT_FDCWD, path);
  if (with_errno(entry.absence()) != 0) return nullptr;
  Path name;
  if (entry.is_outside && original_realpath(entry.name.c_str(), name.data()) == nullptr) return nullptr;
  if (entry.is_outside)
    name.resize(std::strlen(name.c_str()));
  else
    name.append(entry.name.empty() ? "/" : entry.name.view());
  return handed_over(name, buffer, buffer != nullptr ? PATH_MAX : 0);
}
WHYGRAD_REPLACE(realpath, overlay_realpath);
WHYGRAD_REPLACE(__realpath_chk, overlay_realpath);

char* overlay_canonicalize(const char* path) { return overlay_realpath(path, nullptr); }
WHYGRAD_REPLACE(canonicalize_file_name, overlay_canonicalize);

int overlay_chdir(const char* path) {
  return reading(Entry(AT_FDCWD, path), [](int, const char* at) { return kernel(SYS_chdir, at); });
}
WHYGRAD_REPLACE(chdir, overlay_chdir);

char* overlay_getcwd(char* buffer, std::size_t size) {
  Path name;
  const Result error = buffer != nullptr && size == 0 ? -EINVAL : name_of_folder(AT_FDCWD, name);
  return with_errno(error) == 0 ? handed_over(name, buffer, size) : nullptr;
}
WHYGRAD_REPLACE(getcwd, overlay_getcwd);
WHYGRAD_REPLACE(__getcwd_chk, overlay_getcwd);

int overlay_statfs(const char* path, void* status) {
  return reading(Entry(AT_FDCWD, path), [&](int, const char* at) { return kernel(SYS_statfs, at, status); });
}
WHYGRAD_REPLACE(statfs, overlay_statfs);
WHYGRAD_REPLACE(statfs64, overlay_statfs);

int overlay_statvfs(const char* path, struct statvfs* status) {
  const Entry entry(AT_FDCWD, path);
  return with_errno(entry.absence()) == 0 ? original_statvfs(entry.location().c_str(), status) : -1;
}
WHYGRAD_REPLACE(statvfs, overlay_statvfs);
WHYGRAD_REPLACE(statvfs64, overlay_statvfs);

long overlay_pathconf(const char* path, int name) {
  const Entry entry(AT_FDCWD, path);
  return with_errno(entry.absence()) == 0 ? original_pathconf(entry.location().c_str(), name) : -1;
}
WHYGRAD_REPLACE(pathconf, overlay_pathconf);

ssize_t overlay_getxattr(const char* path, const char* name, void* value, std::size_t size) {
  return read_attribute(path, 0, name, value, size);
}
WHYGRAD_REPLACE(getxattr, overlay_getxattr);

ssize_t overlay_lgetxattr(const char* path, const char* name, void* value, std::size_t size) {
  return read_attribute(path, AT_SYMLINK_NOFOLLOW, name, value, size);
}
WHYGRAD_REPLACE(lgetxattr, overlay_lgetxattr);

ssize_t overlay_listxattr(const char* path, char* names, std::size_t size) {
  return list_attributes(path, 0, names, size);
}
WHYGRAD_REPLACE(listxattr, overlay_listxattr);

ssize_t overlay_llistxattr(const char* path, char* names, std::size_t size) {
  return list_attributes(path, AT_SYMLINK_NOFOLLOW, names, size);
}
WHYGRAD_REPLACE(llistxattr, overlay_llistxattr);

}  // extern "C"

}  // namespace whygrad::overlay
