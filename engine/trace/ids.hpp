#pragma once

#include <cstddef>
#include <cstdint>

namespace whygrad::trace {

// Each id is a row number in one of the Trace's tables. Rows are only appended, so ids also order events.
inline constexpr std::uint32_t no_row = UINT32_MAX;

enum class FrameId : std::uint32_t { none = no_row };
enum class ScopeId : std::uint32_t { none = no_row };
enum class NodeId : std::uint32_t { none = no_row };
enum class ValueId : std::uint32_t { none = no_row };
enum class VariableId : std::uint32_t { none = no_row };
enum class TapeId : std::uint32_t { none = no_row };
enum class QueryId : std::uint32_t { none = no_row };

// Interned: equal contents have equal ids.
enum class Symbol : std::uint32_t { empty = 0 };
enum class TapeSetId : std::uint32_t { empty = 0 };

template <typename Id>
constexpr std::size_t row(Id id) {
  return static_cast<std::size_t>(id);
}

// When something happened that is not itself a node: the id that the next node was going to get.
using Moment = NodeId;

}  // namespace whygrad::trace
