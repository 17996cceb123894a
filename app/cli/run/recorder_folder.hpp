#pragma once

#include <filesystem>
#include <string>

#include "app/session/descriptor.hpp"

namespace whygrad::cli {

// A private temporary folder that holds the Python recorder and the traces it writes, for one run.
class RecorderFolder {
 public:
  // Also removes the folders of earlier runs whose processes were all killed at once.
  RecorderFolder();
  RecorderFolder(const RecorderFolder&) = delete;
  RecorderFolder& operator=(const RecorderFolder&) = delete;
  ~RecorderFolder() { remove(); }

  std::string traces() const { return root_ / "traces"; }
  std::string stop_file() const { return root_ / "traces" / "stop"; }
  std::string signal_receipts() const { return root_ / "signals"; }
  // PYTHONPATH, led by the folders whose `sitecustomize` starts the recorder.
  std::string python_path() const;

  // Why a recorder could not write here now. Empty if it could.
  std::string write_error() const;
  void remove() const;

 private:
  void unpack();

  std::filesystem::path root_;
  Descriptor lock_;
};

}  // namespace whygrad::cli
