#include "importers/keras/archive/shared_library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include "engine/trace/input_error.hpp"

namespace whygrad::keras {

SharedLibrary::SharedLibrary(const char* file) : file_(file), handle_(dlopen(file, RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ != nullptr) return;
  throw trace::InputError(fmt::format("reading a `.keras` file needs `{}`, which is not installed", file), {},
                          "install libzip and HDF5, or check what `model.to_json()` returns");
}

void* SharedLibrary::symbol(const char* name) const {
  void* const address = dlsym(handle_, name);
  if (address == nullptr) throw trace::InputError(fmt::format("`{}` lacks `{}`", file_, name));
  return address;
}

}  // namespace whygrad::keras
