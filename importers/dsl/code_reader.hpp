#pragma once

#include <string>
#include <vector>

#include "engine/syntax/lexer.hpp"
#include "importers/dsl/notebook/magics.hpp"

namespace whygrad::dsl {

// The tokens of a script or a cell, with its line magics written out. `lines` are the text that the magics
// were taken out of. Throws InputError, also for PyTorch's code and for code that lost its indentation.
std::vector<syntax::Token> read_tokens(const CodeWithoutMagics& code, const std::vector<std::string>& lines,
                                       const std::string& name, const trace::Limits& limits);

}  // namespace whygrad::dsl
