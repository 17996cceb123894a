#pragma once

#include <string>
#include <thread>

#include "engine/trace/limits.hpp"

namespace whygrad::cli {

// While it lives, tells a terminal about work that has taken over a second. It leaves no trace there.
class ProgressLine {
 public:
  explicit ProgressLine(const std::string& activity);

  trace::Progress& progress() { return progress_; }

 private:
  trace::Progress progress_;
  std::jthread painter_;
};

}  // namespace whygrad::cli
