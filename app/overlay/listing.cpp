#include "app/overlay/listing.hpp"

#include <cstdlib>
#include <new>

#include "app/overlay/changes.hpp"
#include "app/overlay/layout.hpp"

namespace whygrad::overlay {
namespace {

Original<DIR*(int)> original_fdopendir("fdopendir");
Original<dirent*(DIR*)> original_readdir("readdir64");
Original<void(DIR*)> original_rewinddir("rewinddir");
Original<int(DIR*)> original_closedir("closedir");

constexpr int folder_flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;

// The program's streams of folders that have changed. There is no lock that a forked child could find taken.
struct Slot {
  std::atomic<DIR*> stream;
  Listing* listing;
};
Slot slots[128];

Slot* slot_of(DIR* stream) {
  for (Slot& slot : slots) {
    if (slot.stream == stream) return &slot;
  }
  return nullptr;
}

bool attach_listing(DIR* stream, const Entry& folder) {
  void* memory = std::malloc(sizeof(Listing));
  for (Slot& slot : slots) {
    if (DIR* none = nullptr; memory == nullptr || !slot.stream.compare_exchange_strong(none, stream))
      continue;
    slot.listing = new (memory) Listing(folder);
    return true;
  }
  std::free(memory);
  return false;
}

}  // namespace

Stream::Stream(const char* path) {
  const Result folder = kernel(SYS_openat, AT_FDCWD, path, folder_flags);
  if (folder >= 0) stream_ = original_fdopendir(static_cast<int>(folder));
}

Stream::~Stream() {
  if (stream_ != nullptr) original_closedir(stream_);
}

dirent* Stream::next() { return stream_ != nullptr ? original_readdir(stream_) : nullptr; }

void Stream::rewind() {
  if (stream_ != nullptr) original_rewinddir(stream_);
}

bool Stream::has(const char* name) const {
  struct stat status {};
  return stream_ != nullptr && kernel(SYS_newfstatat, folder(), name, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

bool Stream::has_origin(const char* name) const {
  char first = 0;
  return stream_ != nullptr && kernel(SYS_readlinkat, folder(), name, &first, 1) == 1 && first == '/';
}

Listing::Listing(const Entry& folder)
    : real_(folder.name.empty() ? "/" : folder.origin.c_str()),
      copies_(copy_path(folder.name.view()).c_str()),
      origins_(Path{copy_path(folder.name.view()).view(), "/", origins_name}.c_str()) {}

// `.` and `..` are in the folder of origins too, so they come from the copy if there is one.
dirent* Listing::next() {
  while (dirent* real = real_.next()) {
    if (!origins_.has(real->d_name)) return real;
  }
  while (dirent* renamed = origins_.next()) {
    renamed->d_type = DT_UNKNOWN;
    if (origins_.has_origin(renamed->d_name)) return renamed;
  }
  while (dirent* copy = copies_.next()) {
    const bool was_listed =
        origins_.has(copy->d_name) ? origins_.has_origin(copy->d_name) : real_.has(copy->d_name);
    if (!was_listed && std::strcmp(copy->d_name, origins_name) != 0) return copy;
  }
  return nullptr;
}

void Listing::rewind() {
  real_.rewind();
  origins_.rewind();
  copies_.rewind();
}

bool Listing::is_empty() {
  while (const dirent* entry = next()) {
    if (const std::string_view name = entry->d_name; name != "." && name != "..") return false;
  }
  return true;
}

extern "C" {

DIR* overlay_fdopendir(int descriptor) {
  DIR* stream = original_fdopendir(descriptor);
  const Entry folder(descriptor, ".");
  const bool has_changed = folder.absence() == 0 && !folder.is_outside && folder.is_copied;
  if (stream == nullptr || !has_changed || attach_listing(stream, folder)) return stream;
  original_closedir(stream);
  errno = EMFILE;
  return nullptr;
}
WHYGRAD_REPLACE(fdopendir, overlay_fdopendir);

DIR* overlay_opendir(const char* path) {
  const int descriptor = reading(Entry(AT_FDCWD, path), [](int folder, const char* at) {
    return kernel(SYS_openat, folder, at, folder_flags);
  });
  return descriptor < 0 ? nullptr : overlay_fdopendir(descriptor);
}
WHYGRAD_REPLACE(opendir, overlay_opendir);

dirent* overlay_readdir(DIR* stream) {
  Slot* slot = slot_of(stream);
  return slot != nullptr ? slot->listing->next() : original_readdir(stream);
}
WHYGRAD_REPLACE(readdir, overlay_readdir);
WHYGRAD_REPLACE(readdir64, overlay_readdir);

void overlay_rewinddir(DIR* stream) {
  if (Slot* slot = slot_of(stream)) slot->listing->rewind();
  original_rewinddir(stream);
}
WHYGRAD_REPLACE(rewinddir, overlay_rewinddir);

int overlay_closedir(DIR* stream) {
  if (Slot* slot = stream != nullptr ? slot_of(stream) : nullptr) {
    slot->listing->~Listing();
    std::free(slot->listing);
    slot->stream = nullptr;
  }
  return original_closedir(stream);
}
WHYGRAD_REPLACE(closedir, overlay_closedir);

}  // extern "C"

}  // namespace whygrad::overlay
