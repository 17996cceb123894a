#include "importers/dsl/code_reader.hpp"

#include <fmt/core.h>

#include "engine/trace/input_error.hpp"
#include "importers/dsl/indentation/lost_indentation.hpp"
#include "importers/dsl/notebook/expansion.hpp"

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
                            fmt::format("record it in real PyTorch instead: `whygrad run -- {} {}`",
                                        name.ends_with(".ipynb") ? "ipython" : "python", name));
  }
}

}  // namespace

Tokens read_tokens(const CodeWithoutMagics& code, const std::vector<std::string>& lines,
                   const std::string& name, const trace::Limits& limits) {
  Tokens tokens = syntax::tokenize(code.code, limits);
  refuse_pytorch(tokens, name);
  refuse_lost_indentation(tokens, lines);
  return expand_line_magics(std::move(tokens), code.line_magics);
}

}  // namespace whygrad::dsl
