#include "viz/report/pictures/sheet.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "viz/graph/charts.hpp"
#include "viz/graph/explanation.hpp"
#include "viz/graph/legend.hpp"
#include "viz/graph/lettering.hpp"
#include "viz/graph/shapes.hpp"
#include "viz/report/coverage_text.hpp"
#include "viz/report/wording.hpp"

namespace whygrad::report {
namespace {

constexpr double page_margin = 20;

template <typename Draw>
std::vector<graph::Scene> for_each_line(Examinations examinations, Draw draw) {
  constexpr std::size_t most_queries = 4;
  std::vector<graph::Scene> scenes;
  for (const analysis::Examination& examination : examinations) {
    if (repeats_another_rank(examinations, examination)) continue;
    const graph::Picture picture(examination);
    for (trace::QueryId query : leading_queries(picture, most_queries))
      scenes.push_back(draw(picture, query));
  }
  return scenes;
}

graph::Scene first_view(const graph::Picture& picture, trace::QueryId query) {
  constexpr int longest_name = 48;
  // The picture's own choice may be a step of which no query was kept.
  graph::Scene scene =
      picture.draw(query == picture.shown_query({}) ? graph::View() : graph::View{.query = query});
  scene.title = graph::clipped(input_title(picture.examination()), longest_name) + ": " + scene.title;
  return scene;
}

void add_words(graph::Scene& sheet, std::string_view words, const graph::Font& font) {
  constexpr std::size_t most_lines = 4;
  constexpr double line_height = 17;
  const int room = graph::columns_within(sheet.width - 2 * page_margin, font.size);
  for (std::string& line : graph::wrapped(words, room, most_lines)) {
    sheet.items.push_back(graph::decoration(
        {graph::lettered(std::move(line), {page_margin, sheet.height + line_height / 2}, font)}));
    sheet.height += line_height;
  }
  sheet.height += page_margin / 2;
}

void add_explanation(graph::Scene& sheet, const analysis::Examination& examination, std::size_t index) {
  constexpr double width = 420;
  const std::optional<graph::Scene> picture = graph::explanation(examination, index, width);
  if (!picture) return;
  const analysis::Finding& finding = examination.diagnosis.findings[index];
  add_words(sheet, finding.rule + ": " + analysis::unmarked_text(finding.message.spans()), {});
  graph::paste(sheet, *picture, {std::round((sheet.width - width) / 2), sheet.height});
  sheet.height += page_margin;
}

graph::Scene page(const graph::Picture& picture, trace::QueryId query) {
  constexpr double timeline_height = 240;
  const analysis::Examination& examination = picture.examination();
  const graph::Scene view = first_view(picture, query);
  graph::Scene sheet = graph::poster(view);
  // A finding without a query of its own goes with the leading one.
  const std::vector<trace::QueryId> line = analysis::queries_of_line(*examination.trace, query);
  const bool leads = query == picture.shown_query({});
  for (std::size_t index = 0; index < examination.diagnosis.findings.size(); ++index) {
    const trace::QueryId own = examination.diagnosis.findings[index].query;
    if (own == trace::QueryId::none ? leads : std::ranges::binary_search(line, own))
      add_explanation(sheet, examination, index);
  }
  if (const analysis::Timeline timeline = analysis::timeline_of(examination, query); timeline.steps() > 1) {
    const graph::ChartSize size{sheet.width - 2 * page_margin, timeline_height};
    graph::paste(sheet, graph::timeline_chart(timeline, {.step = view.step}, size).scene,
                 {page_margin, sheet.height});
    sheet.height += page_margin / 2;
  }
  const trace::Run& run = examination.trace->run;
  if (run.recorded || run.hit_a_limit() || !run.made_up_datasets.empty())
    add_words(sheet, "coverage: " + coverage_text(examination), {10.5, graph::Ink::muted_text});
  return sheet;
}

}  // namespace

std::vector<trace::QueryId> leading_queries(const graph::Picture& picture, std::size_t limit) {
  const trace::Trace& trace = *picture.examination().trace;
  if (trace.queries.empty()) return {trace::QueryId::none};
  std::vector<trace::QueryId> queries;
  std::set<trace::Location> lines;
  const auto offer = [&](trace::QueryId query) {
    if (!trace.queries.contains(query) || queries.size() >= limit) return;
    if (lines.insert(trace.location(trace.queries[query].frame)).second) queries.push_back(query);
  };
  offer(picture.shown_query({}));
  for (const analysis::Finding& finding : picture.examination().diagnosis.findings) offer(finding.query);
  for (trace::QueryId query : trace.queries.ids()) offer(query);
  return queries;
}

std::vector<graph::Scene> first_views(Examinations examinations) {
  return for_each_line(examinations, first_view);
}

std::vector<graph::Scene> pages(Examinations examinations) { return for_each_line(examinations, page); }

graph::Scene sheet(Examinations examinations) {
  graph::Scene whole;
  for (const graph::Scene& next : pages(examinations)) {
    if (whole.items.empty()) whole.title = next.title;
    graph::paste(whole, next, {0, whole.items.empty() ? 0 : whole.height + page_margin});
  }
  return whole;
}

graph::Theme picture_theme(const Options& options) {
  return options.theme == Theme::dark ? graph::Theme::dark : graph::Theme::light;
}

}  // namespace whygrad::report
