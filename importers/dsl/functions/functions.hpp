#pragma once

// The tables that bind TensorFlow's and NumPy's functions to the engine's ops. Each is one file.
namespace whygrad::dsl {

class Table;

void add_tf_math(const Table& library);
void add_tf_clipping(const Table& library);
void add_tf_reductions(const Table& library);
void add_tf_creation(const Table& library);
void add_tf_shapes(const Table& library);
void add_tf_indexing(const Table& library);
void add_tf_linalg(const Table& library);
void add_tf_nn(const Table& library);
void add_tf_convolutions(const Table& library);
void add_tf_image(const Table& library);
void add_tf_strings(const Table& library);
void add_tf_random(const Table& library);
void add_tf_other_names(const Table& library);

void add_numpy_math(const Table& library);
void add_numpy_statistics(const Table& library);
void add_numpy_creation(const Table& library);
void add_numpy_shapes(const Table& library);
void add_numpy_searching(const Table& library);
void add_numpy_sequences(const Table& library);
void add_numpy_linalg(const Table& library);
void add_numpy_comparing(const Table& library);
void add_numpy_random(const Table& library);

inline void add_functions(const Table& library) {
  for (const auto add_table :
       {add_tf_math,      add_tf_clipping,     add_tf_reductions,   add_tf_creation,      add_tf_shapes,
        add_tf_indexing,  add_tf_linalg,       add_tf_nn,           add_tf_convolutions,  add_tf_image,
        add_tf_strings,   add_tf_random,       add_numpy_math,      add_numpy_statistics, add_numpy_creation,
        add_numpy_shapes, add_numpy_searching, add_numpy_sequences, add_numpy_linalg,     add_numpy_comparing,
        add_numpy_random, add_tf_other_names}) {
    add_table(library);
  }
}

}  // namespace whygrad::dsl
