#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "engine/trace/data_flow.hpp"
#include "engine/trace/evidence.hpp"
#include "engine/trace/indirect.hpp"
#include "engine/trace/location.hpp"
#include "engine/trace/queries.hpp"
#include "engine/trace/run.hpp"

namespace whygrad::trace {

// Each has a header of its name. Few files need them, and the whole project includes this one.
struct Objective;
struct Weights;
struct GradientUse;
struct Updates;
struct NotebookCell;

struct SourceFile {
  Symbol path = Symbol::empty;
  std::vector<std::string> lines;            // a recorder leaves blank those that no frame needs
  std::shared_ptr<const NotebookCell> cell;  // null unless this is a cell of a notebook
};

// Everything known about one run of one process. The analysis reads this and nothing else.
class Trace {
 public:
  Trace();
  Trace(const Trace&);
  Trace(Trace&&) noexcept;
  Trace& operator=(const Trace&);
  Trace& operator=(Trace&&) noexcept;
  ~Trace();

  Run run;
  std::vector<SourceFile> files;
  Table<ScopeId, Scope> scopes;
  Table<NodeId, Node> nodes;
  Table<ValueId, Value> values;
  Table<VariableId, Variable> variables;
  Table<TapeId, Tape> tapes;
  Table<QueryId, Query> queries;
  std::vector<Binding> bindings;
  std::vector<Watch> watches;
  std::vector<Pause> pauses;
  std::vector<OptimizerSetup> optimizer_setups;
  std::vector<OptimizerStep> optimizer_steps;
  std::vector<GradientRead> gradient_reads;
  std::vector<SkippedLoss> skipped_losses;
  std::vector<HistorySpan> history;
  Indirect<Objective> objective;
  Indirect<Weights> weights;
  Indirect<GradientUse> gradient_use;
  Indirect<Updates> updates;
  Evidence evidence;

  Symbol intern(std::string_view text);
  FrameId intern(const Frame& frame);
  TapeSetId intern(std::vector<TapeId> tape_set);

  // Appends a node and its outputs, and links the two.
  NodeId add_node(Node node, std::vector<Value> outputs);

  Moment now() const { return nodes.next_id(); }
  const std::string& text(Symbol symbol) const { return strings_[symbol]; }
  const Table<FrameId, Frame>& frames() const { return frames_; }
  const std::vector<TapeId>& tape_set(TapeSetId id) const { return tape_sets_[id]; }
  const Node& producer(ValueId value) const { return nodes[values[value].producer]; }

  // Unknown for FrameId::none.
  Location location(FrameId frame) const;
  // Empty if the line was not kept.
  std::string_view source_line(Symbol file, int line) const;
  // The source text that a location covers; empty unless its columns are known and it lies on one line.
  std::string_view source_text(const Location& location) const;
  bool recorded_by(TapeId tape, const Node& node) const;

 private:
  struct Hash {
    using is_transparent = void;
    std::size_t operator()(std::string_view text) const;
    std::size_t operator()(const Frame& frame) const;
    std::size_t operator()(const std::vector<TapeId>& tape_set) const;
  };

  Table<Symbol, std::string> strings_;
  Table<FrameId, Frame> frames_;
  Table<TapeSetId, std::vector<TapeId>> tape_sets_;
  std::unordered_map<std::string, Symbol, Hash, std::equal_to<>> symbols_;
  std::unordered_map<Frame, FrameId, Hash> frame_ids_;
  std::unordered_map<std::vector<TapeId>, TapeSetId, Hash> tape_set_ids_;
};

}  // namespace whygrad::trace
