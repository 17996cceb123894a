#include "importers/dsl/indentation/statements.hpp"

#include <algorithm>
#include <span>
#include <string_view>

namespace whygrad::dsl::indentation {
namespace {

using syntax::Token;
using syntax::TokenKind;

class StatementReader {
 public:
  explicit StatementReader(std::span<const Token> tokens) : tokens_(tokens) {}

  Statement read() {
    const Token& first = tokens_.front();
    const trace::Span& last = tokens_.back().span;
    statement_.span = {first.span.line, first.span.column, last.end_line, last.end_column};
    if (first.kind == TokenKind::keyword || word(0) == "@") statement_.keyword = first.text;
    statement_.opens_block =
        word(size() - 1) == ":" && (statement_.is_loop() || statement_.is_clause() ||
                                    statement_.is_any({"if", "with", "try", "def", "class"}));
    statement_.is_lone_name = size() == 1 && first.kind == TokenKind::name;
    find_assignment();
    for (int at = 0; at < size(); ++at) take(at);
    for (const std::string& name : temporaries_) statement_.reads.erase(name);
    return std::move(statement_);
  }

 private:
  int size() const { return static_cast<int>(tokens_.size()); }

  // Empty for a string or a number, and outside the statement.
  std::string_view word(int at) const {
    if (at < 0 || at >= size()) return {};
    const TokenKind kind = tokens_[at].kind;
    const bool is_word = kind == TokenKind::name || kind == TokenKind::keyword || kind == TokenKind::symbol;
    return is_word ? std::string_view(tokens_[at].text) : std::string_view();
  }

  int bracket_change(int at) const {
    const std::string_view text = word(at);
    return text == "(" || text == "[" || text == "{" ? 1 : text == ")" || text == "]" || text == "}" ? -1 : 0;
  }

  void find_assignment() {
    if (!statement_.keyword.empty()) return;
    for (int at = 0, depth = 0; at < size() && word(at) != "lambda"; ++at) {
      depth += bracket_change(at);
      const std::string_view sign = word(at);
      if (depth > 0 || !sign.ends_with('=') || sign == "==" || sign == "!=" || sign == "<=" || sign == ">=")
        continue;
      assignment_ = at;
      augments_ = sign != "=";
    }
  }

  void take(int at) {
    depth_ += bracket_change(at);
    const std::string_view text = word(at);
    if (text == "yield") statement_.yields = true;
    if (text == "for" || text == "lambda") introduced_ = at == 0 ? &statement_.binds : &temporaries_;
    if (text == "in" || text == ":") introduced_ = nullptr;
    if (tokens_[at].kind == TokenKind::name) take_name(at, tokens_[at].text);
  }

  void take_name(int at, const std::string& name) {
    const std::string_view before = word(at - 1);
    const std::string_view after = word(at + 1);
    if (before == ".") {
      if (after == "(") statement_.methods.insert(name);
      if (name == "gradient" || name == "jacobian" || name == "batch_jacobian" || name == "jvp")
        statement_.queried_tapes.emplace(word(at - 2));
    } else if (at == 1 && statement_.is_any({"def", "class"})) {
      statement_.defined = name;
      statement_.binds.insert(name);
    } else if (statement_.keyword == "def" && depth_ == 1 &&
               (before == "(" || before == "," || before.ends_with('*'))) {
      statement_.parameters.insert(name);
    } else if (introduced_ != nullptr) {
      introduced_->insert(name);
    } else if (before == "as" || statement_.is_any({"import", "from", "global", "nonlocal"})) {
      statement_.binds.insert(name);
    } else if (at < assignment_ && after != "." && after != "[" && before != "[") {
      statement_.binds.insert(name);
      if (augments_) statement_.reads.insert(name);
    } else if (after != "=" || depth_ == 0) {
      statement_.reads.insert(name);
    }
  }

  std::span<const Token> tokens_;
  Statement statement_;
  int assignment_ = 0;  // the position of its sign
  bool augments_ = false;
  int depth_ = 0;
  Names temporaries_;            // of comprehensions and lambdas
  Names* introduced_ = nullptr;  // where the names behind a `for` or a `lambda` go
};

}  // namespace

bool Statement::is_any(std::initializer_list<std::string_view> keywords) const {
  return std::find(keywords.begin(), keywords.end(), keyword) != keywords.end();
}

std::vector<Statement> statements_of(const std::vector<Token>& tokens,
                                     const std::vector<std::string>& lines) {
  const auto is_blank = [](const std::string& line) {
    return line.find_first_not_of(" \t") == std::string::npos;
  };
  std::vector<Statement> statements;
  auto first = tokens.begin();
  for (auto token = first; token != tokens.end(); ++token) {
    if (token->kind != TokenKind::newline) continue;
    if (token != first) {
      Statement statement = StatementReader({first, token}).read();
      statement.follows_blank_line =
          !statements.empty() && std::any_of(lines.begin() + statements.back().span.end_line,
                                             lines.begin() + statement.span.line - 1, is_blank);
      statements.push_back(std::move(statement));
    }
    first = token + 1;
  }
  return statements;
}

}  // namespace whygrad::dsl::indentation
