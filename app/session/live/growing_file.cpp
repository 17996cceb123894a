#include "app/session/live/growing_file.hpp"

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <sstream>

#include <fcntl.h>

namespace whygrad::session {
namespace {

// Far past any trace's end, since some network file systems keep others from reading what is locked.
constexpr off_t writers_byte = off_t{1} << 48;
constexpr off_t followers_byte = writers_byte + 1;

struct flock lock_on(off_t byte, short type) {
  struct flock lock {};
  lock.l_type = type;
  lock.l_whence = SEEK_SET;
  lock.l_start = byte;
  lock.l_len = 1;
  return lock;
}

bool set_lock(const Descriptor& file, off_t byte, short type) {
  struct flock lock = lock_on(byte, type);
  return fcntl(file.get(), F_OFD_SETLK, &lock) == 0;
}

bool is_locked_by_another(const Descriptor& file, off_t byte) {
  struct flock lock = lock_on(byte, F_WRLCK);
  return fcntl(file.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

// Merely opening a pipe disturbs whoever is at its other end.
Descriptor open_regular(const std::string& path, int mode) {
  std::error_code missing;
  return Descriptor(std::filesystem::is_regular_file(path, missing) ? open(path.c_str(), mode | O_CLOEXEC)
                                                                    : -1);
}

// The folder around a path, and the byte of it that stands for the path's name.
std::pair<Descriptor, off_t> place_in_its_folder(const std::string& path) {
  std::error_code unknown;
  std::filesystem::path named = std::filesystem::absolute(path, unknown).lexically_normal();
  if (!named.has_filename()) named = named.parent_path();
  return {Descriptor(open(named.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)),
          static_cast<off_t>(std::hash<std::string>()(named.filename()) >> 2)};
}

}  // namespace

Descriptor claim_for_writing(const std::string& path) {
  Descriptor file = open_regular(path, O_WRONLY);
  return set_lock(file, writers_byte, F_WRLCK) ? std::move(file) : Descriptor();
}

bool is_being_written(const std::string& path) {
  return is_locked_by_another(open_regular(path, O_RDONLY), writers_byte);
}

Descriptor announce_saving(const std::string& path) {
  auto [folder, byte] = place_in_its_folder(path);
  set_lock(folder, byte, F_RDLCK);
  return std::move(folder);
}

void withdraw(const Descriptor& announcement) {
  struct flock all = lock_on(0, F_UNLCK);
  all.l_len = 0;
  fcntl(announcement.get(), F_OFD_SETLK, &all);
}

bool is_announced(const std::string& path) {
  const auto [folder, byte] = place_in_its_folder(path);
  return is_locked_by_another(folder, byte);
}

void set_following(const Descriptor& file, bool following) {
  set_lock(file, followers_byte, following ? F_RDLCK : F_UNLCK);
}

bool is_followed(const Descriptor& claim) { return is_locked_by_another(claim, followers_byte); }

std::string progress_path(const std::string& trace) { return trace + ".progress"; }

std::string read_progress(const std::string& trace) {
  std::ostringstream text;
  std::error_code missing;
  if (std::filesystem::is_regular_file(progress_path(trace), missing))
    text << std::ifstream(progress_path(trace), std::ios::binary).rdbuf();
  return std::move(text).str();
}

void write_progress(const std::string& trace, const std::string& text) {
  const std::string draft = progress_path(trace) + ".new";
  const bool is_written = (std::ofstream(draft, std::ios::binary) << text << std::flush).good();
  if (!is_written || std::rename(draft.c_str(), progress_path(trace).c_str()) != 0) unlink(draft.c_str());
}

}  // namespace whygrad::session
