#include "engine/tensor/openblas.hpp"

#include <dlfcn.h>

#include "engine/tensor/error.hpp"

namespace whygrad::tensor {
namespace {

OpenBlas load_openblas() {
  void* const library = dlopen("libopenblas.so.0", RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr || dlsym(library, "cblas_sgemm") == nullptr) {
    throw Refusal("ImportError", "large matrix products need OpenBLAS, which is not installed",
                  "on Debian and Ubuntu, install `libopenblas0`");
  }
  return {reinterpret_cast<decltype(&cblas_sgemm)>(dlsym(library, "cblas_sgemm")),
          reinterpret_cast<decltype(&cblas_dgemm)>(dlsym(library, "cblas_dgemm"))};
}

}  // namespace

const OpenBlas& openblas() {
  static const OpenBlas functions = load_openblas();
  return functions;
}

}  // namespace whygrad::tensor
