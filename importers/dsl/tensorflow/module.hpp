#pragma once

#include <string>

#include "importers/dsl/runtime/table.hpp"

namespace whygrad::dsl {

// `outer/inner/`, inside `tf.name_scope`; otherwise empty.
std::string name_scope_prefix();

void add_tf_module(const Table& library);

}  // namespace whygrad::dsl
