#include "engine/trace/run.hpp"

#include <algorithm>
#include <cctype>

#include "engine/trace/text.hpp"

namespace whygrad::trace {

bool speaks_of_non_finite(std::string_view text) {
  std::string lowered(text);
  for (char& letter : lowered) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return has_any_phrase(lowered, {"nan", "nans", "isnan", "inf", "infs", "isinf", "infinity", "infinities",
                                  "infinite", "finite", "isfinite", "nonfinite"});
}

bool speaks_of_missing_gradient(std::string_view text) {
  return has_any_phrase(text, {"None", "NoneType", "No gradient", "No gradients", "no gradient",
                               "no gradients", "does not require grad", "finished reduction"});
}

}  // namespace whygrad::trace
