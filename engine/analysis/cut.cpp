#include "engine/analysis/cut.hpp"

namespace whygrad::analysis {

std::string_view rule_name(CutKind kind) {
  constexpr std::string_view names[] = {"left-framework", "stateful-break",     "integer-path",
                                        "stop-gradient",  "non-differentiable", "unregistered-gradient",
                                        "outside-tape"};
  return names[static_cast<std::size_t>(kind)];
}

}  // namespace whygrad::analysis
