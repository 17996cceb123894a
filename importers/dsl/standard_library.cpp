#include "importers/dsl/builtins/builtins.hpp"
#include "importers/dsl/functions/functions.hpp"
#include "importers/dsl/interpreter/generator.hpp"
#include "importers/dsl/keras/datasets/datasets.hpp"
#include "importers/dsl/keras/keras.hpp"
#include "importers/dsl/modules/modules.hpp"
#include "importers/dsl/notebook/kernel.hpp"
#include "importers/dsl/runtime/exception.hpp"
#include "importers/dsl/tensorflow/module.hpp"
#include "importers/dsl/tensorflow/tensorflow.hpp"
#include "importers/dsl/tensors/dtypes.hpp"
#include "importers/dsl/tensors/members.hpp"

namespace whygrad::dsl {

const Library& standard_library() {
  struct Standard : Library {
    Standard() {
      const Table library(*this);
      for (const auto add : {add_basics, add_numbers, add_iteration, add_strings, add_collections,
                             add_math_module, add_exceptions})
        add(library);
      for (const auto add : {add_dtypes, add_tensor_members, add_tensor_shapes}) add(library);
      for (const auto add :
           {add_variables, add_tapes, add_custom_gradients, add_compiled_functions, add_python_functions,
            add_control_flow, add_tensor_arrays, add_datasets, add_dataset_sources, add_dataset_transforms,
            add_queues, add_debugging, add_environment}) {
        add(library);
      }
      add_functions(library);
      add_keras(library);
      add_keras_datasets(library);
      add_modules(library);
      add_tf_module(library);
      add_generators(library);
      add_notebook_kernel(library);
    }
  };
  // Never destroyed, which would add a tenth to the time of a small check.
  static const Standard* const library = new Standard;
  return *library;
}

}  // namespace whygrad::dsl
