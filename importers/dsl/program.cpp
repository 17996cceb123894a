#include "importers/dsl/program.hpp"

#include "engine/syntax/parser.hpp"
#include "engine/syntax/resolve.hpp"
#include "engine/syntax/unwrap.hpp"
#include "engine/trace/text.hpp"
#include "importers/dsl/code_reader.hpp"

namespace whygrad::dsl {
namespace {

Program finish_program(syntax::Tree tree, std::string_view text, const std::string& name,
                       const syntax::DeepStack& stack) {
  std::vector<std::string> globals = syntax::resolve(tree, stack);
  return {name, trace::split_lines(text), std::make_shared<syntax::Tree>(std::move(tree)),
          std::move(globals)};
}

}  // namespace

Program parse(std::string_view text, const std::string& name, const trace::Limits& limits) {
  const std::vector<std::string> lines = trace::split_lines(syntax::unwrap(text));
  Program program;
  syntax::DeepStack::run([&](const syntax::DeepStack& stack) {
    std::vector<syntax::Token> tokens = read_tokens(take_out_magics(lines, false), lines, name, limits);
    program = finish_program(syntax::Parser(std::move(tokens), stack).parse_module(), text, name, stack);
  });
  return program;
}

Program make_program(syntax::Tree tree, std::string_view text, const std::string& name) {
  Program program;
  syntax::DeepStack::run(
      [&](const syntax::DeepStack& stack) { program = finish_program(std::move(tree), text, name, stack); });
  return program;
}

}  // namespace whygrad::dsl
