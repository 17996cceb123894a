#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace whygrad::keras {

struct Confinement {
  std::int64_t memory_bytes = 0;  // beyond what this process holds
  std::int64_t seconds = 0;       // of the processor
  std::int64_t output_bytes = 0;
};

using Send = std::function<void(std::string_view bytes)>;

// Runs `work` in a copy of this process that can open no file, and gives what it sent. Nothing if it crashed,
// threw or passed a limit. Throws InputError if no process can be started.
std::optional<std::string> run_confined(const std::function<void(const Send&)>& work,
                                        const Confinement& limits);

}  // namespace whygrad::keras
