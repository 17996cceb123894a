#include "tests/fuzz/pieces.hpp"

#include <algorithm>
#include <cctype>

namespace whygrad::fuzz {
namespace {

bool is_one_of(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

bool continues_word(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || is_one_of(letter, "_.");
}

std::size_t token_end(std::string_view text, std::size_t start) {
  const char first = text[start];
  std::size_t end = start + 1;
  if (first == '#') return std::min(text.find('\n', start), text.size());
  if (is_one_of(first, "'\"")) {
    while (end < text.size() && text[end] != first && text[end] != '\n') end += text[end] == '\\' ? 2 : 1;
    return std::min(end + 1, text.size());
  }
  while (continues_word(first) && end < text.size() && continues_word(text[end])) ++end;
  return end;
}

struct OpenItem {
  std::size_t start;
  std::size_t value_start = start;
};

}  // namespace

Pieces::Pieces(std::string_view text) {
  for (std::size_t start = 0; start < text.size(); start += lines.back().size())
    lines.push_back(text.substr(start, std::min(text.find('\n', start), text.size()) + 1 - start));

  std::vector<OpenItem> open;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end) {
    end = token_end(text, start);
    const std::string_view token = text.substr(start, end - start);
    const char first = token.front();
    if (is_one_of(first, "0123456789")) {
      numbers.push_back(token);
    } else if (is_one_of(first, "'\"")) {
      strings.push_back(token);
    } else if (continues_word(first)) {
      (text.substr(end).starts_with('(') ? callees : names).push_back(token);
    } else if (is_one_of(first, "([{")) {
      open.push_back({end});
    } else if (is_one_of(first, "=:") && !open.empty()) {
      open.back().value_start = end;
    } else if (is_one_of(first, ",)]}") && !open.empty()) {
      items.push_back(text.substr(open.back().start, start - open.back().start));
      values.push_back(text.substr(open.back().value_start, start - open.back().value_start));
      open.pop_back();
      if (first == ',') open.push_back({end});
    }
  }
}

}  // namespace whygrad::fuzz
