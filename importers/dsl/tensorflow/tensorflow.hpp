#pragma once

#include "importers/dsl/runtime/table.hpp"

// The parts of TensorFlow that keep state or call back into the model.
namespace whygrad::dsl {

void add_variables(const Table& library);
void add_tapes(const Table& library);
void add_custom_gradients(const Table& library);
void add_compiled_functions(const Table& library);
void add_python_functions(const Table& library);
void add_control_flow(const Table& library);
void add_tensor_arrays(const Table& library);
void add_datasets(const Table& library);
void add_dataset_sources(const Table& library);
void add_dataset_transforms(const Table& library);
void add_queues(const Table& library);
void add_debugging(const Table& library);
void add_environment(const Table& library);

}  // namespace whygrad::dsl
