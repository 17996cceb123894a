#include "engine/trace/text.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

namespace whygrad::trace {
namespace {

bool same_letter(char a, char b) {
  return std::tolower(static_cast<unsigned char>(a)) == std::tolower(static_cast<unsigned char>(b));
}

// Counts insertions, deletions, substitutions and swaps of neighbours, ignoring case.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::vector<std::size_t>> cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) cost[i][0] = i;
  for (std::size_t j = 0; j <= b.size(); ++j) cost[0][j] = j;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t substituted = cost[i - 1][j - 1] + (same_letter(a[i - 1], b[j - 1]) ? 0 : 1);
      cost[i][j] = std::min({substituted, cost[i - 1][j] + 1, cost[i][j - 1] + 1});
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (swapped) cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
    }
  }
  return cost[a.size()][b.size()];
}

}  // namespace

std::size_t byte_offset(std::string_view line, int column) {
  int current = 0;
  for (std::size_t offset = 0; offset < line.size(); ++offset) {
    const bool continues_a_code_point = (static_cast<unsigned char>(line[offset]) & 0xC0) == 0x80;
    if (!continues_a_code_point && ++current >= column) return offset;
  }
  return line.size();
}

std::vector<std::string> split_lines(std::string_view text) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find('\n'), text.size());
    std::string_view line = text.substr(0, end);
    if (line.ends_with('\r')) line.remove_suffix(1);
    lines.emplace_back(line);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return lines;
}

bool has_any_phrase(std::string_view text, std::initializer_list<std::string_view> phrases) {
  const auto continues_a_word = [&](std::size_t at) {
    return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
  };
  for (const std::string_view phrase : phrases) {
    for (std::size_t at = text.find(phrase); at != std::string_view::npos; at = text.find(phrase, at + 1)) {
      if ((at == 0 || !continues_a_word(at - 1)) && !continues_a_word(at + phrase.size())) return true;
    }
  }
  return false;
}

std::optional<std::string> closest_spelling(std::string_view word,
                                            const std::vector<std::string>& candidates) {
  constexpr std::size_t longest_word = 100;
  if (word.size() > longest_word) return std::nullopt;
  std::optional<std::string> closest;
  std::size_t limit = (word.size() + 1) / 3 + 1;
  for (const std::string& candidate : candidates) {
    if (candidate == word || candidate.size() > word.size() + limit) continue;
    if (const std::size_t distance = edit_distance(word, candidate); distance < limit) {
      closest = candidate;
      limit = distance;
    }
  }
  return closest;
}

std::string shape_text(const Shape& shape) {
  std::string text = "(";
  for (const std::int64_t extent : shape) {
    if (text.size() > 1) text += ", ";
    text += extent < 0 ? "None" : std::to_string(extent);
  }
  return text + (shape.size() == 1 ? ",)" : ")");
}

std::string number_text(double number) {
  if (std::isnan(number)) return "nan";
  const std::string text = fmt::format("{:.3g}", number == 0 ? 0.0 : number);
  return text.find_first_of(".en") == std::string::npos ? fmt::format("{:.1f}", number == 0 ? 0.0 : number)
                                                        : text;
}

}  // namespace whygrad::trace
