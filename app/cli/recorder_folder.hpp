#pragma once

#include <filesystem>
#include <string>

namespace whygrad::cli {

// A private temporary folder that holds the Python recorder and the traces it writes, for one run.
class RecorderFolder {
 public:
  RecorderFolder();
  RecorderFolder(const RecorderFolder&) = delete;
  RecorderFolder& operator=(const RecorderFolder&) = delete;
  ~RecorderFolder();

  std::string traces() const { return root_ / "traces"; }
  // PYTHONPATH, led by the folder whose `sitecustomize` starts the recorder.
  std::string python_path() const;

 private:
  void unpack() const;
  void remove() const;

  std::filesystem::path root_;
};

}  // namespace whygrad::cli
