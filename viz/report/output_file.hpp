#pragma once

#include <csignal>
#include <stdexcept>
#include <string>
#include <string_view>

namespace whygrad::report {

struct OutputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A file's next contents, whole and on the disk, that have yet to take its place. They have its permissions,
// and its owner and extended attributes where the system allows. Symbolic links are followed. Other hard
// links keep the old contents. Throws OutputError.
class Replacement {
 public:
  Replacement(std::string path, std::string_view bytes);
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement() { discard(); }

  // In one step, so a failure or a kill leaves the old file or the new one.
  void commit();

 private:
  void prepare(std::string_view bytes);
  void discard();

  std::string path_;
  std::string target_;     // where its links lead
  std::string temporary_;  // empty while the contents have no name
  int descriptor_ = -1;
};

// Puts off Ctrl-C and its like on this thread for as long as it lives.
class SignalsHeld {
 public:
  SignalsHeld();
  SignalsHeld(const SignalsHeld&) = delete;
  SignalsHeld& operator=(const SignalsHeld&) = delete;
  ~SignalsHeld();

 private:
  sigset_t before_{};
};

// Makes and commits a Replacement. `-` is standard output; that, devices and pipes are written directly.
void write_file(const std::string& path, std::string_view bytes);

}  // namespace whygrad::report
