#pragma once

#include "viz/graph/fold/outline.hpp"
#include "viz/graph/picture.hpp"

// Finding things in one query's graph, whether or not they are in sight.
namespace whygrad::graph {

std::vector<Match> search_outline(const Outline& outline, std::string_view text, std::size_t limit);

enum class Direction : std::uint8_t { upstream, downstream };

std::vector<trace::NodeId> reachable(const BoxGraph& graph, const std::vector<trace::NodeId>& nodes,
                                     Direction direction);

}  // namespace whygrad::graph
