#pragma once

#include "app/overlay/entry.hpp"

// Changes to what the program sees. None touches a real file.
namespace whygrad::overlay {

// Afterwards `location()` may be written to.
Result copy_up(Entry& entry, bool with_contents = true);
// Afterwards a file may be made at `location()`.
Result prepare_to_create(Entry& entry);
// Either of those, as the flags of `open` ask.
Result prepare_to_open(Entry& entry, int flags);

Result remove_entry(const Entry& entry, bool as_folder);
Result move_entry(Entry& from, Entry& to, unsigned flags);

// Each passes a folder and a path to a system call.
template <typename Call>
int reading(const Entry& entry, Call call) {
  const Result absence = entry.absence();
  return with_errno(absence != 0 ? absence : call(entry.folder, entry.location().c_str()));
}

template <typename Call>
int creating(int folder, const char* path, Call call) {
  Entry entry(folder, path, AT_SYMLINK_NOFOLLOW);
  const Result error = prepare_to_create(entry);
  return with_errno(error != 0 ? error : call(entry.folder, entry.location().c_str()));
}

}  // namespace whygrad::overlay
