#include <algorithm>
#include <random>
#include <sstream>

#include <nlohmann/json.hpp>

#include "app/session/repair/repair.hpp"
#include "app/session/session.hpp"
#include "engine/edits/definitions.hpp"
#include "engine/edits/dependences.hpp"
#include "importers/dsl/decode.hpp"
#include "importers/trace/trace_file.hpp"
#include "tests/fuzz/reader.hpp"
#include "tests/support/archives.hpp"
#include "tests/support/notebooks.hpp"
#include "tests/support/random_edits.hpp"
#include "viz/report/comparison/formats.hpp"
#include "viz/report/report.hpp"

namespace whygrad::fuzz {
namespace {

// So low that an input which takes seconds or gigabytes has found a way round them.
constexpr trace::Limits tight_limits{.trace_bytes = 1 << 20,
                                     .tensor_bytes = 1 << 20,
                                     .arithmetic = 1'000'000'000,
                                     .steps = 5'000,
                                     .ops = 1'000,
                                     .call_depth = 50};

// A layout costs as much as all the rest, so only some inputs are drawn. The input decides, for a fault to
// show again.
bool one_in(std::size_t count, const std::string& bytes) {
  return std::hash<std::string>()(bytes) % count == 0;
}

std::string rendered(const analysis::Examination& examination, std::string_view format) {
  return report::find_format(format)->render({&examination, 1}, {.notes = true, .width = 80});
}

std::string fault_in_reports(const analysis::Examination& examination, bool drawn) {
  for (const char* format : {"json", "sarif"}) {
    if (!nlohmann::json::accept(rendered(examination, format))) return std::string("malformed ") + format;
  }
  std::vector<const char*> formats = {"text", "markdown"};
  if (drawn) formats.insert(formats.end(), {"html", "dot"});
  for (const char* format : formats) {
    if (rendered(examination, format).empty()) return std::string("an empty report in ") + format;
  }
  return {};
}

// With itself, and with a run that has little in common with it.
std::string fault_in_comparing(const analysis::Examination& examination) {
  static const analysis::Examination other = session::examine(
      "w = tf.Variable(1.5)\nwith tf.GradientTape() as tape:\n    y = tf.round(w)\ntape.gradient(y, w)\n");
  const auto compared = [](const analysis::Examination& before, const analysis::Examination& after) {
    return compare::compare_runs({{"old", {before}}, {"new", {after}}});
  };
  const compare::Comparison same = compared(examination, examination);
  if (same.step || !same.sources.empty() || same.verdict == compare::Verdict::new_findings)
    return "it differs from itself: " + report::comparison_text(same, {});
  for (const compare::Comparison& comparison : {compared(other, examination), compared(examination, other)}) {
    if (!nlohmann::json::accept(report::comparison_json(comparison, {}))) return "a malformed comparison";
  }
  return {};
}

std::string fault_in_saving(const trace::Trace& trace) {
  std::ostringstream saved;
  trace_file::write(trace, saved);
  try {
    const bool whole = trace_file::read(saved.view()).nodes.size() == trace.nodes.size();
    return whole ? "" : "the saved trace lost ops";
  } catch (const trace::InputError& error) {
    return std::string("the saved trace does not open: ") + error.what();
  }
}

// Cures meet only code that ran and has a finding, so their tools get all code that parses.
std::string fault_in_editing(const std::string& bytes) {
  const auto source = edits::Source::parse(dsl::decode(bytes));
  if (source == nullptr || source->statements().empty()) return {};
  std::mt19937 random(std::hash<std::string>()(bytes));
  const auto any_statement = [&] { return source->statements()[random() % source->statements().size()]; };
  const syntax::Stmt* statement = any_statement();
  edits::can_move_before(*source, any_statement(), statement, statement);
  for (const edits::Place& read : edits::reads_of(*source, statement)) {
    if (edits::bindings_of(*source, read.expression).empty()) return "a read of a binding that nothing binds";
    edits::calls_of(*source, edits::definition_of(*source, read.expression));
  }
  testing::RandomEdit edit(*source, random);
  for (int steps = 0; steps < 3; ++steps) edit.add_step();
  return edit.fault(true);
}

std::string packed_notebook(const std::string& text) {
  std::vector<std::string> cells;
  for (std::size_t at = 0; at <= text.size();) {
    const std::size_t end = std::min(text.find(cell_separator, at), text.size());
    cells.push_back(text.substr(at, end - at));
    at = end + cell_separator.size();
  }
  return testing::notebook_of(cells).dump(1, ' ', false, nlohmann::json::error_handler_t::replace);
}

// The text also decides which bytes of the weights are damaged. Most of an HDF5 file is padding of zeros.
std::string packed_archive(const std::string& text) {
  const std::size_t line_end = std::min(text.find('\n'), text.size());
  const std::string name =
      text.substr(0, std::min(text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_2"), line_end));
  std::string weights = testing::member_of(testing::saved_archive(name), "model.weights.h5");
  std::mt19937 random(std::hash<std::string>()(text));
  for (int left = one_in(2, text) ? 8 : 0; left > 0; --left) {
    const std::size_t at = weights.find_first_not_of('\0', random() % weights.size()) + random() % 4;
    if (at < weights.size()) weights[at] = static_cast<char>(random());
  }
  return testing::archive_of(text.substr(line_end), weights);
}

session::Input input_for(Reader reader, const std::string& bytes) {
  if (reader == Reader::notebook) return {"model.ipynb", packed_notebook(bytes)};
  if (reader == Reader::archive) return {"model.keras", packed_archive(bytes)};
  return {reader == Reader::json ? "model.json" : "model.py", bytes};
}

}  // namespace

std::string fault_on(Reader reader, const std::string& bytes) {
  try {
    if (reader == Reader::dsl) {
      std::string fault = fault_in_editing(bytes);
      if (!fault.empty()) return fault;
    }
    session::Session session(input_for(reader, bytes),
                             {.components = one_in(3, bytes), .limits = tight_limits});
    session.prove_fixes(session::Effort::cheap);
    const trace::Trace& trace = *session.examination().trace;
    const std::optional<trace::Failure>& failure = trace.run.failure;
    if (session.can_run_again() && failure) {
      if (failure->type == "InternalError") return "an internal error: " + failure->message;
    }
    std::string fault = fault_in_reports(session.examination(), one_in(16, bytes));
    if (fault.empty() && one_in(5, bytes)) fault = fault_in_comparing(session.examination());
    return fault.empty() ? fault_in_saving(trace) : fault;
  } catch (const trace::InputError&) {
    return {};
  } catch (const std::exception& error) {
    return std::string("an exception that names no place: ") + error.what();
  }
}

}  // namespace whygrad::fuzz
