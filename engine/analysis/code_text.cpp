#include "engine/analysis/code_text.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <vector>

#include <fmt/core.h>

#include "engine/trace/text.hpp"

namespace whygrad::analysis {
namespace {

bool is_word_letter(unsigned char letter) {
  return std::isalnum(letter) != 0 || letter == '_' || letter > 127;
}

std::string spanned_text(const trace::Trace& trace, const trace::Location& location) {
  constexpr int most_lines = 200;
  const trace::Span& span = location.span;
  if (span.column < 1 || span.end_line < span.line)
    return std::string(trace.source_line(location.file, span.line));
  std::string text;
  for (int offset = 0; offset <= std::min(span.end_line - span.line, most_lines); ++offset) {
    std::string_view line = trace.source_line(location.file, span.line + offset);
    if (span.line + offset == span.end_line && span.end_column > 0)
      line = line.substr(0, trace::byte_offset(line, span.end_column));
    if (offset == 0) line.remove_prefix(trace::byte_offset(line, span.column));
    text.append(line).push_back('\n');
  }
  return text;
}

// Takes the string literal off the front of `rest`, and gives its contents.
std::string_view take_string(std::string_view& rest) {
  const std::string triple(3, rest.front());
  const std::string quote = rest.starts_with(triple) ? triple : triple.substr(2);
  std::size_t end = quote.size();
  while (end < rest.size() && !rest.substr(end).starts_with(quote)) end += rest[end] == '\\' ? 2 : 1;
  const std::string_view contents = rest.substr(quote.size(), end - quote.size());
  rest.remove_prefix(std::min(rest.size(), end + quote.size()));
  return contents;
}

// Takes a number or a name off the front of `rest`, or else one letter.
std::string take_token(std::string_view& rest) {
  const std::size_t digit = rest.starts_with('.') ? 1 : 0;
  double number = 0;
  if (digit < rest.size() && std::isdigit(static_cast<unsigned char>(rest[digit])) != 0) {
    rest.remove_prefix(std::from_chars(rest.data(), rest.data() + rest.size(), number).ptr - rest.data());
    return fmt::format("{}", number);
  }
  const auto length = std::find_if_not(rest.begin(), rest.end(), is_word_letter) - rest.begin();
  std::string token(rest.substr(0, std::max<std::size_t>(length, 1)));
  rest.remove_prefix(token.size());
  return token;
}

bool can_be_called(std::string_view token) {
  constexpr std::string_view keywords[] = {"return", "yield", "if", "else", "in", "and", "or", "not", "with"};
  return !token.empty() && (is_word_letter(token.back()) || token == ")" || token == "]") &&
         std::ranges::find(keywords, token) == std::end(keywords);
}

// Where the last call begins in a chain such as `h.mean(1).detach()`. Once a formatter has given each call a
// line, Python places it without its receiver.
class CallChain {
 public:
  void take(std::string_view token, std::size_t end) {
    if (token == "(" || token == "[" || token == "{") {
      ++depth_;
    } else if (token == ")" || token == "]" || token == "}") {
      follows_call_ |= --depth_ == 0 && token == ")";
    } else if (depth_ == 0 && token == ".") {
      last_call_ = follows_call_ ? end : 0;
    } else if (depth_ == 0 && !is_word_letter(token.front())) {
      has_operator_ = true;
    }
  }

  // 0 for any other code.
  std::size_t last_call() const { return has_operator_ ? 0 : last_call_; }

