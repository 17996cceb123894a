#pragma once

#include "app/overlay/path.hpp"
#include "app/overlay/system.hpp"

namespace whygrad::overlay {

// The library's folder.
std::string_view own_folder();
Path copy_path(std::string_view name);
// The link that tells of this name's origin.
Path origin_path(const Path& name);
// Exists if the trial has made the file of this name in /dev/shm.
Path shared_memory_note(const Path& name);
// The name by which the program knows an open folder, or for AT_FDCWD its working folder.
Result name_of_folder(int folder, Path& name);

// What a path means to the program.
struct Entry {
  // Takes what `openat` does. A link at the end is followed unless `flags` has AT_SYMLINK_NOFOLLOW.
  Entry(int from, const char* path, int flags = 0);
  // What is open under this number. Unless that is a real file or folder, it is `folder` itself.
  static Entry of_open(int descriptor);

  // Where its contents are now, relative to `folder`.
  Path location() const;
  bool is_folder() const { return type == S_IFDIR; }
  bool is_missing() const { return !is_outside && type == 0; }
  // Why it cannot be read, or 0.
  Result absence() const { return error != 0 ? error : is_missing() ? -ENOENT : 0; }

  Result error = 0;               // of the way to it
  bool is_outside = false;        // a device, a file of the kernel's or of our own folder, or `folder` itself
  bool is_shared_memory = false;  // that the trial has made, which is outside too
  int folder = AT_FDCWD;
  Path name;        // absolute, and without links
  Path origin;      // the real file behind it; empty if there is none
  mode_t type = 0;  // 0 if it does not exist
  bool is_copied = true;

 private:
  bool walk(Path& path, bool follows, int& links);
  void descend(std::string_view part);
  bool leaves_overlay() const;
};

}  // namespace whygrad::overlay
