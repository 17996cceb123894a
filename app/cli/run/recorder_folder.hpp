#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "app/session/descriptor.hpp"

namespace whygrad::cli {

// Where the recorders of one run write.
struct RecorderOutput {
  std::filesystem::path root;

  std::string traces() const { return root / "traces"; }
  std::string notes() const { return root / "notes"; }
  std::string stop_file() const { return root / "traces" / "stop"; }

  void create() const;
  // Why a recorder could not write here now. Empty if it could.
  std::string write_error() const;
};

// With the folders above it. Throws InputError.
void create_file(const std::filesystem::path& path, std::string_view bytes);

// A private temporary folder that holds the Python recorder and the traces it writes, for one run.
class RecorderFolder {
 public:
  // Also removes the folders of earlier runs whose processes were all killed at once.
  RecorderFolder();
  RecorderFolder(const RecorderFolder&) = delete;
  RecorderFolder& operator=(const RecorderFolder&) = delete;
  ~RecorderFolder() { remove(); }

  const std::filesystem::path& root() const { return root_; }
  bool lies_within(const std::filesystem::path& real_path) const;
  RecorderOutput recorded() const { return {root_}; }
  std::string signal_receipts() const { return root_ / "signals"; }
  // PYTHONPATH, led by the folders whose `sitecustomize` starts the recorder.
  std::string python_path() const;

  void remove() const;

 private:
  void unpack();

  std::filesystem::path root_;
  Descriptor lock_;
};

}  // namespace whygrad::cli
