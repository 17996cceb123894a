#pragma once

#include <string_view>

#include "importers/dsl/runtime/table.hpp"
#include "importers/dsl/runtime/unknown.hpp"

// The modules that a training script imports besides its framework. What can feed a computation runs as in
// Python. What only shows or saves results is inert, and what reads the outside world is refused.
namespace whygrad::dsl {

void add_modules(const Table& library);

// Each takes the table that its parameter names: the whole Library, `modules.` or one module.
void add_argparse(const Table& modules);

void add_copy(const Table& modules);
void add_dicts_of_collections(const Table& collections);
void add_functools(const Table& modules);
void add_itertools(const Table& modules);
void add_operator(const Table& modules);
void add_paths(const Table& modules);
void add_python_random(const Table& modules);
void add_progress_bars(const Table& modules);
void add_system(const Table& library);
void add_saved_models(const Table& library);
void add_reporting(const Table& library);

// Functions that take any arguments and have no effect on the run. The first give None.
void add_inert(const Table& table, std::string_view names);
void add_inert(const Table& table, std::string_view names, Unknown::Nature result);
// Functions that are refused, because they `act`: "reads a file".
void add_refused(const Table& table, std::string_view names, const char* act);

// The arguments of a function whose last two parameters are `*args, **kwargs`.
Arguments passed_on(const Args& args);
// `copy.deepcopy`
Value deep_copy(const Value& value);
// What `open(file, mode)` gives, if it only writes.
Value open_file(const Args& args, const Value& file, const Value& mode);

}  // namespace whygrad::dsl
