#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "engine/trace/run.hpp"

// What the readers of this folder's tables share.
namespace whygrad {
std::map<std::string_view, std::string_view> op_table_files();
}

namespace whygrad::analysis {

// Without the empty parts.
std::vector<std::string_view> split_at(char separator, std::string_view text);

// As the tables call it.
std::string_view framework_word(trace::Dialect dialect);

// Empty unless the function is one of NumPy or `math`.
std::string_view without_host_module(std::string_view call);

}  // namespace whygrad::analysis
