#pragma once

#include <atomic>
#include <cstdint>

namespace whygrad::trace {

// Past any of these an input is refused. They lie well above real use.
struct Limits {
  std::int64_t file_bytes = std::int64_t{256} << 20;
  std::int64_t trace_bytes = std::int64_t{2} << 30;   // decompressed
  std::int64_t tensor_bytes = std::int64_t{8} << 30;  // alive at one time
  std::int64_t arithmetic = 4'000'000'000'000;        // multiply-adds, or work that takes as long
  std::int64_t steps = 50'000'000;                    // statements and calls of a model
  std::int64_t ops = 3'000'000;
  int nesting = 200;  // brackets and blocks
  int call_depth = 1000;
  // This one refuses nothing: once the Trace has this size, most further training steps are only watched.
  std::int64_t recorded_bytes = std::int64_t{32} << 20;
};

// Shared between a run and the thread that watches it. A cancelled run ends with a Failure.
struct Progress {
  std::atomic<bool> cancelled = false;
  std::atomic<std::int64_t> ops = 0;
};

}  // namespace whygrad::trace
