// The C library's functions that make files in /dev/shm. Those stay until they are removed, which a process
// that is killed cannot do: OpenMP, `multiprocessing` and NCCL would each leave some behind in every trial.
#include "app/overlay/changes.hpp"
#include "app/overlay/layout.hpp"

namespace whygrad::overlay {
namespace {

Original<void*(const char*, int, ...)> original_sem_open("sem_open");

// Its error is set unless the name is that of one file.
Entry shared_memory_entry(std::string_view prefix, const char* name) {
  name += std::strspn(name, "/");
  Entry entry(AT_FDCWD, Path{shared_memory_folder, "/", prefix, name}.c_str(), AT_SYMLINK_NOFOLLOW);
  if (*name == '\0' || std::strchr(name, '/') != nullptr) entry.error = -EINVAL;
  return entry;
}

}  // namespace

extern "C" {

// A segment that is there already belongs to a server, such as CUDA's MPS, which would not see a copy.
int overlay_shm_open(const char* name, int flags, mode_t mode) {
  Entry entry = shared_memory_entry("", name);
  if (entry.absence() != 0 || (flags & O_TRUNC) != 0) {
    if (const Result error = prepare_to_open(entry, flags)) return with_errno(error);
  }
  return with_errno(
      kernel(SYS_openat, AT_FDCWD, entry.location().c_str(), flags | O_NOFOLLOW | O_CLOEXEC, mode));
}
WHYGRAD_REPLACE(shm_open, overlay_shm_open);

int overlay_shm_unlink(const char* name) {
  return with_errno(remove_entry(shared_memory_entry("", name), false));
}
WHYGRAD_REPLACE(shm_unlink, overlay_shm_unlink);

void* overlay_sem_open(const char* name, int flags, mode_t mode, unsigned value) {
  if (Entry entry = shared_memory_entry("sem.", name); entry.is_missing()) prepare_to_open(entry, flags);
  return original_sem_open(name, flags, mode, value);
}
WHYGRAD_REPLACE(sem_open, overlay_sem_open);

}  // extern "C"

}  // namespace whygrad::overlay
