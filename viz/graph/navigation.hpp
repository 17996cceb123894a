#pragma once

#include "viz/graph/fold/outline.hpp"
#include "viz/graph/picture.hpp"

// Finding things in one query's graph, whether or not they are in sight.
namespace whygrad::graph {

std::vector<Match> search_outline(const Outline& outline, std::string_view text, std::size_t limit);

// The source, or the first call of the module, that has a path. For a module that is never called itself, as
// a list of layers, the first thing within it.
std::optional<Member> find_module(const Outline& outline, std::string_view path);

// The groups around a member, from the outermost. A leaf has those of its first use.
std::vector<KeyedGroup> groups_around(const Outline& outline, const Member& member);

enum class Direction : std::uint8_t { upstream, downstream };

std::vector<trace::NodeId> reachable(const BoxGraph& graph, const std::vector<trace::NodeId>& nodes,
                                     Direction direction);

}  // namespace whygrad::graph
