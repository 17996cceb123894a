// The C library's functions that make, remove and change names.
#include <cstddef>
#include <cstdio>

#include <sys/socket.h>
#include <sys/un.h>

#include "app/overlay/changes.hpp"

namespace whygrad::overlay {
namespace {

// Empty unless the address is in the file system.
Path socket_path(const sockaddr* address, socklen_t size) {
  constexpr std::size_t offset = offsetof(sockaddr_un, sun_path);
  if (address == nullptr || size <= offset || address->sa_family != AF_UNIX) return {};
  const char* path = reinterpret_cast<const sockaddr_un*>(address)->sun_path;
  return {{path, strnlen(path, size - offset)}};
}

Result call_with_address(long call, int socket, std::string_view path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) return -ENAMETOOLONG;
  std::memcpy(address.sun_path, path.data(), path.size());
  return kernel(call, socket, &address, sizeof address);
}

}  // namespace

extern "C" {

int overlay_mkdirat(int folder, const char* path, mode_t mode) {
  return creating(folder, path,
                  [&](int from, const char* at) { return kernel(SYS_mkdirat, from, at, mode); });
}
WHYGRAD_REPLACE(mkdirat, overlay_mkdirat);

int overlay_mkdir(const char* path, mode_t mode) { return overlay_mkdirat(AT_FDCWD, path, mode); }
WHYGRAD_REPLACE(mkdir, overlay_mkdir);

int overlay_mkfifoat(int folder, const char* path, mode_t mode) {
  return creating(folder, path,
                  [&](int from, const char* at) { return kernel(SYS_mknodat, from, at, mode | S_IFIFO, 0); });
}
WHYGRAD_REPLACE(mkfifoat, overlay_mkfifoat);

int overlay_mkfifo(const char* path, mode_t mode) { return overlay_mkfifoat(AT_FDCWD, path, mode); }
WHYGRAD_REPLACE(mkfifo, overlay_mkfifo);

int overlay_symlinkat(const char* target, int folder, const char* path) {
  return creating(folder, path,
                  [&](int from, const char* at) { return kernel(SYS_symlinkat, target, from, at); });
}
WHYGRAD_REPLACE(symlinkat, overlay_symlinkat);

int overlay_symlink(const char* target, const char* path) {
  return overlay_symlinkat(target, AT_FDCWD, path);
}
WHYGRAD_REPLACE(symlink, overlay_symlink);

// A link to the real file would be a way to write to it.
int overlay_linkat(int old_folder, const char* old_path, int folder, const char* path, int flags) {
  Entry old(old_folder, old_path, (flags & AT_SYMLINK_FOLLOW) != 0 ? 0 : AT_SYMLINK_NOFOLLOW);
  if (const Result error = copy_up(old)) return with_errno(error);
  return creating(folder, path, [&](int from, const char* at) {
    return kernel(SYS_linkat, old.folder, old.location().c_str(), from, at, flags);
  });
}
WHYGRAD_REPLACE(linkat, overlay_linkat);

int overlay_link(const char* old_path, const char* path) {
  return overlay_linkat(AT_FDCWD, old_path, AT_FDCWD, path, 0);
}
WHYGRAD_REPLACE(link, overlay_link);

int overlay_unlinkat(int folder, const char* path, int flags) {
  return with_errno(remove_entry(Entry(folder, path, AT_SYMLINK_NOFOLLOW), (flags & AT_REMOVEDIR) != 0));
}
WHYGRAD_REPLACE(unlinkat, overlay_unlinkat);

int overlay_unlink(const char* path) { return overlay_unlinkat(AT_FDCWD, path, 0); }
WHYGRAD_REPLACE(unlink, overlay_unlink);

int overlay_rmdir(const char* path) { return overlay_unlinkat(AT_FDCWD, path, AT_REMOVEDIR); }
WHYGRAD_REPLACE(rmdir, overlay_rmdir);

int overlay_remove(const char* path) {
  const int result = overlay_unlink(path);
  return result != 0 && errno == EISDIR ? overlay_rmdir(path) : result;
}
WHYGRAD_REPLACE(remove, overlay_remove);

int overlay_renameat2(int old_folder, const char* old_path, int folder, const char* path, unsigned flags) {
  Entry from(old_folder, old_path, AT_SYMLINK_NOFOLLOW);
  Entry to(folder, path, AT_SYMLINK_NOFOLLOW);
  return with_errno(move_entry(from, to, flags));
}
WHYGRAD_REPLACE(renameat2, overlay_renameat2);

int overlay_renameat(int old_folder, const char* old_path, int folder, const char* path) {
  return overlay_renameat2(old_folder, old_path, folder, path, 0);
}
WHYGRAD_REPLACE(renameat, overlay_renameat);

int overlay_rename(const char* old_path, const char* path) {
  return overlay_renameat(AT_FDCWD, old_path, AT_FDCWD, path);
}
WHYGRAD_REPLACE(rename, overlay_rename);

// A data loader's workers pass tensors through a socket in the temporary folder. An address holds only about
// a hundred bytes, so the socket gets a short name in our own folder, and the copy is a link to that.
int overlay_bind(int socket, const sockaddr* address, socklen_t size) {
  const Path path = socket_path(address, size);
  Entry entry(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW);
  if (entry.is_outside) return with_errno(kernel(SYS_bind, socket, address, size));
  if (const Result error = prepare_to_create(entry))
    return with_errno(error == -EEXIST ? -EADDRINUSE : error);
  unsigned random = 0;
  kernel(SYS_getrandom, &random, sizeof random, 0);
  char name[16];
  std::snprintf(name, sizeof name, "/%08x", random);
  const Path place{own_folder(), name};
  if (const Result error = call_with_address(SYS_bind, socket, place.view())) return with_errno(error);
  return with_errno(kernel(SYS_symlinkat, place.c_str(), AT_FDCWD, entry.location().c_str()));
}
WHYGRAD_REPLACE(bind, overlay_bind);

int overlay_connect(int socket, const sockaddr* address, socklen_t size) {
  const Path path = socket_path(address, size);
  if (path.empty()) return with_errno(kernel(SYS_connect, socket, address, size));
  return reading(Entry(AT_FDCWD, path.c_str()),
                 [&](int, const char* at) { return call_with_address(SYS_connect, socket, at); });
}
WHYGRAD_REPLACE(connect, overlay_connect);

}  // extern "C"

}  // namespace whygrad::overlay
