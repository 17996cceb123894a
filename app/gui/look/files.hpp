#pragma once

#include <map>
#include <string_view>

namespace whygrad {

// The icon and the style sheet, compiled in by app/gui/CMakeLists.txt.
std::map<std::string_view, std::string_view> window_files();

}  // namespace whygrad
