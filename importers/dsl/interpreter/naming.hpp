#pragma once

#include "engine/syntax/tree.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/value.hpp"

// Tells the Trace what the model calls its values.
namespace whygrad::dsl {

// Whether it is a value of the Trace.
inline bool has_identity(const Value& value) {
  return value.is_tensor() || (value.has_origin() && value.whole_origin().rank() == 0);
}

// A name for a place that holds a value. Of two names for one object the outer is the better: a factory calls
// every model `model`, and every method calls it `self`.
struct Spelled {
  std::string name;  // `weights`, `model.layers[0].w`; empty if the source gives none
  int depth = 0;     // of calls, where the name's first part is a variable
  Value value;       // what it holds, if that is known without running any of the program
};

// `name` came to hold `value`, at the current site. What a list or a dict holds is bound as `name[0]`, and
// what an object of the program's classes holds as `name.attribute`.
void bind(Execution& execution, trace::Symbol name, const Value& value);
void bind(Execution& execution, const Spelled& place);

// Gives each variable that is an attribute its outermost name, unless the program gave it one that no other
// variable has. Call it when the program has ended.
void settle_variable_names(Execution& execution);

// `name[3]`, `name['w']`. Empty for any other index.
std::string element_name(std::string_view name, const Value& index);

// For each leaf of an argument of the call in progress, the name that the call spells it by, or empty.
std::vector<trace::Symbol> spelled_names(const Value& argument, std::size_t position,
                                         std::string_view keyword);

}  // namespace whygrad::dsl
