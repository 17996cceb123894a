#include "engine/trace/trace.hpp"

#include <algorithm>

#include "engine/trace/gradient_use.hpp"
#include "engine/trace/objective.hpp"
#include "engine/trace/text.hpp"
#include "engine/trace/updates.hpp"
#include "engine/trace/weights.hpp"

namespace whygrad::trace {
namespace {

std::size_t mix(std::size_t seed, std::size_t value) { return seed * 1000003 + value; }

template <typename Id, typename Row, typename Index, typename Key>
Id find_or_add(Table<Id, Row>& table, Index& index, const Key& key) {
  if (const auto known = index.find(key); known != index.end()) return known->second;
  const Id id = table.add(Row(key));
  index.emplace(table[id], id);
  return id;
}

}  // namespace

std::size_t Trace::Hash::operator()(std::string_view text) const {
  return std::hash<std::string_view>{}(text);
}

std::size_t Trace::Hash::operator()(const Frame& frame) const {
  const Span& span = frame.location.span;
  const std::size_t place = mix(mix(mix(row(frame.location.file), span.line), span.column), span.end_column);
  return mix(place, row(frame.caller));
}

std::size_t Trace::Hash::operator()(const std::vector<TapeId>& tape_set) const {
  std::size_t seed = tape_set.size();
  for (const TapeId tape : tape_set) seed = mix(seed, row(tape));
  return seed;
}

Trace::Trace(const Trace&) = default;
Trace::Trace(Trace&&) noexcept = default;
Trace& Trace::operator=(const Trace&) = default;
Trace& Trace::operator=(Trace&&) noexcept = default;
Trace::~Trace() = default;

Trace::Trace() {
  intern(std::string_view());
  intern(std::vector<TapeId>());
}

Symbol Trace::intern(std::string_view text) { return find_or_add(strings_, symbols_, text); }

FrameId Trace::intern(const Frame& frame) { return find_or_add(frames_, frame_ids_, frame); }

TapeSetId Trace::intern(std::vector<TapeId> tape_set) {
  std::sort(tape_set.begin(), tape_set.end());
  return find_or_add(tape_sets_, tape_set_ids_, tape_set);
}

NodeId Trace::add_node(Node node, std::vector<Value> outputs) {
  node.outputs = {static_cast<std::uint32_t>(values.size()), static_cast<std::uint32_t>(outputs.size())};
  const NodeId id = nodes.add(std::move(node));
  for (Value& output : outputs) {
    output.producer = id;
    values.add(output);
  }
  return id;
}

Location Trace::location(FrameId frame) const {
  return frame == FrameId::none ? Location{} : frames_[frame].location;
}

std::string_view Trace::source_line(Symbol file, int line) const {
  for (const SourceFile& candidate : files) {
    if (candidate.path == file && line >= 1 && static_cast<std::size_t>(line) <= candidate.lines.size()) {
      return candidate.lines[line - 1];
    }
  }
  return {};
}

std::string_view Trace::source_text(const Location& location) const {
  const Span& span = location.span;
  if (span.column < 1 || span.end_line != span.line || span.end_column <= span.column) return {};
  const std::string_view line = source_line(location.file, span.line);
  const std::size_t begin = byte_offset(line, span.column);
  return line.substr(begin, byte_offset(line, span.end_column) - begin);
}

bool Trace::recorded_by(TapeId tape, const Node& node) const {
  const std::vector<TapeId>& listening = tape_set(node.listening);
  return tape == TapeId::none || std::binary_search(listening.begin(), listening.end(), tape);
}

}  // namespace whygrad::trace
