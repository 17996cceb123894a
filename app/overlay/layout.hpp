#pragma once

// The overlay is a library that every process of a trial preloads. It replaces the C library's functions that
// take a path, so that writes go to scratch copies and reads see those copies, whether they come from Python,
// a native saver or a shell. The kernel's overlayfs does the same, but needs privileges that containers and
// many clusters withhold.
//
// All state is in the library's own folder, so the processes share it. That folder is used as it is.
namespace whygrad::overlay {

inline constexpr const char* library_name = "overlay.so";

// The copy of `/a/b` is `FOLDER/files/a/b`. A folder there adds to the real one of its name.
inline constexpr const char* copies_name = "files";

// A symbolic link `FOLDER/files/a/.whygrad-origins/b` says that the real `/a/b` is out of sight, since it was
// removed or renamed. Its target is the real file or folder that has been renamed to `/a/b`, or `no_origin`.
inline constexpr const char* origins_name = ".whygrad-origins";
inline constexpr const char* no_origin = "none";

// A file that a trial makes directly in this folder is made there indeed, since a GPU's driver pins no pages
// of a disk. `FOLDER/shared-memory/NAME` says so, and whygrad removes it afterwards.
inline constexpr const char* shared_memory_folder = "/dev/shm";
inline constexpr const char* shared_memory_notes_name = "shared-memory";

// The link `FOLDER/too-large` names the first file that was not copied, as it has more megabytes than the
// limit or found no room.
inline constexpr const char* too_large_name = "too-large";
inline constexpr const char* copy_limit_variable = "WHYGRAD_TRIAL_MEGABYTES";
inline constexpr long usual_copy_limit = 2048;

}  // namespace whygrad::overlay
