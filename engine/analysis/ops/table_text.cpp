#include "engine/analysis/ops/table_text.hpp"

#include <algorithm>

namespace whygrad::analysis {

std::vector<std::string_view> split_at(char separator, std::string_view text) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find(separator), text.size());
    if (end > 0) parts.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

std::string_view framework_word(trace::Dialect dialect) {
  static constexpr std::string_view by_dialect[] = {"tensorflow", "pytorch"};
  return by_dialect[static_cast<std::size_t>(dialect)];
}

std::string_view without_host_module(std::string_view call) {
  const bool is_known = call.starts_with("np.") || call.starts_with("numpy.") || call.starts_with("math.");
  return is_known ? call.substr(call.find('.') + 1) : std::string_view();
}

}  // namespace whygrad::analysis
