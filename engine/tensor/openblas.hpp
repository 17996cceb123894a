#pragma once

#include <cblas.h>

namespace whygrad::tensor {

struct OpenBlas {
  decltype(&cblas_sgemm) sgemm;
  decltype(&cblas_dgemm) dgemm;
};

// Loads the library at the first call, so that a small model pays neither for it nor for its threads.
// Throws a Refusal if it is not installed.
const OpenBlas& openblas();

}  // namespace whygrad::tensor
