#include "viz/report/html/data/input_data.hpp"

#include <algorithm>
#include <deque>

#include "viz/report/html/data/prerendered_charts.hpp"
#include "viz/report/html/parts.hpp"

namespace whygrad::report {
namespace {

using trace::QueryId;

// For each line, the query to show first: the picture's own choice, a finding's, or the first with a graph.
// They come in that order, since the budget may not reach the last.
std::vector<QueryId> leading_query_of_each_line(const graph::Picture& picture) {
  const trace::Trace& trace = *picture.examination().trace;
  std::vector<QueryId> leading{picture.shown_query({})};
  const auto offer = [&](QueryId query) {
    const auto shares_line = [&](QueryId known) { return graph::on_one_line(trace, known, query); };
    if (trace.queries.contains(query) && std::ranges::none_of(leading, shares_line)) leading.push_back(query);
  };
  for (const analysis::Finding& finding : picture.examination().diagnosis.findings) offer(finding.query);
  for (const QueryId query : trace.queries.ids()) {
    if (!trace.queries[query].targets.empty()) offer(query);
  }
  for (const QueryId query : analysis::query_lines(trace)) offer(query);
  return leading;
}

// Spends the budget on what readers need most, and leaves each later part some of it.
class InputPacker {
 public:
  InputPacker(const analysis::Examination& examination, Budget::Limits limits)
      : picture_(examination), trace_(*examination.trace), budget_(pool_, limits) {}

  std::string pack() {
    add_lines();
    budget_.allow(0.25);
    draw_stops(&PrerenderedLine::draw_groups, 0, 1);
    budget_.allow(0.1);
    draw_stops(&PrerenderedLine::draw_closings, 0, 1);
    budget_.allow(0.12);
    for (PrerenderedCharts& charts : charts_) charts.draw_timelines();
    budget_.allow(0.15);
    for (PrerenderedCharts& charts : charts_) charts.draw_histories();
    budget_.allow(0.75);
    draw_stops(&PrerenderedLine::draw_top, 1, SIZE_MAX);
    budget_.allow(0.6);
    draw_stops(&PrerenderedLine::describe_drawn, 1, SIZE_MAX);
    budget_.allow(0.95);
    draw_stops(&PrerenderedLine::draw_groups, 0, SIZE_MAX);
    budget_.allow(1);
    draw_stops(&PrerenderedLine::draw_closings, 0, SIZE_MAX);
    return pool_.packed(pack_root());
  }

 private:
  void add_lines() {
    const std::vector<QueryId> leading = leading_query_of_each_line(picture_);
    budget_.allow(0.4);
    for (const QueryId query : leading) {
      if (!lines_.empty() && !budget_.has_room()) break;
      lines_.emplace_back(picture_, query, pool_, budget_).draw_top(0);
      lines_.back().describe_drawn(0);
      charts_.emplace_back(trace_, lines_.back(), pool_, budget_);
      budget_.charge(trace_.queries.size());  // for its timeline
    }
    lines_left_out_ = leading.size() - lines_.size();
  }

  // The lines take turns.
  void draw_stops(void (PrerenderedLine::*draw)(std::size_t), std::size_t first_rank, std::size_t end_rank) {
    bool any_left = true;
    for (std::size_t rank = first_rank; rank < end_rank && any_left; ++rank) {
      any_left = false;
      for (PrerenderedLine& line : lines_) {
        if (rank >= line.stop_count() || !budget_.has_room()) continue;
        (line.*draw)(rank);
        any_left = true;
      }
    }
  }

  // In the order of the run.
  std::vector<std::size_t> line_order() const {
    std::vector<std::size_t> order;
    for (const QueryId first : analysis::query_lines(trace_)) {
      const auto line = std::ranges::find_if(lines_, [&](const PrerenderedLine& candidate) {
        return graph::on_one_line(trace_, candidate.leading(), first);
      });
      if (line != lines_.end()) order.push_back(line - lines_.begin());
    }
    if (order.empty()) order.push_back(0);
    return order;
  }

  // With the query, the step and the pass at which it is shown.
  Ref pack_finding(std::size_t index, const std::vector<std::size_t>& order) {
    const analysis::Finding& finding = picture_.examination().diagnosis.findings[index];
    const graph::ShownStep shown = picture_.shown(picture_.focusing({}, index));
    const auto line = std::ranges::find_if(order, [&](std::size_t candidate) {
      return graph::on_one_line(trace_, lines_[candidate].leading(), shown.graph);
    });
    const bool is_stored = line != order.end();
    return pool_.object({{"rule", finding.rule},
                         {"severity", to_string(finding.severity)},
                         {"line", line_key(finding.location)},
                         {"source", finding.sources.empty() ? "" : finding.sources.front()},
                         {"query", is_stored ? std::optional(line - order.begin()) : std::nullopt},
                         {"step", shown.step},
                         {"pass", is_stored ? lines_[*line].pass_of(shown.query) : 0}});
  }

  Ref pack_root() {
    const std::vector<std::size_t> order = line_order();
    std::vector<Ref> findings(picture_.examination().diagnosis.findings.size());
    for (std::size_t index = 0; index < findings.size(); ++index)
      findings[index] = pack_finding(index, order);
    return pool_.object(
        {{"queries",
          pool_.list(order, [&](std::size_t line) { return lines_[line].pack(charts_[line].pack()); })},
         {"firstQuery", std::ranges::find(order, std::size_t{0}) - order.begin()},
         {"queriesLeftOut", lines_left_out_},
         {"findings", pool_.list(findings)}});
  }

  graph::Picture picture_;
  const trace::Trace& trace_;
  Pool pool_;
  Budget budget_;
  std::deque<PrerenderedLine> lines_;
  std::deque<PrerenderedCharts> charts_;  // one for each line
  std::size_t lines_left_out_ = 0;
};

}  // namespace

std::string input_data(const analysis::Examination& examination, Budget::Limits limits) {
  return InputPacker(examination, limits).pack();
}

}  // namespace whygrad::report
