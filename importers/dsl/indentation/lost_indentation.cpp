#include "importers/dsl/indentation/lost_indentation.hpp"

#include <algorithm>
#include <cstdint>
#include <string_view>

#include <fmt/core.h>

#include "engine/trace/input_error.hpp"
#include "engine/trace/ranges.hpp"
#include "importers/dsl/indentation/guess.hpp"

namespace whygrad::dsl {
namespace {

using indentation::Placement;
using indentation::Statement;
using syntax::Token;
using syntax::TokenKind;

// Past these, nobody would check a suggestion line by line.
constexpr std::size_t most_suggested_lines = 1000;
constexpr std::size_t most_suggested_tokens = 20'000;
constexpr std::size_t indent_width = 4;

bool might_have_lost_indentation(const std::vector<Token>& tokens) {
  const auto ends_header = [](const Token& token, const Token& next) {
    return token.kind == TokenKind::symbol && token.text == ":" && next.kind == TokenKind::newline;
  };
  return std::ranges::find(tokens, TokenKind::indent, &Token::kind) == tokens.end() &&
         std::adjacent_find(tokens.begin(), tokens.end(), ends_header) != tokens.end();
}

std::string_view without_margin(std::string_view line) {
  return line.substr(std::min(line.find_first_not_of(" \t"), line.size()));
}

// Comments go with the statement below them. The lines within a string stay as they are.
std::string indented(const std::vector<Token>& tokens, std::vector<std::string> lines,
                     const std::vector<Statement>& statements, const std::vector<Placement>& placements) {
  std::vector<bool> in_string(lines.size() + 1);
  for (const Token& token : tokens) {
    if (token.kind != TokenKind::string && token.kind != TokenKind::bytes) continue;
    for (int line = token.span.line + 1; line <= token.span.end_line; ++line) in_string[line] = true;
  }
  std::string text;
  std::size_t next = 0;
  for (int line = 1; line <= std::ssize(lines); ++line) {
    while (next < statements.size() && statements[next].span.end_line < line) ++next;
    const std::string_view code = in_string[line] ? lines[line - 1] : without_margin(lines[line - 1]);
    if (!code.empty() && !in_string[line] && next < statements.size()) {
      const bool continues = line > statements[next].span.line && code.find_first_of(")]}") != 0;
      text.append(indent_width * (placements[next].depth + (continues ? 1 : 0)), ' ');
    }
    if (!code.empty() || !text.empty()) text.append(code).push_back('\n');
  }
  while (text.ends_with("\n\n")) text.pop_back();
  return text;
}

std::string uncertain_lines(const std::vector<Statement>& statements,
                            const std::vector<Placement>& placements) {
  std::vector<std::int64_t> lines;
  for (std::size_t at = 0; at < statements.size(); ++at) {
    if (!placements[at].is_certain) lines.push_back(statements[at].span.line);
  }
  if (lines.empty()) return "";
  std::string list;
  for (const trace::Range& range : trace::ranges_of(lines))
    list += (list.empty() ? "" : ", ") + trace::ranges_text({range});
  return fmt::format("{} {}", lines.size() == 1 ? "line" : "lines", list);
}

// One sentence for each of the first `with` blocks whose end is a guess.
std::string guessed_with_blocks(const std::vector<Statement>& statements,
                                const std::vector<Placement>& placements) {
  constexpr int most_blocks_told = 6;
  std::string text;
  int told = 0;
  for (std::size_t at = 0; at < statements.size(); ++at) {
    if (statements[at].keyword != "with" || !statements[at].opens_block) continue;
    std::size_t end = at + 1;
    while (end < statements.size() && placements[end].depth > placements[at].depth) ++end;
    const bool is_certain =
        std::all_of(placements.begin() + static_cast<std::ptrdiff_t>(at) + 1,
                    placements.begin() + static_cast<std::ptrdiff_t>(std::min(end + 1, placements.size())),
                    [](const Placement& placement) { return placement.is_certain; });
    if (is_certain) continue;
    if (++told > most_blocks_told) return text + ", and so on";
    text += fmt::format("\nthe `with` on line {} is taken to end after line {}", statements[at].span.line,
                        statements[end - 1].span.end_line);
  }
  return text;
}

}  // namespace

void refuse_lost_indentation(const std::vector<Token>& tokens, const std::vector<std::string>& lines) {
  if (!might_have_lost_indentation(tokens)) return;
  const std::vector<Statement> statements = indentation::statements_of(tokens, lines);
  const auto header = std::ranges::find(statements, true, &Statement::opens_block);
  if (statements.end() - header < 2) return;

  trace::InputError error(
      "this code has lost its indentation, as code that is copied from a web page often does",
      std::next(header)->span, "copy it again from a source that keeps the indentation");
  if (lines.size() > most_suggested_lines || tokens.size() > most_suggested_tokens) throw std::move(error);
  const std::vector<Placement> placements = indentation::guess_placements(statements);
  error.suggestion = indented(tokens, lines, statements, placements);
  const std::string uncertain = uncertain_lines(statements, placements);
  if (uncertain.empty()) {
    error.help = "indent it as suggested, which is the one way that Python accepts";
    throw std::move(error);
  }
  const std::string with_blocks = guessed_with_blocks(statements, placements);
  error.help = fmt::format(
      "copy it again, or check the suggested indentation: it is a guess for {}\n"
      "nothing was run, since where a {}block ends decides the diagnosis{}",
      uncertain, with_blocks.empty() ? "" : "`with` ", with_blocks);
  throw std::move(error);
}

}  // namespace whygrad::dsl
