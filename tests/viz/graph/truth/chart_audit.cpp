#include <algorithm>
#include <cmath>

#include "engine/trace/text.hpp"
#include "tests/viz/graph/truth/audits.hpp"

namespace whygrad::graph::truth {
namespace {

using trace::QueryId;

// A tooltip's line: `gradient norm, steps 3 to 5: 0.1 to 0.4, highest at step 4`.
struct Statement {
  std::string words;
  std::vector<double> steps;
  std::vector<double> numbers;

  bool says(const char* part) const { return words.find(part) != std::string::npos; }
  bool is_of_one_step() const { return steps.size() == 1; }
  bool spans(double truth) const {
    return !numbers.empty() &&
           (says("at most") || numbers.front() <= truth || agrees(numbers.front(), truth)) &&
           (numbers.back() >= truth || agrees(numbers.back(), truth));
  }
};

std::optional<Statement> statement_in(const std::string& tooltip, const std::string& opening) {
  for (const std::string& line : trace::split_lines(tooltip)) {
    if (!line.starts_with(opening + ", step")) continue;
    const std::size_t colon = line.find(": ");
    const std::string words = line.substr(colon, line.find(", highest") - colon);
    return Statement{words, numbers_in(line.substr(0, colon)), numbers_in(words)};
  }
  return std::nullopt;
}

std::size_t passes_in_step(const Oracle& oracle) {
  std::size_t passes = 0;
  for (const QueryId id : oracle.trace.queries.ids())
    passes += oracle.is_on_line(id) && oracle.trace.queries[id].step == oracle.step ? 1 : 0;
  return passes;
}

void audit_norm(Audit& audit, const Oracle& oracle, const std::string& path, const Statement& statement) {
  if (oracle.kept == QueryId::none) return;
  audit.expect(statement.steps.front() <= oracle.step && oracle.step <= statement.steps.back(), path,
               "is of other steps");
  double norm = 0;
  std::size_t sources = 0;
  std::size_t without = 0;
  std::size_t spoilt = 0;
  for (const analysis::SourceVerdict& source :
       oracle.examination.diagnosis.queries[trace::row(oracle.kept)].sources) {
    const bool is_inside = path.empty() || source.name == path || source.name.starts_with(path + ".") ||
                           source.name.starts_with(path + "/");
    if (!is_inside) continue;
    if (source.name == path && sources > 0) return;  // the name does not tell which is meant
    ++sources;
    if (source.status == analysis::Status::none) {
      ++without;
    } else if (!source.gradient || !source.gradient->measured()) {
      return;
    } else if (source.gradient->non_finite()) {
      ++spoilt;
    } else {
      norm = std::hypot(norm, oracle.total_of(source.value).value_or(source.gradient->norm));
    }
  }
  const bool says_none = statement.says("None") || statement.says("frozen");
  const bool has_number = sources > without + spoilt;
  const std::string claim = "gradient norm" + statement.words;
  audit.expect((without == 0 || says_none) && (spoilt == 0 || statement.says("NaN")) &&
                   (!has_number || statement.spans(norm)),
               path, claim);
  // A watched step's history may know of passes that were not kept.
  if (statement.is_of_one_step() && passes_in_step(oracle) == 1 && oracle.has_own_graph() && sources > 0)
    audit.expect(statement.numbers.size() == (has_number ? 1 : 0) && statement.says("NaN") == (spoilt > 0),
                 path, claim);
}

void audit_loss(Audit& audit, const Oracle& oracle, const Statement& statement) {
  if (!oracle.has_own_graph()) return;
  const trace::Query& query = oracle.trace.queries[oracle.kept];
  const trace::Stats& loss = oracle.trace.values[query.targets.front()].stats;
  if (query.targets.size() > 1 || loss.size != 1 || query.loss_scale != 1) return;
  // A recorder keeps one digit of a value that is little more than its input.
  const bool may_be_rounded = oracle.trace.run.recorded && !statement.is_of_one_step();
  audit.expect(loss.non_finite() ? statement.says("NaN") : may_be_rounded || statement.spans(loss.mean),
               "loss", statement.words);
}

}  // namespace

void audit_cells(Audit& audit, const Oracle& oracle, const StepChart& chart, const std::string& path) {
  const ChartColumn* column = chart.column_of(oracle.step);
  if (column == nullptr) return audit.expect(chart.columns.empty(), "a chart", "has no column for the step");
  audit.expect(column->steps.first <= column->step && column->step <= column->steps.last, "a column",
               "leads out of its steps");
  audit.expect(chart.column_at(column->x + column->width / 2) == column, "a column",
               "is not where it is drawn");
  for (const Item& cell : chart.scene.items) {
    if (cell.kind == ItemKind::finding) {
      const analysis::Finding& finding = oracle.examination.diagnosis.findings.at(cell.finding.value());
      audit.expect(cell.label == finding.rule && cell.step == finding.first_step.value_or(cell.step.value()),
                   cell.label, "is marked at another step");
    }
    if (cell.kind != ItemKind::datum || cell.step != column->step) continue;
    if (const auto loss = statement_in(cell.tooltip, "loss")) audit_loss(audit, oracle, *loss);
    const ChartRow* row = chart.row_at(cell.bounds.centre().y);
    if (row != nullptr && row->paths.size() > 1) continue;
    if (const auto norm = statement_in(cell.tooltip, "gradient norm"))
      audit_norm(audit, oracle, path.empty() ? cell.path : path, *norm);
  }
}

void audit_charts(Audit& audit, const Oracle& oracle, const analysis::Timeline& timeline, Dice& dice) {
  const double height = dice.one_in(2) ? 160 : 400;
  audit_cells(audit, oracle, timeline_chart(timeline, {.step = oracle.step}, {640, height}), "");
  const analysis::ModelPart& part = timeline.parts[dice.below(timeline.parts.size())];
  audit_cells(audit, oracle, history_chart(timeline, part.sources, oracle.step), part.path);

  for (const Item& stage : depth_chart(oracle.trace, timeline, oracle.step, oracle.kept, {2000, 260}).items) {
    if (stage.kind != ItemKind::datum || !stage.tooltip.starts_with(stage.label + "\n")) continue;
    if (const auto arriving = statement_in(stage.tooltip, "its output's gradient norm")) {
      audit.expect(oracle.has_own_graph() || arriving->numbers.empty(), stage.label,
                   "has another step's gradient");
      if (!oracle.has_own_graph() || stage.value == trace::ValueId::none) continue;
      if (const std::optional<trace::Stats> truth = oracle.whole_gradient(oracle.kept, stage.value))
        audit.expect(truth->non_finite() ? arriving->says("NaN") : arriving->spans(truth->norm), stage.label,
                     arriving->words);
    }
    if (const auto own = statement_in(stage.tooltip, "gradient norm"))
      audit_norm(audit, oracle, stage.path, *own);
  }
}

}  // namespace whygrad::graph::truth
