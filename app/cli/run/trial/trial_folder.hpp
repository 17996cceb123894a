#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "app/cli/run/recorder_folder.hpp"

namespace whygrad::cli {

// Takes all that one trial writes, and holds the files that it sees in the place of the real ones. See
// app/overlay/layout.hpp. Each member throws InputError if it cannot write.
class TrialFolder {
 public:
  explicit TrialFolder(const RecorderFolder& run);
  TrialFolder(const TrialFolder&) = delete;
  TrialFolder& operator=(const TrialFolder&) = delete;
  ~TrialFolder() { discard(); }

  // Also the shared memory that the trial has left.
  void discard() const;

  // Both take a real path.
  void replace(const std::filesystem::path& file, std::string_view bytes) const;
  void hide(const std::filesystem::path& path) const;

  // What makes a process see those.
  std::map<std::string, std::string> environment() const;
  // Throws if the trial was refused a file that is too large, since it was then not the user's job any more.
  void require_all_copies() const;

  std::string root() const { return root_; }
  RecorderOutput recorded() const { return {root_}; }
  std::string output() const { return root_ / "output"; }
  std::string signal_receipts() const { return root_ / "signals"; }

 private:
  std::filesystem::path copy_of(const std::filesystem::path& path) const;
  std::filesystem::path sign() const { return root_.parent_path() / "overlaid"; }

  std::filesystem::path root_;
};

}  // namespace whygrad::cli
