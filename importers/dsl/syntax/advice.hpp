#pragma once

namespace whygrad::dsl::syntax {

// The help for anything that is Python but not DSL.
inline constexpr const char* use_recorder =
    "`whygrad run -- python FILE` diagnoses any Python program, in the real framework";

}  // namespace whygrad::dsl::syntax
