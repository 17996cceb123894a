#pragma once

#include <string_view>

#include "engine/syntax/utf8.hpp"
#include "engine/trace/location.hpp"

namespace whygrad::syntax {

// A place in UTF-8 code, with its line and column. Past the end every character reads as 0.
class Scanner {
 public:
  explicit Scanner(std::string_view code) : rest_(code) {}

  std::string_view rest() const { return rest_; }
  bool at_end() const { return rest_.empty(); }
  bool at_line_end() const { return at_end() || sees("\n"); }
  bool sees(std::string_view text) const { return rest_.starts_with(text); }
  char byte(std::size_t ahead) const { return ahead < rest_.size() ? rest_[ahead] : '\0'; }
  trace::Span here() const { return {line_, column_, line_, column_ + 1}; }

  char32_t peek() const { return Scanner(*this).advance(); }

  char32_t advance() {
    if (at_end()) return 0;
    std::size_t length = 0;
    const char32_t c = utf8::next(rest_, length);
    rest_.remove_prefix(length);
    line_ += c == '\n' ? 1 : 0;
    column_ = c == '\n' ? 1 : column_ + 1;
    return c;
  }

  void skip(std::size_t count) {
    while (count-- > 0) advance();
  }

  void skip_to_line_end() {
    while (!at_line_end()) advance();
  }

 private:
  std::string_view rest_;
  int line_ = 1;
  int column_ = 1;
};

}  // namespace whygrad::syntax
