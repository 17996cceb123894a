#include "app/overlay/changes.hpp"

#include <cstdio>

#include "app/overlay/copying.hpp"
#include "app/overlay/layout.hpp"
#include "app/overlay/listing.hpp"

namespace whygrad::overlay {
namespace {

// Another process may be making the same.
Result unless_it_exists(Result result) { return result == -EEXIST ? 0 : result; }

Result make_parents(Path path) {
  if (type_of(Path{path.parent()}.c_str()) == S_IFDIR) return 0;
  for (char* slash = path.data() + own_folder().size(); (slash = std::strchr(slash + 1, '/')) != nullptr;) {
    *slash = '\0';
    if (const Result error = unless_it_exists(kernel(SYS_mkdirat, AT_FDCWD, path.c_str(), 0777)))
      return error;
    *slash = '/';
  }
  return 0;
}

Result copy_link(const char* from, const char* to) {
  Path target;
  const Result size = kernel(SYS_readlinkat, AT_FDCWD, from, target.data(), PATH_MAX);
  if (size < 0) return size;
  target.resize(size);
  return kernel(SYS_symlinkat, target.c_str(), AT_FDCWD, to);
}

Result set_origin(const Path& name, const Path& origin) {
  const Path link = origin_path(name);
  if (const Result error = make_parents(link)) return error;
  if (!origin.empty() || type_of(link.c_str()) != 0) kernel(SYS_unlinkat, AT_FDCWD, link.c_str(), 0);
  return unless_it_exists(
      kernel(SYS_symlinkat, origin.empty() ? no_origin : origin.c_str(), AT_FDCWD, link.c_str()));
}

void remove_origins_in(const Path& copy) {
  const Path origins{copy.view(), "/", origins_name};
  for (Stream links(origins.c_str()); const dirent* link = links.next();)
    kernel(SYS_unlinkat, links.folder(), link->d_name, 0);
  kernel(SYS_unlinkat, AT_FDCWD, origins.c_str(), AT_REMOVEDIR);
}

// A name that the trial has removed may still be another program's.
bool is_new_shared_memory(const Entry& entry) {
  return entry.error == 0 && entry.name.parent() == shared_memory_folder &&
         type_of(origin_path(entry.name).c_str()) == 0;
}

Result prepare_shared_memory(Entry& entry) {
  entry.is_outside = entry.is_shared_memory = true;
  return unless_it_exists(kernel(SYS_symlinkat, ".", AT_FDCWD, shared_memory_note(entry.name).c_str()));
}

// Rotating a checkpoint then copies nothing.
Result rename_real_file(const Entry& from, const Entry& to) {
  if (const Result error = set_origin(to.name, from.origin)) return error;
  kernel(SYS_unlinkat, AT_FDCWD, copy_path(to.name.view()).c_str(), 0);
  return set_origin(from.name, {});
}

Result check_move(const Entry& from, const Entry& to, unsigned flags) {
  if ((flags & ~RENAME_NOREPLACE) != 0) return -EINVAL;
  if (!to.is_missing() && flags != 0) return -EEXIST;
  if (from.name.view() == to.name.view()) return 0;
  if (from.is_folder() && is_within(to.name.view(), from.name.view())) return -EINVAL;
  if (!to.is_missing() && from.is_folder() != to.is_folder()) return to.is_folder() ? -EISDIR : -ENOTDIR;
  return 0;
}

}  // namespace

Result copy_up(Entry& entry, bool with_contents) {
  if (entry.absence() != 0 || entry.is_outside || entry.is_copied) return entry.absence();
  const Path copy = copy_path(entry.name.view());
  Result result = make_parents(copy);
  if (result != 0) return result;
  switch (entry.type) {
    case S_IFDIR:
      result = kernel(SYS_mkdirat, AT_FDCWD, copy.c_str(), 0777);
      break;
    case S_IFREG:
      result = copy_file(entry, with_contents);
      break;
    case S_IFLNK:
      result = copy_link(entry.origin.c_str(), copy.c_str());
      break;
    default:
      result = -EPERM;
  }
  entry.is_copied = unless_it_exists(result) == 0;
  return unless_it_exists(result);
}

Result prepare_to_create(Entry& entry) {
  if (entry.error != 0 || entry.is_outside) return entry.error;
  if (!entry.is_missing()) return -EEXIST;
  entry.is_copied = true;
  return make_parents(entry.location());
}

Result prepare_to_open(Entry& entry, int flags) {
  if (entry.is_missing() && (flags & O_CREAT) != 0)
    return is_new_shared_memory(entry) ? prepare_shared_memory(entry) : prepare_to_create(entry);
  if (entry.absence() != 0 || entry.is_outside) return entry.absence();
  if ((flags & O_CREAT) != 0 && (flags & O_EXCL) != 0) return -EEXIST;
  if ((flags & O_TMPFILE) == O_TMPFILE) {
    entry.is_outside = true;
    entry.name = {own_folder()};
    return 0;
  }
  const bool writes = (flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC) != 0;
  return writes && entry.type == S_IFREG ? copy_up(entry, (flags & O_TRUNC) == 0) : 0;
}

Result remove_entry(const Entry& entry, bool as_folder) {
  if (entry.absence() != 0) return entry.absence();
  const int flags = as_folder ? AT_REMOVEDIR : 0;
  if (entry.is_outside) {
    const Result result = kernel(SYS_unlinkat, entry.folder, entry.name.c_str(), flags);
    if (result == 0 && entry.is_shared_memory)
      kernel(SYS_unlinkat, AT_FDCWD, shared_memory_note(entry.name).c_str(), 0);
    return result;
  }
  if (entry.is_folder() != as_folder) return as_folder ? -ENOTDIR : -EISDIR;
  if (as_folder && !Listing(entry).is_empty()) return -ENOTEMPTY;
  if (const Result error = set_origin(entry.name, {})) return error;
  if (!entry.is_copied) return 0;
  const Path copy = copy_path(entry.name.view());
  if (as_folder) remove_origins_in(copy);
  return kernel(SYS_unlinkat, AT_FDCWD, copy.c_str(), flags);
}

// Real files stay where they are, and the new name leads to them.
Result move_entry(Entry& from, Entry& to, unsigned flags) {
  if (from.absence() != 0 || to.error != 0) return from.absence() != 0 ? from.absence() : to.error;
  for (Entry* entry : {&from, &to}) entry->is_outside &= !entry->is_shared_memory;
  if (from.is_outside != to.is_outside) return -EXDEV;
  if (from.is_outside)
    return kernel(SYS_renameat2, from.folder, from.name.c_str(), to.folder, to.name.c_str(), flags);
  if (const Result error = check_move(from, to, flags); error != 0 || from.name.view() == to.name.view())
    return error;
  if (from.type == S_IFREG && !from.is_copied) return rename_real_file(from, to);
  const Path copy = copy_path(to.name.view());
  Result result = to.is_folder() ? remove_entry(to, true) : 0;
  if (result == 0) result = copy_up(from);
  if (result == 0) result = from.is_folder() ? set_origin(to.name, from.origin) : make_parents(copy);
  if (result == 0) result = set_origin(from.name, {});
  if (result != 0) return result;
  return kernel(SYS_renameat2, AT_FDCWD, copy_path(from.name.view()).c_str(), AT_FDCWD, copy.c_str(), 0);
}

}  // namespace whygrad::overlay
