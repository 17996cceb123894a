#pragma once

#include <string>
#include <vector>

#include "engine/syntax/lexer.hpp"

namespace whygrad::dsl {

// If the code opens blocks and yet no line of it is indented, throws an InputError that suggests the likely
// indentation. Such code is never run on that guess. The tokens must be those of `lines`.
void refuse_lost_indentation(const std::vector<syntax::Token>& tokens, const std::vector<std::string>& lines);

}  // namespace whygrad::dsl
