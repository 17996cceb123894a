#include "importers/dsl/program.hpp"

#include "engine/trace/text.hpp"
#include "importers/dsl/syntax/parser.hpp"
#include "importers/dsl/syntax/resolve.hpp"
#include "importers/dsl/syntax/unwrap.hpp"

namespace whygrad::dsl {
namespace {

// Looked for first, since it explains whatever else the parser would object to.
void refuse_pytorch(const std::vector<syntax::Token>& tokens, const std::string& name) {
  for (std::size_t index = 0; index + 1 < tokens.size(); ++index) {
    if (tokens[index].kind != syntax::TokenKind::name || tokens[index].text != "torch") continue;
    const std::string before = index > 0 ? tokens[index - 1].text : "";
    if (before != "import" && before != "from" && tokens[index + 1].text != ".") continue;
    throw trace::InputError("this is a PyTorch script, and `whygrad check` runs TensorFlow-style models",
                            tokens[index].span,
                            "record it in real PyTorch instead: `whygrad run -- python " + name + "`");
  }
}

Program finish_program(syntax::Tree tree, std::string_view text, const std::string& name,
                       const DeepStack& stack) {
  std::vector<std::string> globals = syntax::resolve(tree, stack);
  return {name, trace::split_lines(text), std::make_shared<syntax::Tree>(std::move(tree)),
          std::move(globals)};
}

}  // namespace

Program parse(std::string_view text, const std::string& name, const trace::Limits& limits) {
  Program program;
  DeepStack::run([&](const DeepStack& stack) {
    std::vector<syntax::Token> tokens = syntax::tokenize(syntax::unwrap(text), limits);
    refuse_pytorch(tokens, name);
    program = finish_program(syntax::Parser(std::move(tokens), stack).parse_module(), text, name, stack);
  });
  return program;
}

Program make_program(syntax::Tree tree, std::string_view text, const std::string& name) {
  Program program;
  DeepStack::run(
      [&](const DeepStack& stack) { program = finish_program(std::move(tree), text, name, stack); });
  return program;
}

}  // namespace whygrad::dsl
