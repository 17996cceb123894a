// The C library's functions that open a file. Those that call `open` inside it need replacing too.
#include <cstdio>
#include <type_traits>

#include <spawn.h>

#include "app/overlay/changes.hpp"

namespace whygrad::overlay {
namespace {

Original<FILE*(const char*, const char*)> original_fopen("fopen64");
Original<FILE*(const char*, const char*, FILE*)> original_freopen("freopen64");
Original<int(posix_spawn_file_actions_t*, int, const char*, int, mode_t)> original_addopen(
    "posix_spawn_file_actions_addopen");

template <typename Open>
auto opening(int folder, const char* path, int flags, Open open) -> decltype(open(path)) {
  const bool is_new = (flags & O_CREAT) != 0 && (flags & O_EXCL) != 0;
  Entry entry(folder, path, is_new || (flags & O_NOFOLLOW) != 0 ? AT_SYMLINK_NOFOLLOW : 0);
  if (with_errno(prepare_to_open(entry, flags)) == 0) return open(entry.location().c_str());
  if constexpr (std::is_pointer_v<decltype(open(path))>) {
    return nullptr;
  } else {
    return -1;
  }
}

int flags_of(const char* mode) {
  const int access = *mode != 'r' || std::strchr(mode, '+') != nullptr ? O_RDWR : O_RDONLY;
  const int creation = *mode == 'w' ? O_CREAT | O_TRUNC : *mode == 'a' ? O_CREAT : 0;
  return access | creation | (std::strchr(mode, 'x') != nullptr ? O_EXCL : 0);
}

// Fills in the `XXXXXX` before the suffix until `make` finds the name free.
template <typename Make>
int with_unique_name(char* pattern, int suffix, Make make) {
  constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
  unsigned char random[6]{};
  const std::size_t size = std::strlen(pattern);
  if (suffix < 0 || size < suffix + sizeof random) return with_errno(-EINVAL);
  char* blanks = pattern + size - suffix - sizeof random;
  if (std::strspn(blanks, "X") < sizeof random) return with_errno(-EINVAL);
  while (with_errno(kernel(SYS_getrandom, random, sizeof random, 0)) >= 0) {
    for (std::size_t i = 0; i < sizeof random; ++i) blanks[i] = letters[random[i] % letters.size()];
    if (const int result = make(); result >= 0 || errno != EEXIST) return result;
  }
  return -1;
}

}  // namespace

extern "C" {

int overlay_openat(int folder, const char* path, int flags, mode_t mode) {
  return opening(folder, path, flags,
                 [&](const char* at) { return with_errno(kernel(SYS_openat, AT_FDCWD, at, flags, mode)); });
}
WHYGRAD_REPLACE(openat, overlay_openat);
WHYGRAD_REPLACE(openat64, overlay_openat);
WHYGRAD_REPLACE(__openat_2, overlay_openat);
WHYGRAD_REPLACE(__openat64_2, overlay_openat);

int overlay_open(const char* path, int flags, mode_t mode) {
  return overlay_openat(AT_FDCWD, path, flags, mode);
}
WHYGRAD_REPLACE(open, overlay_open);
WHYGRAD_REPLACE(open64, overlay_open);
WHYGRAD_REPLACE(__open_2, overlay_open);
WHYGRAD_REPLACE(__open64_2, overlay_open);

int overlay_creat(const char* path, mode_t mode) {
  return overlay_open(path, O_WRONLY | O_CREAT | O_TRUNC, mode);
}
WHYGRAD_REPLACE(creat, overlay_creat);
WHYGRAD_REPLACE(creat64, overlay_creat);

FILE* overlay_fopen(const char* path, const char* mode) {
  return opening(AT_FDCWD, path, flags_of(mode), [&](const char* at) { return original_fopen(at, mode); });
}
WHYGRAD_REPLACE(fopen, overlay_fopen);
WHYGRAD_REPLACE(fopen64, overlay_fopen);

FILE* overlay_freopen(const char* path, const char* mode, FILE* stream) {
  if (path == nullptr) return original_freopen(path, mode, stream);
  return opening(AT_FDCWD, path, flags_of(mode),
                 [&](const char* at) { return original_freopen(at, mode, stream); });
}
WHYGRAD_REPLACE(freopen, overlay_freopen);
WHYGRAD_REPLACE(freopen64, overlay_freopen);

int overlay_addopen(posix_spawn_file_actions_t* actions, int number, const char* path, int flags,
                    mode_t mode) {
  const int result = opening(AT_FDCWD, path, flags, [&](const char* at) {
    return original_addopen(actions, number, at, flags, mode);
  });
  return result < 0 ? errno : result;
}
WHYGRAD_REPLACE(posix_spawn_file_actions_addopen, overlay_addopen);

FILE* overlay_tmpfile() {
  const int file = overlay_open("/", O_TMPFILE | O_RDWR, S_IRUSR | S_IWUSR);
  return file < 0 ? nullptr : fdopen(file, "w+");
}
WHYGRAD_REPLACE(tmpfile, overlay_tmpfile);
WHYGRAD_REPLACE(tmpfile64, overlay_tmpfile);

int overlay_mkostemps(char* pattern, int suffix, int flags) {
  return with_unique_name(pattern, suffix, [&] {
    return overlay_open(pattern, (flags & ~O_ACCMODE) | O_RDWR | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
  });
}
WHYGRAD_REPLACE(mkostemps, overlay_mkostemps);
WHYGRAD_REPLACE(mkostemps64, overlay_mkostemps);

int overlay_mkostemp(char* pattern, int flags) { return overlay_mkostemps(pattern, 0, flags); }
WHYGRAD_REPLACE(mkostemp, overlay_mkostemp);
WHYGRAD_REPLACE(mkostemp64, overlay_mkostemp);

int overlay_mkstemps(char* pattern, int suffix) { return overlay_mkostemps(pattern, suffix, 0); }
WHYGRAD_REPLACE(mkstemps, overlay_mkstemps);
WHYGRAD_REPLACE(mkstemps64, overlay_mkstemps);

int overlay_mkstemp(char* pattern) { return overlay_mkostemps(pattern, 0, 0); }
WHYGRAD_REPLACE(mkstemp, overlay_mkstemp);
WHYGRAD_REPLACE(mkstemp64, overlay_mkstemp);

char* overlay_mkdtemp(char* pattern) {
  const auto make = [](int folder, const char* at) { return kernel(SYS_mkdirat, folder, at, S_IRWXU); };
  return with_unique_name(pattern, 0, [&] { return creating(AT_FDCWD, pattern, make); }) < 0 ? nullptr
                                                                                             : pattern;
}
WHYGRAD_REPLACE(mkdtemp, overlay_mkdtemp);

}  // extern "C"

}  // namespace whygrad::overlay
