#include "app/session/repair/engine_runner.hpp"

#include "engine/trace/notebook_cell.hpp"
#include "engine/trace/text.hpp"
#include "importers/dsl/notebook/cells.hpp"

namespace whygrad::session {

dsl::Program edited_program(const dsl::Program& program, const Texts& texts, const trace::Limits& limits) {
  if (texts.empty()) return program;
  if (program.cells.empty()) return dsl::parse(texts.at(program.name), program.name, limits);
  std::vector<dsl::CodeCell> cells;
  for (const dsl::CellLines& part : program.cells) {
    const auto first = program.lines.begin() + part.lines_before;
    dsl::CodeCell cell{part.cell, {first, first + part.line_count}};
    if (const auto edited = texts.find(part.cell->path()); edited != texts.end())
      cell.lines = trace::split_lines(edited->second);
    if (cell.lines.empty()) cell.lines.emplace_back();
    cells.push_back(std::move(cell));
  }
  return dsl::parse_cells(cells, program.name, limits);
}

ExaminedRun EngineRunner::run(const Trial& trial) {
  Options options = session_.options_;
  options.progress = progress_;
  Session edited = session_.with_texts(trial.texts, std::move(options));
  edited.analyze();
  return {{std::move(edited.examination_)}, std::move(edited.sources_)};
}

}  // namespace whygrad::session
