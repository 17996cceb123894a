#pragma once

#include "importers/dsl/runtime/library.hpp"

// The parts of TensorFlow that keep state or call back into the model.
namespace whygrad::dsl {

void add_variables(Library& library);
void add_tapes(Library& library);
void add_custom_gradients(Library& library);
void add_compiled_functions(Library& library);
void add_control_flow(Library& library);
void add_tensor_arrays(Library& library);
void add_datasets(Library& library);
void add_dataset_sources(Library& library);
void add_dataset_transforms(Library& library);
void add_queues(Library& library);
void add_debugging(Library& library);
void add_environment(Library& library);

}  // namespace whygrad::dsl
