#pragma once

#include <optional>
#include <string>

#include "engine/edits/source.hpp"

// Between a library's own names and those that a file gives them.
namespace whygrad::edits {

// `numpy.mean`, of `np.mean` or `np.mean(x)`. Empty unless it begins with an imported name.
std::string qualified_name(const Source& source, const Expr* expression);

// `F.relu` for `torch.nn.functional.relu`, if the file's imports reach it.
std::optional<std::string> spelling_in(const Source& source, std::string_view qualified);

}  // namespace whygrad::edits
