// The C library's functions that load code, such as what a compiler has just made in the trial.
#include <alloca.h>
#include <spawn.h>

#include "app/overlay/entry.hpp"
#include "app/overlay/layout.hpp"

namespace whygrad::overlay {
namespace {

using Words = char* const*;
using Spawn = int(pid_t*, const char*, const posix_spawn_file_actions_t*, const posix_spawnattr_t*, Words,
                  Words);

Original<int(const char*, Words, Words)> original_execvpe("execvpe");
Original<Spawn> original_spawn("posix_spawn");
Original<Spawn> original_spawnp("posix_spawnp");
Original<void*(const char*, int)> original_dlopen("dlopen");

bool is_script(const Path& path) {
  char start[2]{};
  const Result file = kernel(SYS_openat, AT_FDCWD, path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  kernel(SYS_read, file, start, sizeof start);
  kernel(SYS_close, file);
  return start[0] == '#' && start[1] == '!';
}

// The kernel passes a script's path on to its interpreter, which is to see it as it was given.
Path path_to_load(const char* path) {
  if (std::strchr(path, '/') == nullptr) return {path};
  const Entry entry(AT_FDCWD, path);
  if (entry.absence() != 0 || entry.is_outside) return {path};
  const bool is_there = kernel(SYS_faccessat, AT_FDCWD, path, F_OK) == 0;
  return is_there && (entry.location().view() == entry.name.view() || is_script(entry.location()))
             ? Path{path}
             : entry.location();
}

// A wrapper may set LD_PRELOAD for an allocator of its own, or clear the environment.
template <typename Start>
int with_overlay(Words environment, Start start) {
  constexpr std::string_view variable = "LD_PRELOAD=";
  const Path library{own_folder(), "/", library_name};
  std::size_t count = 0;
  while (environment != nullptr && environment[count] != nullptr) ++count;
  auto** words = static_cast<char**>(alloca((count + 2) * sizeof(char*)));
  char** end = words;
  const char* others = "";
  for (std::size_t i = 0; i < count; ++i) {
    if (std::string_view(environment[i]).starts_with(variable)) {
      others = environment[i] + variable.size();
    } else {
      *end++ = environment[i];
    }
  }
  if (std::strstr(others, library.c_str()) != nullptr) return start(environment);
  Path preload{variable, others, *others != '\0' ? ":" : "", library.view()};
  *end++ = preload.data();
  *end = nullptr;
  return start(words);
}

// Null if the path will do as it is. It is not inlined, so that its caller has nothing on the stack.
[[gnu::noinline]] const char* moved_library(const char* path) {
  static thread_local char moved[PATH_MAX + 1];
  const Path place = path_to_load(path);
  if (place.view() == path) return nullptr;
  return static_cast<char*>(std::memcpy(moved, place.c_str(), place.view().size() + 1));
}

}  // namespace

extern "C" {

int overlay_execve(const char* path, Words arguments, Words environment) {
  return with_overlay(environment, [&](Words words) {
    return with_errno(kernel(SYS_execve, path_to_load(path).c_str(), arguments, words));
  });
}
WHYGRAD_REPLACE(execve, overlay_execve);

int overlay_execv(const char* path, Words arguments) { return overlay_execve(path, arguments, environ); }
WHYGRAD_REPLACE(execv, overlay_execv);

int overlay_execvpe(const char* path, Words arguments, Words environment) {
  return with_overlay(environment, [&](Words words) {
    return original_execvpe(path_to_load(path).c_str(), arguments, words);
  });
}
WHYGRAD_REPLACE(execvpe, overlay_execvpe);

int overlay_execvp(const char* path, Words arguments) { return overlay_execvpe(path, arguments, environ); }
WHYGRAD_REPLACE(execvp, overlay_execvp);

int overlay_spawn(pid_t* child, const char* path, const posix_spawn_file_actions_t* actions,
                  const posix_spawnattr_t* attributes, Words arguments, Words environment) {
  return with_overlay(environment, [&](Words words) {
    return original_spawn(child, path_to_load(path).c_str(), actions, attributes, arguments, words);
  });
}
WHYGRAD_REPLACE(posix_spawn, overlay_spawn);

int overlay_spawnp(pid_t* child, const char* path, const posix_spawn_file_actions_t* actions,
                   const posix_spawnattr_t* attributes, Words arguments, Words environment) {
  return with_overlay(environment, [&](Words words) {
    return original_spawnp(child, path_to_load(path).c_str(), actions, attributes, arguments, words);
  });
}
WHYGRAD_REPLACE(posix_spawnp, overlay_spawnp);

// `dlopen` searches the RUNPATH of the library that its return address lies in. So this must end in a tail
// call, which compilers make only when they optimise.
void* overlay_dlopen(const char* path, int flags) {
  const char* moved = path != nullptr ? moved_library(path) : nullptr;
  return original_dlopen(moved != nullptr ? moved : path, flags);
}
WHYGRAD_REPLACE(dlopen, overlay_dlopen);

}  // extern "C"

}  // namespace whygrad::overlay
