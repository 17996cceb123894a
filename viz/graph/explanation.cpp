#include "viz/graph/explanation.hpp"

namespace whygrad::graph {

std::optional<Scene> explanation(const analysis::Examination&, std::size_t, double) { return std::nullopt; }

}  // namespace whygrad::graph
