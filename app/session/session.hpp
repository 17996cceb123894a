#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/analysis/diagnosis.hpp"
#include "engine/edits/source_reader.hpp"
#include "engine/trace/input_error.hpp"
#include "engine/trace/limits.hpp"

namespace whygrad::dsl {
struct Program;
}

// The one way from an input to its diagnosis, for the command line and the window alike.
namespace whygrad::session {

enum class Effort : std::uint8_t;  // these two are in repair/repair.hpp
struct Repair;

struct Input {
  std::string name;  // shown in reports
  std::string
      bytes;  // a DSL model, a notebook, a JSON model, Keras JSON, a `.keras` archive or a saved trace
};

// `-` is standard input. Throws InputError.
Input read_input(const std::string& path, const trace::Limits& limits = {});

struct Options {
  std::optional<bool> zero_filled;  // overrides each query's `unconnected_gradients`
  std::string target;  // a probe to this named value, from `sources` or else every trainable variable
  std::vector<std::string> sources;
  std::vector<std::string> ignored_rules;
  bool components = false;
  std::vector<trace::Shape> input_shapes;  // fill the unknown dimensions of a Keras model's inputs
  trace::Limits limits;
  trace::Progress* progress = nullptr;
  std::string folder;  // where the input lies, if its name does not say
};

// An input that has been read and diagnosed. Later questions run the model again, or are answered from
// connectivity if it is a saved trace. Each replaces `examination()`; copies made earlier stay valid.
class Session {
 public:
  // Throws InputError. A model that fails while it runs is no error: its trace tells of the failure.
  // `recorded` gives the files of a saved trace; without it they are sought here and beside the trace.
  Session(const Input& input, Options options, edits::SourceReader recorded = {});
  // Takes over a recorded trace that was diagnosed already. The trace must not have been made const.
  static Session adopting(analysis::Examination diagnosed, Options options, edits::SourceReader sources = {});

  const analysis::Examination& examination() const { return examination_; }
  const edits::SourceReader& sources() const { return sources_; }
  bool can_run_again() const { return program_ != nullptr; }

  // Appends a query to the trace.
  trace::QueryId probe(trace::ValueId target, const std::vector<trace::ValueId>& sources);
  void check_components(const std::vector<trace::ScopeId>& scopes);
  // Fills Evidence::inspections. Does nothing for a saved trace, which has no contents.
  void inspect(trace::QueryId query, const std::vector<trace::ValueId>& values);

  // Tries the findings' fixes in the engine. The findings stay as they are, and their fixes become those of
  // Repair::before. A saved trace cannot be run, so its fixes remain suggestions.
  Repair prove_fixes(Effort effort, trace::Progress* progress = nullptr);
  // The model as it would be with a fix's edits, run and diagnosed. Throws InputError.
  analysis::Examination with_edits(const std::vector<edits::Edit>& edits,
                                   trace::Progress* progress = nullptr) const;

 private:
  friend class EngineRunner;

  Session() = default;

  void load(const Input& input);
  void ask_as_told();
  Session edited(const std::vector<edits::Edit>& edits, Options options) const;
  void probe_by_name();
  trace::QueryId add_probe(trace::ValueId target, const std::vector<trace::ValueId>& sources);
  void add_components(const std::vector<trace::ScopeId>& scopes);
  void analyze();
  void diagnose();
  trace::Answers run_again(trace::Request request) const;
  std::vector<trace::Query> answer(const std::vector<trace::Probe>& probes) const;
  const trace::Trace& trace() const { return *examination_.trace; }
  trace::Trace& editable_trace();

  Options options_;
  std::shared_ptr<const dsl::Program> program_;
  std::shared_ptr<const Input> text_;  // of the program, unless it is an archive
  edits::SourceReader sources_;
  analysis::Examination examination_;
  bool has_tried_fixes_ = false;
};

// Loads and diagnoses a model given as text.
analysis::Examination examine(const std::string& text, const std::string& name = "model.py",
                              const Options& options = {});

}  // namespace whygrad::session