 private:
  int depth_ = 0;
  bool follows_call_ = false;
  bool has_operator_ = false;
  std::size_t last_call_ = 0;
};

}  // namespace

std::string canonical_code(const trace::Trace& trace, const trace::Location& location) {
  const std::string text = spanned_text(trace, location);
  std::string code;
  std::string previous;
  CallChain chain;
  std::vector<bool> is_call;  // of each open round bracket
  for (std::string_view rest = text; !rest.empty();) {
    const char letter = rest.front();
    if (letter == '#') {
      rest.remove_prefix(std::min(rest.size(), rest.find('\n')));
    } else if (letter == '\\' || std::isspace(static_cast<unsigned char>(letter)) != 0) {
      rest.remove_prefix(1);
    } else if (letter == '"' || letter == '\'') {
      const std::string_view contents = take_string(rest);
      // A place in a JSON model is a string: the name of an op or a layer.
      if (code.empty() && rest == "\n") return fmt::format("\"{}\"", contents);
      previous = fmt::format("\"{}\"", contents.size());
      code += previous;
    } else {
      const std::string token = take_token(rest);
      if (token == "(") is_call.push_back(can_be_called(previous));
      if (previous == "," && (token == ")" || token == "]" || token == "}")) code.pop_back();
      if ((token != "(" && token != ")") || is_call.empty() || is_call.back()) code += token;
      if (token == ")" && !is_call.empty()) is_call.pop_back();
      chain.take(token, code.size());
      previous = token;
    }
  }
  return code.substr(std::min(chain.last_call(), code.size()));
}

std::vector<std::string> code_tokens(const trace::Trace& trace, const trace::Location& location) {
  const std::string text = spanned_text(trace, location);
  std::vector<std::string> tokens;
  for (std::string_view rest = text; !rest.empty();) {
    if (rest.front() == '#') {
      rest.remove_prefix(std::min(rest.size(), rest.find('\n')));
    } else if (std::isspace(static_cast<unsigned char>(rest.front())) != 0) {
      rest.remove_prefix(1);
    } else if (rest.front() == '"' || rest.front() == '\'') {
      take_string(rest);
    } else {
      tokens.push_back(take_token(rest));
    }
  }
  return tokens;
}

bool is_name(std::string_view token) {
  return is_word_letter(token.front()) && std::isdigit(static_cast<unsigned char>(token.front())) == 0;
}

bool has_literal_zero(const trace::Trace& trace, const trace::Location& location) {
  return std::ranges::any_of(code_tokens(trace, location),
                             [](const std::string& token) { return token == "0"; });
}

std::string_view factor_code(std::string_view product, std::size_t position) {
  // Products group from the left, so the last sign outside all brackets is the op's own.
  std::size_t sign = std::string_view::npos;
  std::size_t call = 0;
  std::vector<std::size_t> commas;
  int depth = 0;
  for (std::size_t at = 0; at < product.size(); ++at) {
    const char letter = product[at];
    if (letter == '(' || letter == '[') {
      if (depth++ == 0) call = at;
    } else if (letter == ')' || letter == ']') {
      if (--depth == 0) commas.push_back(at);
    } else if (letter == ',' && depth == 1) {
      commas.push_back(at);
    } else if (depth == 0 && product.substr(at).starts_with("**")) {
      ++at;
    } else if (depth == 0 && (letter == '*' || letter == '@')) {
      sign = at;
    }
  }
  std::string_view code;
  if (sign != std::string_view::npos) {
    code = position == 0 ? product.substr(0, sign) : product.substr(sign + 1);
  } else if (commas.size() == 2 && commas.front() > call) {
    const std::size_t start = (position == 0 ? call : commas.front()) + 1;
    code = product.substr(start, commas[position == 0 ? 0 : 1] - start);
  }
  code.remove_prefix(std::min(code.size(), code.find_first_not_of("= ")));
  return code.substr(0, code.find_last_not_of(' ') + 1);
}

std::string_view callee_of(std::string_view code) { return code.substr(0, code.find('(')); }

std::string without_counters(std::string_view name) {
  std::string stems;
  while (!name.empty()) {
    const std::string_view part = name.substr(0, name.find('/'));
    const std::size_t bar = part.find_last_not_of("0123456789");
    const bool counted = bar != std::string_view::npos && part[bar] == '_' && bar + 1 < part.size();
    stems.append(counted ? part.substr(0, bar) : part).append(name.substr(part.size(), 1));
    name.remove_prefix(std::min(name.size(), part.size() + 1));
  }
  return stems;
}

}  // namespace whygrad::analysis
