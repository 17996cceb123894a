#include "app/overlay/entry.hpp"

#include <cstdio>

#include "app/overlay/changes.hpp"
#include "app/overlay/layout.hpp"

namespace whygrad::overlay {
namespace {

constexpr int most_links = 40;

Result read_link(const char* path, Path& target) {
  const Result size = kernel(SYS_readlinkat, AT_FDCWD, path, target.data(), PATH_MAX);
  target.resize(size < 0 ? 0 : size);
  return size;
}

Result place_of(int descriptor, Path& place) {
  char link[32];
  std::snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  return read_link(link, place);
}

// The kernel tells a program the true place of a folder that only exists as a copy.
std::string_view without_copies_folder(std::string_view path) {
  if (const Path copies = copy_path(""); is_within(path, copies.view()))
    path.remove_prefix(copies.view().size());
  return path;
}

// `dladdr` takes a lock, which a forked child may find taken.
[[gnu::constructor]] void find_own_folder_early() { own_folder(); }

}  // namespace

std::string_view own_folder() {
  static std::atomic<const char*> library = nullptr;
  if (Dl_info info{}; library == nullptr && dladdr(&library, &info) != 0) library = info.dli_fname;
  const std::string_view path = library.load();
  return {path.data(), path.rfind('/')};
}

Path copy_path(std::string_view name) { return {own_folder(), "/", copies_name, name}; }

Path origin_path(const Path& name) {
  return {own_folder(), "/", copies_name, name.parent(), "/", origins_name, "/", name.last()};
}

Path shared_memory_note(const Path& name) {
  return {own_folder(), "/", shared_memory_notes_name, "/", name.last()};
}

Result name_of_folder(int folder, Path& name) {
  Path place;
  if (folder == AT_FDCWD) {
    const Result size = kernel(SYS_getcwd, place.data(), PATH_MAX);
    if (size < 0) return size;
    place.resize(size - 1);
  } else if (place_of(folder, place) < 0) {
    return -EBADF;
  }
  name.append(without_copies_folder(place.view()));
  if (name.empty()) name.append("/");
  return name.view().starts_with('/') ? 0 : -ENOTDIR;
}

Entry::Entry(int from, const char* path, int flags) {
  if (path == nullptr || *path == '\0') {
    is_outside = true;
    folder = from;
    return;
  }
  Path whole;
  if (*path != '/') {
    error = name_of_folder(from, whole);
    if (error != 0) return;
    whole.append("/");
  }
  whole.append(path);
  const bool follows = (flags & AT_SYMLINK_NOFOLLOW) == 0 || whole.view().ends_with('/');
  for (int links = 0; !walk(whole, follows, links);) continue;
  if (error == 0 && !is_outside && type != 0 && !is_folder() && whole.view().ends_with('/')) error = -ENOTDIR;
  // An open folder must lead back to its name, which the real one does not once it has been renamed.
  if (error == 0 && !is_outside && is_folder() && !is_copied && origin.view() != name.view())
    error = copy_up(*this);
}

Entry Entry::of_open(int descriptor) {
  Path place;
  struct stat status {};
  const bool is_real = kernel(SYS_fstat, descriptor, &status) == 0 && status.st_nlink > 0 &&
                       (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) &&
                       place_of(descriptor, place) > 0 && !is_within(place.view(), own_folder());
  return {descriptor, is_real ? place.c_str() : nullptr};
}

Path Entry::location() const {
  if (is_outside) return name;
  if (name.empty()) return {"/"};
  const bool is_real_folder = is_folder() && origin.view() == name.view();
  return is_copied && !is_real_folder ? copy_path(name.view()) : origin;
}

// Returns false if a link or a `..` has changed the path, so that the walk must begin again.
bool Entry::walk(Path& path, bool follows, int& links) {
  name.resize(0);
  origin.resize(0);
  type = S_IFDIR;
  is_copied = true;
  error = path.is_too_long() ? -ENAMETOOLONG : 0;
  for (const char* rest = without_copies_folder(path.view()).data(); error == 0;) {
    const char* begin = rest + std::strspn(rest, "/");
    const std::string_view part(begin, std::strcspn(begin, "/"));
    if (part.empty()) break;
    rest = begin + part.size();
    const bool is_last = rest[std::strspn(rest, "/")] == '\0';
    if (!is_folder()) {
      error = type == 0 ? -ENOENT : -ENOTDIR;
    } else if (part == "..") {
      path = {name.parent(), rest};
      return false;
    } else if (part != ".") {
      descend(part);
      is_shared_memory = name.parent() == shared_memory_folder && type == S_IFREG &&
                         origin.view() == name.view() && type_of(shared_memory_note(name).c_str()) != 0;
      is_outside = leaves_overlay();
      if (is_outside) {
        name.append(rest);
        break;
      }
      if (type != S_IFLNK || (is_last && !follows)) continue;
      Path target;
      if (++links > most_links || read_link(location().c_str(), target) < 0) {
        error = -ELOOP;
        break;
      }
      const bool is_absolute = target.view().starts_with('/');
      path = is_absolute ? Path{target.view(), rest} : Path{name.parent(), "/", target.view(), rest};
      return false;
    }
  }
  return true;
}

void Entry::descend(std::string_view part) {
  const bool has_origin = name.empty() || !origin.empty();
  name.append("/");
  name.append(part);
  if (has_origin) {
    origin.append("/");
    origin.append(part);
  }
  type = 0;
  if (is_copied) {
    if (Path told; read_link(origin_path(name).c_str(), told) > 0)
      origin = told.view() == no_origin ? Path() : told;
    type = type_of(copy_path(name.view()).c_str());
    is_copied = type != 0;
  }
  const mode_t real_type = origin.empty() || (is_copied && !is_folder()) ? 0 : type_of(origin.c_str());
  if (!is_copied) type = real_type;
  if (real_type == 0 || real_type != type) origin.resize(0);
}

bool Entry::leaves_overlay() const {
  const std::string_view path = name.view();
  if (name.parent() == "/dev") return path != shared_memory_folder;
  return is_shared_memory || path == "/proc" || path == "/sys" || path == own_folder();
}

}  // namespace whygrad::overlay
