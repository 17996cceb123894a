#pragma once

#include <cairo-pdf.h>
#include <pango/pangocairo.h>

// Cairo and Pango bring some thirty libraries with them. Linking those would cost every command 5 ms, so they
// are loaded when the first picture is painted.
namespace whygrad::report {

// Throws std::runtime_error if the libraries are not installed.
void* cairo_symbol(const char* name);

}  // namespace whygrad::report

// A function of Cairo, Pango or GObject with its declared type: `LOADED(cairo_fill)(context)`.
#define LOADED(function)                                                                     \
  ([] {                                                                                      \
    static const auto address =                                                              \
        reinterpret_cast<decltype(&(function))>(::whygrad::report::cairo_symbol(#function)); \
    return address;                                                                          \
  }())
