#pragma once

#include <string>
#include <vector>

#include "engine/syntax/deep_stack.hpp"
#include "engine/syntax/tree.hpp"

namespace whygrad::syntax {

// Gives each name its slot and each function its layout, by Python's rules of scope, and checks that targets,
// stars and jumps stand where they may. Returns the names of the global slots. Throws InputError.
std::vector<std::string> resolve(Tree& tree, const DeepStack& stack);

}  // namespace whygrad::syntax
