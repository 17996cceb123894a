#include "viz/report/pictures/sheet.hpp"

#include <algorithm>
#include <set>

#include "viz/graph/legend.hpp"
#include "viz/graph/shapes.hpp"
#include "viz/report/wording.hpp"

namespace whygrad::report {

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
  constexpr std::size_t most_queries = 4;
  std::vector<graph::Scene> scenes;
  for (const analysis::Examination& examination : examinations) {
    if (repeats_another_rank(examinations, examination)) continue;
    const graph::Picture picture(examination);
    for (trace::QueryId query : leading_queries(picture, most_queries)) {
      scenes.push_back(picture.draw({.query = query}));
      scenes.back().title = input_title(examination) + ": " + scenes.back().title;
    }
  }
  return scenes;
}

graph::Scene sheet(Examinations examinations) {
  constexpr double gap = 16;
  graph::Scene whole;
  for (const graph::Scene& view : first_views(examinations)) {
    if (whole.items.empty()) whole.title = view.title;
    graph::paste(whole, graph::poster(view), {0, whole.items.empty() ? 0 : whole.height + gap});
  }
  return whole;
}

graph::Theme picture_theme(const Options& options) {
  return options.theme == Theme::dark ? graph::Theme::dark : graph::Theme::light;
}

}  // namespace whygrad::report
