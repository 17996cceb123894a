#include "viz/report/plain_text.hpp"

#include <algorithm>

namespace whygrad::report {
namespace {

// A word, or a stretch in backticks with what clings to it.
std::size_t unbreakable_length(std::string_view text) {
  std::size_t end = 0;
  while (end < text.size() && text[end] != ' ') {
    const std::size_t closing = text[end] == '`' ? text.find('`', end + 1) : std::string_view::npos;
    end = (closing == std::string_view::npos ? end : closing) + 1;
  }
  return end;
}

}  // namespace

std::string clipped(std::string_view text, std::size_t width) {
  constexpr std::string_view ellipsis = "...";
  std::size_t kept = 0;
  std::size_t cells = 0;
  for (std::size_t end = 0; end < text.size();) {
    const graph::Letter next = graph::first_letter(text.substr(end));
    cells += next.cells;
    end += next.bytes;
    if (cells > width) return std::string(text.substr(0, kept)).append(ellipsis);
    if (cells + ellipsis.size() <= width) kept = end;
  }
  return std::string(text);
}

std::vector<std::string> wrapped(std::string_view text, std::size_t width) {
  if (width == 0 || display_width(text) <= width) return {std::string(text)};
  std::vector<std::string> lines(1);
  while (!text.empty()) {
    const std::string_view word = text.substr(0, unbreakable_length(text));
    text.remove_prefix(std::min(word.size() + 1, text.size()));
    if (lines.back().empty()) {
      lines.back() = word;
    } else if (display_width(lines.back()) + 1 + display_width(word) <= width) {
      lines.back().append(" ").append(word);
    } else {
      lines.emplace_back(word);
    }
  }
  return lines;
}

}  // namespace whygrad::report
