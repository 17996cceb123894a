#include "app/cli/run/fixed_choice.hpp"

#include <algorithm>
#include <cctype>

namespace whygrad::cli {
namespace {

using Word = std::vector<std::string>::const_iterator;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, word) != choices.end();
}

bool may_bind(const Statement& statement, const std::string& name) {
  if (!statement.has(name)) return false;
  if (statement.is_function() || statement.has("for") || statement.has("as") || statement.has("import") ||
      statement.has("lambda") || statement.has("setattr"))
    return true;
  const std::vector<std::string> targets = statement.targets();
  return std::ranges::find(targets, name) != targets.end();
}

class FixedValues {
 public:
  explicit FixedValues(const std::vector<Statement>& outline) : outline_(outline) {}

  bool is_fixed(Word begin, Word end) {
    for (auto word = begin; word != end; ++word) {
      const bool is_name = std::isalpha(static_cast<unsigned char>(word->front())) != 0 ||
                           word->front() == '_' || static_cast<unsigned char>(word->front()) >= 0x80;
      if (!is_name) continue;
      if (word != begin && word[-1] == ".") {
        const bool is_called = word + 1 != end && word[1] == "(";
        if (is_called && !is_one_of(*word, {"get", "getenv", "startswith", "endswith", "lower"}))
          return false;
      } else if (!is_one_of(*word, {"if", "else", "not", "and", "or", "in", "is", "None", "True", "False",
                                    "len", "int", "float", "bool", "sys", "os", "__name__"}) &&
                 !is_fixed_name(*word)) {
        return false;
      }
    }
    return true;
  }

 private:
  bool is_fixed_name(const std::string& name) {
    const Statement* binding = nullptr;
    for (const Statement& statement : outline_) {
      // Loops and functions may use the name, as in `range(args.steps)`, without binding it.
      const bool is_only_iterated = statement.is_loop() && std::ranges::find(statement.words, "in") <
                                                               std::ranges::find(statement.words, name);
      if (is_only_iterated || !may_bind(statement, name)) continue;
      if (binding != nullptr) return false;
      binding = &statement;
    }
    if (binding == nullptr || binding->words.size() < 3 || binding->words[1] != "=" || --names_left_ < 0)
      return false;
    // A list or a dictionary changes without being bound again.
    if (is_one_of(binding->words[2], {"[", "{"})) return false;
    return binding->has("parse_args") || is_fixed(binding->words.begin() + 2, binding->words.end());
  }

  const std::vector<Statement>& outline_;
  int names_left_ = 32;  // also ends a circle of definitions
};

}  // namespace

bool may_choose_anew(const std::vector<Statement>& outline, const Statement& statement) {
  const auto is_fixed = [&](Word begin, Word end) { return FixedValues(outline).is_fixed(begin, end); };
  const std::vector<std::string>& words = statement.words;
  for (auto word = words.begin() + 1; (word = std::find(word, words.end(), "if")) != words.end(); ++word) {
    if (statement.has_conditional_expression() && !is_fixed(word, std::find(word, words.end(), "else")))
      return true;
  }
  if (!statement.is_branch()) return false;
  // An `else` or `elif` also depends on the tests above it.
  for (auto above = outline.rend() - (&statement - outline.data()) - 1; above != outline.rend(); ++above) {
    if (above->parent != statement.parent) continue;
    const std::string& keyword = above->words.front();
    const auto colon = above->words.back() == ":" ? above->words.end() : std::ranges::find(above->words, ":");
    if (!is_one_of(keyword, {"if", "elif", "else"}) || !is_fixed(above->words.begin() + 1, colon))
      return true;
    if (keyword == "if") return false;
  }
  return true;
}

}  // namespace whygrad::cli
