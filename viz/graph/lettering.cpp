#include "viz/graph/lettering.hpp"

#include <algorithm>

#include "viz/graph/unicode.hpp"

namespace whygrad::graph {
namespace {

// Of DejaVu Sans Mono, in ems. Menlo, Consolas, Liberation Mono and Courier are no wider.
constexpr double letter_advance = 0.6021;

}  // namespace

int columns(std::string_view text) { return static_cast<int>(display_width(text)); }

double text_width(std::string_view text, double size) { return columns(text) * size * letter_advance; }

int columns_within(double width, double size) { return static_cast<int>(width / (size * letter_advance)); }

std::string clipped(std::string_view text, int limit) {
  std::string line = printable(text);
  const int total = columns(line);
  if (total <= limit) return line;
  const int tail_columns = limit / 3;
  const int head_columns = limit - 1 - tail_columns;
  std::size_t head_end = 0;
  std::size_t tail_start = 0;
  for (int passed = 0; tail_start < line.size() && total - passed > tail_columns;) {
    const Letter letter = first_letter(std::string_view(line).substr(tail_start));
    passed += static_cast<int>(letter.cells);
    tail_start += letter.bytes;
    if (passed <= head_columns) head_end = tail_start;
  }
  return line.replace(head_end, tail_start - head_end, "…");
}

std::vector<std::string> wrapped(std::string_view text, int limit, std::size_t max_lines) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find(' '), text.size());
    const std::string word = clipped(text.substr(0, end), limit);
    text.remove_prefix(std::min(end + 1, text.size()));
    if (word.empty()) continue;
    if (!lines.empty() && columns(lines.back()) + 1 + columns(word) <= limit) {
      lines.back() += " " + word;
    } else if (lines.size() < max_lines) {
      lines.push_back(word);
    } else {
      lines.back() += "…";
      break;
    }
  }
  return lines;
}

Text lettered(std::string text, Point anchor, const Font& font, Align align) {
  const double width = text_width(text, font.size);
  const double left = anchor.x - (align == Align::left ? 0 : align == Align::centre ? width / 2 : width);
  return {{left, anchor.y + font.size * 0.35}, std::move(text), font.size, width, font.ink, font.bold};
}

std::string counted(std::size_t count, std::string_view noun) {
  std::string text = std::to_string(count);
  for (std::size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, ",");
  return text.append(" ").append(noun).append(count == 1 ? "" : noun.ends_with('s') ? "es" : "s");
}

}  // namespace whygrad::graph
