#include "engine/analysis/cures/joint_title.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "engine/analysis/wording.hpp"

namespace whygrad::analysis::cures {

std::string joint_title(const std::vector<std::string>& titles) {
  std::vector<std::string> parts;
  for (auto title = titles.begin(); title != titles.end(); ++title) {
    if (std::ranges::find(titles, *title) != title) continue;
    const auto count = std::ranges::count(titles, *title);
    parts.push_back(count == 1 ? *title : fmt::format("{} in {} places", *title, count));
  }
  return enumeration(parts);
}

}  // namespace whygrad::analysis::cures
