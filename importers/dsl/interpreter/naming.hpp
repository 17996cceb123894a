#pragma once

#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/value.hpp"
#include "importers/dsl/syntax/tree.hpp"

// Tells the Trace what the model calls its values.
namespace whygrad::dsl {

// Whether it is a value of the Trace.
inline bool has_identity(const Value& value) {
  return value.is_tensor() || (value.has_origin() && value.whole_origin().rank() == 0);
}

// `name` came to hold `value`, at the current site. What a list or a dict holds is bound as `name[0]`.
void bind(Execution& execution, trace::Symbol name, const Value& value);

// `name[3]`, `name['w']`. Empty for any other index.
std::string element_name(std::string_view name, const Value& index);

// For each leaf of an argument of the call in progress, the name that the call spells it by, or empty.
std::vector<trace::Symbol> spelled_names(const Value& argument, std::size_t position,
                                         std::string_view keyword);

}  // namespace whygrad::dsl
