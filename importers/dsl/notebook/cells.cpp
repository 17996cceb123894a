#include "importers/dsl/notebook/cells.hpp"

#include <algorithm>
#include <string_view>
#include <utility>
#include <variant>

#include <fmt/core.h>

#include "engine/syntax/parser.hpp"
#include "engine/syntax/unwrap.hpp"
#include "engine/trace/notebook_cell.hpp"
#include "engine/trace/text.hpp"
#include "importers/dsl/code_reader.hpp"
#include "importers/dsl/notebook/expansion.hpp"

namespace whygrad::dsl {
namespace {

// As many as the lexer takes from a script of the largest size.
constexpr std::size_t most_notebook_tokens = 4'000'000;

std::string joined_lines(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text.append(line).push_back('\n');
  return text;
}

void place_in_cell(trace::InputError& error, const CodeCell& cell) {
  error.cell = cell.cell;
  error.file = cell.cell->path();
  // Python cannot run a notebook, and IPython can.
  constexpr std::string_view script_command = "python FILE";
  if (const std::size_t at = error.help.find(script_command); at != std::string::npos)
    error.help.replace(at, script_command.size(), "ipython " + cell.cell->notebook);
  if (error.span.line >= 1 && error.span.line <= std::ssize(cell.lines))
    error.source_line = cell.lines[error.span.line - 1];
}

// The cell is parsed alone first, so that an error is told in its own lines and no block reaches into the
// next cell.
Tokens statements_of_cell(const CodeCell& cell, const trace::Limits& limits, const syntax::DeepStack& stack) {
  const std::vector<std::string> lines = without_prompts(cell.lines);
  const CodeWithoutMagics code = take_out_magics(lines, true);
  Tokens tokens = read_tokens(code, lines, cell.cell->notebook, limits);
  const syntax::Tree alone = syntax::Parser(tokens, stack).parse_module();
  tokens.pop_back();

  const bool is_timed = std::ranges::count(code.cell_magics, MagicKind::repeat, &Magic::kind) > 0;
  if (!is_timed && !alone.body.empty() && alone.body.back()->span.line > code.last_idle_line &&
      std::holds_alternative<syntax::Evaluate>(alone.body.back()->node)) {
    show_last_value(tokens);
  }
  std::for_each(code.cell_magics.rbegin(), code.cell_magics.rend(),
                [&](const Magic& magic) { apply_cell_magic(tokens, magic); });
  if (cell.may_raise) allow_exception(tokens);
  return tokens;
}

class CellJoiner {
 public:
  void add(const CodeCell& cell, Tokens statements) {
    if (tokens_.size() + statements.size() > most_notebook_tokens) {
      throw trace::InputError(
          fmt::format("the notebook is too long: it has over {} words and signs", most_notebook_tokens));
    }
    const int line_count = static_cast<int>(cell.lines.size());
    for (syntax::Token& token : statements) {
      for (int* line : {&token.span.line, &token.span.end_line})
        *line = std::min(*line, line_count) + lines_before_;
      tokens_.push_back(std::move(token));
    }
    text_ += joined_lines(cell.lines);
    parts_.push_back({cell.cell, lines_before_, line_count});
    lines_before_ += line_count;
  }

  Program finish(const std::vector<CodeCell>& cells, const std::string& name,
                 const syntax::DeepStack& stack) {
    tokens_.push_back({syntax::TokenKind::end});
    try {
      Program program = make_program(syntax::Parser(std::move(tokens_), stack).parse_module(), text_, name);
      program.cells = std::move(parts_);
      return program;
    } catch (trace::InputError& error) {
      const std::size_t position = cell_at(parts_, error.span.line);
      error.span = parts_[position].within(error.span);
      place_in_cell(error, cells[position]);
      throw;
    }
  }

 private:
  Tokens tokens_;
  std::string text_;
  std::vector<CellLines> parts_;
  int lines_before_ = 0;
};

}  // namespace

std::vector<std::string> without_prompts(const std::vector<std::string>& lines) {
  const bool is_prompted = lines.front().starts_with(">>>") || lines.front().starts_with("In [");
  return is_prompted ? trace::split_lines(syntax::unwrap(joined_lines(lines))) : lines;
}

Program parse_cells(const std::vector<CodeCell>& cells, const std::string& name,
                    const trace::Limits& limits) {
  Program program;
  syntax::DeepStack::run([&](const syntax::DeepStack& stack) {
    CellJoiner joiner;
    for (const CodeCell& cell : cells) {
      try {
        joiner.add(cell, statements_of_cell(cell, limits, stack));
      } catch (trace::InputError& error) {
        place_in_cell(error, cell);
        throw;
      }
    }
    program = joiner.finish(cells, name, stack);
  });
  return program;
}

}  // namespace whygrad::dsl
