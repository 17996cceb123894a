#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include <zlib.h>

#include "engine/trace/trace.hpp"

namespace whygrad::cli {

// What the first few kilobytes of a trace file tell. Nothing while they hold no whole header, or are damaged.
std::optional<trace::Run> read_beginning(const std::string& path);

// Whether it got as far as the end of its first line.
bool has_whole_line(const std::string& path);

// Follows a trace file as it grows, at a cost that depends on the new bytes alone.
class TraceTail {
 public:
  // In rising order of urgency.
  enum class News : std::uint8_t {
    none,       // at most what keeps count of a long run
    gradients,  // of steps that were only watched
    ops,        // a query or step of a full recording, which a recorder resumes whenever it sees trouble
    end,
  };

  explicit TraceTail(std::string path) : path_(std::move(path)) {}

  // The most urgent since the last call.
  News read();

 private:
  News take_line();

  std::string path_;
  std::uintmax_t size_ = 0;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_{nullptr, gzclose};
  std::string line_;          // only its beginning
  bool has_ops_ = false;      // since the last query
  bool follows_ops_ = false;  // the last query did
};

}  // namespace whygrad::cli
