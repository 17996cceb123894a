#pragma once

// libzip and HDF5 bring some forty libraries with them, which would slow every command down. They are loaded
// when the first archive is read.
namespace whygrad::keras {

class SharedLibrary {
 public:
  // Throws InputError if it is not installed. It is never unloaded.
  explicit SharedLibrary(const char* file);

  void* symbol(const char* name) const;

 private:
  const char* file_;
  void* handle_;
};

}  // namespace whygrad::keras

// A function or a variable of the library, with its declared type: `FROM_LIBRARY(libzip(), zip_fread)(...)`.
// HDF5 renames some of them by macros, which the second step expands.
#define FROM_LIBRARY(library, name) FROM_LIBRARY_EXPANDED(library, name)
#define FROM_LIBRARY_EXPANDED(library, name) (*reinterpret_cast<decltype(&(name))>((library).symbol(#name)))
