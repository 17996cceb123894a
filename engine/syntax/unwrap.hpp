#pragma once

#include <string>
#include <string_view>

namespace whygrad::syntax {

// The code in a text that was copied from a web page or a terminal. Markdown fences, the prose around them,
// prompts and the output between prompts turn blank, so that the code keeps its lines and columns.
std::string unwrap(std::string_view text);

}  // namespace whygrad::syntax
