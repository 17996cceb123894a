#pragma once

#include <string>

namespace whygrad::dsl::syntax {

// The help for anything that is Python but not DSL.
inline constexpr const char* use_recorder =
    "`whygrad run -- python FILE` diagnoses any Python program, in the real framework";

// Puts the name of a script in place of `FILE` in that command.
std::string with_file_name(std::string help, const std::string& file);

}  // namespace whygrad::dsl::syntax
