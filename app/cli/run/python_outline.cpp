#include "app/cli/run/python_outline.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

namespace whygrad::cli {
namespace {

bool is_name_character(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || c == '_' || byte >= 0x80;
}

bool is_name(const std::string& word) { return is_name_character(word.front()); }

int depth_change(std::string_view word) {
  if (word == "(" || word == "[" || word == "{") return 1;
  return word == ")" || word == "]" || word == "}" ? -1 : 0;
}

std::size_t string_length(std::string_view text) {
  const bool triple = text.starts_with(std::string(3, text.front()));
  const std::string_view quote = text.substr(0, triple ? 3 : 1);
  for (std::size_t at = quote.size(); at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    if (text.substr(at).starts_with(quote)) return at + quote.size();
    if (text[at] == '\n' && !triple) return at;
  }
  return text.size();
}

// Of the word, comment, string or line continuation that the text begins with.
std::size_t token_length(std::string_view text) {
  const char first = text.front();
  if (first == '"' || first == '\'') return string_length(text);
  if (first == '#') return std::min(text.find('\n'), text.size());
  if (first == '\\') return std::min(text.find('\n'), text.size() - 1) + 1;
  if (is_name_character(first))
    return std::find_if_not(text.begin(), text.end(), is_name_character) - text.begin();
  return text.substr(1).starts_with('=') && std::string_view("=!<>").find(first) != std::string_view::npos
             ? 2
             : 1;
}

// The `=` of an assignment, or else the end.
std::vector<std::string>::const_iterator assignment_sign(const std::vector<std::string>& words) {
  int depth = 0;
  return std::find_if(words.begin(), words.end(), [&](const std::string& word) {
    depth += depth_change(word);
    return depth == 0 && word == "=";
  });
}

void nest(std::vector<Statement>& statements, const std::vector<std::size_t>& indents) {
  std::vector<std::size_t> open;
  for (std::size_t index = 0; index < statements.size(); ++index) {
    while (!open.empty() && indents[open.back()] >= indents[index]) open.pop_back();
    if (!open.empty()) statements[index].parent = open.back();
    open.push_back(index);
    for (const std::size_t header : open) statements[header].block_end = statements[index].last_line;
  }
}

}  // namespace

bool Statement::has(std::string_view word) const {
  return std::find(words.begin(), words.end(), word) != words.end();
}

bool Statement::is_loop() const { return words.front() == "for" || words.front() == "while"; }

bool Statement::is_function() const { return has("def"); }

bool Statement::is_branch() const {
  const std::string& first = words.front();
  return first == "if" || first == "elif" || first == "else" || first == "except" ||
         (first == "case" && words.back() == ":");
}

bool Statement::has_conditional_expression() const {
  return std::find(words.begin() + 1, words.end(), "else") != words.end();
}

std::vector<std::string> Statement::targets() const {
  const auto sign = assignment_sign(words);
  std::vector<std::string> names;
  int depth = 0;
  for (auto word = words.begin(); sign != words.end() && word != sign; ++word) {
    depth += depth_change(*word);
    // The test of `if ready: x = y`.
    if (*word == ":" && depth == 0 && is_branch()) names.clear();
    if (is_name(*word) && (word == words.begin() || *(word - 1) != ".")) names.push_back(*word);
  }
  return names;
}

bool Statement::only_updates_its_targets() const {
  const auto sign = assignment_sign(words);
  if (sign == words.end() || sign == words.begin()) return false;
  if (!is_name(*(sign - 1)) && depth_change(*(sign - 1)) == 0) return true;
  const std::vector<std::string> names = targets();
  return std::all_of(names.begin(), names.end(), [&](const std::string& name) {
    return name != "self" && std::find(sign, words.end(), name) != words.end();
  });
}

std::vector<std::string> Statement::callees(bool outside_brackets_only) const {
  std::vector<std::string> found;
  if (is_function()) return found;
  int depth = 0;
  for (std::size_t at = 1; at < words.size(); ++at) {
    depth += depth_change(words[at - 1]);
    if (words[at] != "(" || !is_name(words[at - 1]) || (outside_brackets_only && depth > 0)) continue;
    std::string name = words[at - 1];
    for (std::size_t part = at - 1; part >= 2 && words[part - 1] == "." && is_name(words[part - 2]);
         part -= 2)
      name.insert(0, words[part - 2] + ".");
    found.push_back(std::move(name));
  }
  return found;
}

std::vector<Statement> outline_python(std::string_view source) {
  std::vector<Statement> statements;
  std::vector<std::size_t> indents;
  bool is_open = false;
  int line = 1;
  int depth = 0;
  std::size_t line_start = 0;
  for (std::size_t at = 0; at < source.size();) {
    const std::string_view token = source.substr(at, token_length(source.substr(at)));
    const char first = token.front();
    const int first_line = line;
    line += static_cast<int>(std::count(token.begin(), token.end(), '\n'));
    if (first == '\n') {
      line_start = at + 1;
      is_open = depth > 0;
    } else if (first != '#' && first != '\\' && std::isspace(static_cast<unsigned char>(first)) == 0) {
      if (!std::exchange(is_open, true)) {
        statements.push_back({.first_line = first_line});
        indents.push_back(at - line_start);
      }
      statements.back().words.emplace_back(first == '"' || first == '\'' ? "\"" : token);
      statements.back().last_line = line;
      depth = std::max(0, depth + depth_change(token));
    }
    at += token.size();
  }
  nest(statements, indents);
  return statements;
}

}  // namespace whygrad::cli
