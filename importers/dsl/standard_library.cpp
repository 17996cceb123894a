#include "importers/dsl/runtime/library.hpp"

namespace whygrad::dsl {

const Library& standard_library() {
  struct Standard : Library {
    Standard() {
      // One line for each table.
    }
  };
  static const Standard library;
  return library;
}

}  // namespace whygrad::dsl
