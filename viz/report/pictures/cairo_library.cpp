#include "viz/report/pictures/cairo_library.hpp"

#include <stdexcept>
#include <string>

#include <dlfcn.h>

namespace whygrad::report {

void* cairo_symbol(const char* name) {
  // A search through this handle also covers the libraries that it depends on.
  static void* const library = dlopen("libpangocairo-1.0.so.0", RTLD_LAZY | RTLD_LOCAL);
  void* const address = library == nullptr ? nullptr : dlsym(library, name);
  if (address == nullptr) {
    throw std::runtime_error(
        "PNG and PDF need Pango and Cairo (on Debian, `libpangocairo-1.0-0`); SVG and HTML do not");
  }
  return address;
}

}  // namespace whygrad::report
