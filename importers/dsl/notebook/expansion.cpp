#include "importers/dsl/notebook/expansion.hpp"

#include <algorithm>
#include <iterator>
#include <sstream>
#include <string>
#include <utility>

#include <fmt/core.h>

#include "importers/dsl/notebook/kernel.hpp"

namespace whygrad::dsl {
namespace {

using syntax::Token;
using syntax::TokenKind;

// Adds tokens that all have one span.
class TokenWriter {
 public:
  TokenWriter(Tokens& tokens, trace::Span span) : tokens_(tokens), span_(span) {}

  TokenWriter& add(TokenKind kind, std::string text = {}) {
    tokens_.push_back({kind, std::move(text), span_});
    return *this;
  }
  TokenWriter& keyword(std::string text) { return add(TokenKind::keyword, std::move(text)); }
  TokenWriter& name(std::string text) { return add(TokenKind::name, std::move(text)); }
  TokenWriter& symbol(std::string text) { return add(TokenKind::symbol, std::move(text)); }
  TokenWriter& end_line() { return add(TokenKind::newline); }

  TokenWriter& call(std::string function, TokenKind argument_kind, std::string argument) {
    return name(std::move(function)).symbol("(").add(argument_kind, std::move(argument)).symbol(")");
  }
  TokenWriter& notice(std::string message) {
    return call(notice_function, TokenKind::string, std::move(message));
  }

  TokenWriter& block(Tokens statements) {
    symbol(":").end_line().add(TokenKind::indent);
    if (statements.empty()) keyword("pass").end_line();
    std::move(statements.begin(), statements.end(), std::back_inserter(tokens_));
    return add(TokenKind::dedent);
  }

  // As in IPython, the statements become a function, so the names that they assign do not last.
  void run_once(const std::string& magic, Tokens statements) {
    keyword("def").name(magic).symbol("(").symbol(")").block(std::move(statements));
    notice(fmt::format("`{}` runs its code many times, and here it ran once", magic)).end_line();
    name(magic).symbol("(").symbol(")").end_line();
  }

 private:
  Tokens& tokens_;
  trace::Span span_;
};

bool is_symbol_token(const Token& token, std::string_view text) {
  return token.kind == TokenKind::symbol && token.text == text;
}

void write_capture(TokenWriter& writer, const Magic& magic, Tokens statements) {
  std::string target;
  bool keeps_text = true;
  std::istringstream words(magic.arguments);
  for (std::string word; words >> word && !word.starts_with('#');) {
    if (word == "--no-stdout") keeps_text = false;
    if (!word.starts_with('-')) target = word;
  }
  writer.keyword("with").call(capture_function, TokenKind::keyword, keeps_text ? "True" : "False");
  if (!target.empty()) writer.keyword("as").name(target);
  writer.block(std::move(statements));
}

}  // namespace

Tokens expand_line_magics(Tokens tokens, const std::vector<Magic>& magics) {
  if (magics.empty()) return tokens;
  Tokens expanded;
  auto magic = magics.begin();
  for (auto token = tokens.begin(); token != tokens.end(); ++token) {
    while (magic != magics.end() && magic->span.line < token->span.line) ++magic;
    const bool is_marker = magic != magics.end() && token->kind == TokenKind::name &&
                           token->span.line == magic->span.line && token->span.column == magic->span.column;
    if (!is_marker) {
      expanded.push_back(std::move(*token));
      continue;
    }
    TokenWriter writer(expanded, magic->span);
    if (magic->kind == MagicKind::shell) {
      writer.call(shell_function, TokenKind::string, magic->arguments);
    } else if (magic->kind == MagicKind::refused) {
      writer.call(refuse_function, TokenKind::string, magic->name);
    } else if (std::next(token)->kind == TokenKind::newline) {
      writer.keyword("None");
    } else if (magic->kind == MagicKind::repeat) {
      const auto line_end = std::find_if(token, tokens.end(),
                                         [](const Token& next) { return next.kind == TokenKind::newline; });
      writer.run_once(magic->name, Tokens(std::next(token), std::next(line_end)));
      token = line_end;
    }
  }
  return expanded;
}

void show_last_value(Tokens& statements) {
  Token line_end = std::move(statements.back());
  statements.pop_back();
  auto first = statements.end();
  const auto ends_statement = [](const Token& token) {
    return token.kind == TokenKind::newline || token.kind == TokenKind::dedent || is_symbol_token(token, ";");
  };
  while (first != statements.begin() && !ends_statement(*std::prev(first))) --first;
  if (first != statements.end()) {
    const trace::Span last = statements.back().span;
    Tokens opening;
    TokenWriter(opening, first->span).name(show_function).symbol("(").symbol("(");
    statements.insert(first, opening.begin(), opening.end());
    TokenWriter(statements, last).symbol(")").symbol(")");
  }
  statements.push_back(std::move(line_end));
}

void apply_cell_magic(Tokens& statements, const Magic& magic) {
  if (magic.kind == MagicKind::idle || magic.kind == MagicKind::run) return;
  Tokens body = std::exchange(statements, {});
  TokenWriter writer(statements, magic.span);
  if (magic.kind == MagicKind::repeat) {
    writer.run_once(magic.name, std::move(body));
  } else if (magic.kind == MagicKind::capture) {
    write_capture(writer, magic, std::move(body));
  } else if (magic.kind == MagicKind::foreign) {
    writer
        .notice(
            fmt::format("`{}` hands its cell to another process, so that code was not checked", magic.name))
        .end_line();
  } else {
    writer.call(refuse_function, TokenKind::string, magic.name).end_line();
  }
}

void allow_exception(Tokens& statements) {
  if (statements.empty()) return;
  const trace::Span span = statements.front().span;
  Tokens handler;
  TokenWriter(handler, span).call(print_exception_function, TokenKind::name, "<exception>").end_line();
  Tokens body = std::exchange(statements, {});
  TokenWriter writer(statements, span);
  writer.keyword("try").block(std::move(body));
  writer.keyword("except").name("BaseException").keyword("as").name("<exception>").block(std::move(handler));
}

}  // namespace whygrad::dsl
