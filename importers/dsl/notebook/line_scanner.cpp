#include "importers/dsl/notebook/line_scanner.hpp"

namespace whygrad::dsl {

void LineScanner::take(std::string_view line) {
  continued_ = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char c = line[at];
    if (c == '\\') {
      continued_ = line.find_first_not_of(" \t", ++at) == std::string_view::npos;
    } else if (!quotes_.empty()) {
      if (!line.substr(at).starts_with(quotes_)) continue;
      at += quotes_.size() - 1;
      quotes_.clear();
    } else if (c == '#') {
      break;
    } else if (c != ' ' && c != '\t') {
      last_ = c;
      if (c == '(' || c == '[' || c == '{') ++brackets_;
      if ((c == ')' || c == ']' || c == '}') && brackets_ > 0) --brackets_;
      if (c != '"' && c != '\'') continue;
      quotes_.assign(line.substr(at, 3) == std::string(3, c) ? 3 : 1, c);
      at += quotes_.size() - 1;
    }
  }
  if (quotes_.size() == 1 && !continued_) quotes_.clear();
}

}  // namespace whygrad::dsl
