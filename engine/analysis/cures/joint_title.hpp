#pragma once

#include <string>
#include <vector>

namespace whygrad::analysis::cures {

// Of a fix that is made of several: "remove `.detach()` in 2 places and use `torch.sqrt`".
std::string joint_title(const std::vector<std::string>& titles);

}  // namespace whygrad::analysis::cures
