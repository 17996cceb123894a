#pragma once

#include "importers/dsl/runtime/class_object.hpp"
#include "importers/dsl/runtime/table.hpp"

// The standard modules that make or complete the program's classes and context managers.
namespace whygrad::dsl {

void add_class_modules(const Table& library);

void add_contextlib(const Table& library);
void add_dataclasses(const Table& library);
void add_enums(const Table& library);
void add_named_tuples(const Table& library);

// A method for one of the program's classes. `parameters` follow `self`, and `body` gets `self` first.
Value generated_method(std::string name, std::string_view parameters,
                       std::function<Value(const Values&)> body);
// Adds it unless the body of the class defines it.
void add_unless_defined(const Class& type, const std::string& name, std::string_view parameters,
                        std::function<Value(const Values&)> body);

}  // namespace whygrad::dsl
