#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/edits/source.hpp"

// Between a library's own names and those that a file gives them. Of a library's several names for one thing,
// the first counts: `tensorflow.keras.layers` is `keras.layers`.
namespace whygrad::edits {

// `numpy.mean`, of `np.mean` or `np.mean(x)`. Empty unless it begins with a name that an import binds there,
// or with another name for such a one.
std::string qualified_name(const Source& source, const Expr* expression);

// Where new code goes. With no statement, any import counts.
struct Site {
  const Stmt* statement = nullptr;
  const Expr* expression = nullptr;
};

// `F.relu` for `torch.nn.functional.relu`, if the file's imports reach it there.
std::optional<std::string> spelling_in(const Source& source, std::string_view qualified,
                                       const Site& site = {});

struct NewImport {
  std::string statement;  // `import numpy as np`
  std::string spelling;   // `np.mean`
  const Stmt* anchor = nullptr;
  bool follows_anchor = false;
};

// For a name that has no spelling yet. Nothing if the file uses the library's name for something else.
std::optional<NewImport> import_for(const Source& source, std::string_view qualified, const Site& site);

// Those of `before` that nothing mentions in `after`, and that can go without any effect.
std::vector<const Stmt*> imports_left_unused(const Source& before, const Source& after);

}  // namespace whygrad::edits
