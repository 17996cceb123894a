#pragma once

// The tables that bind TensorFlow's and NumPy's functions to the engine's ops. Each is one file.
namespace whygrad::dsl {

class Library;

void add_tf_math(Library& library);
void add_tf_reductions(Library& library);
void add_tf_creation(Library& library);
void add_tf_shapes(Library& library);
void add_tf_indexing(Library& library);
void add_tf_linalg(Library& library);
void add_tf_nn(Library& library);
void add_tf_convolutions(Library& library);
void add_tf_image(Library& library);
void add_tf_strings(Library& library);
void add_tf_random(Library& library);
void add_tf_other_names(Library& library);

void add_numpy_math(Library& library);
void add_numpy_statistics(Library& library);
void add_numpy_creation(Library& library);
void add_numpy_shapes(Library& library);
void add_numpy_searching(Library& library);
void add_numpy_sequences(Library& library);
void add_numpy_linalg(Library& library);
void add_numpy_comparing(Library& library);
void add_numpy_random(Library& library);

inline void add_functions(Library& library) {
  for (const auto add_table :
       {add_tf_math,         add_tf_reductions,   add_tf_creation,      add_tf_shapes,       add_tf_indexing,
        add_tf_linalg,       add_tf_nn,           add_tf_convolutions,  add_tf_image,        add_tf_strings,
        add_tf_random,       add_numpy_math,      add_numpy_statistics, add_numpy_creation,  add_numpy_shapes,
        add_numpy_searching, add_numpy_sequences, add_numpy_linalg,     add_numpy_comparing, add_numpy_random,
        add_tf_other_names}) {
    add_table(library);
  }
}

}  // namespace whygrad::dsl
