#include "engine/tensor/openblas.hpp"

#include <dlfcn.h>

#include "engine/tensor/error.hpp"

namespace whygrad::tensor {
namespace {

template <typename Function>
Function blas_function(const char* name) {
  static void* const library = dlopen("libopenblas.so.0", RTLD_LAZY | RTLD_LOCAL);
  void* const address = library == nullptr ? nullptr : dlsym(library, name);
  if (address == nullptr) {
    throw Refusal("ImportError", "large matrix products need OpenBLAS, which is not installed",
                  "on Debian and Ubuntu, install `libopenblas0`");
  }
  return reinterpret_cast<Function>(address);
}

}  // namespace

const OpenBlas& openblas() {
  static const OpenBlas functions{blas_function<decltype(&cblas_sgemm)>("cblas_sgemm"),
                                  blas_function<decltype(&cblas_dgemm)>("cblas_dgemm")};
  return functions;
}

}  // namespace whygrad::tensor
