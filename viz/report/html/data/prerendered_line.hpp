#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "engine/analysis/views/timeline.hpp"
#include "viz/graph/facts.hpp"
#include "viz/report/html/data/budget.hpp"

namespace whygrad::report {

// What a page can show of one line that asks for gradients. A page has no Graphviz, so each view is drawn
// beforehand at each stop, as far as the budget goes.
class PrerenderedLine {
 public:
  // `leading` is the query that is shown first. With none, the data flow alone is drawn.
  PrerenderedLine(const graph::Picture& picture, trace::QueryId leading, Pool& pool, Budget& budget);

  // Stops are ranked so that however many get drawn, they are spread over the run. The leading one is first.
  std::size_t stop_count() const { return stops_.size(); }

  // At the stop of this rank: the whole graph, and the table of sources.
  void draw_top(std::size_t rank);
  // The facts of what has been drawn there.
  void describe_drawn(std::size_t rank);
  // The inside of each closed group, from the outside in, and the chart by depth.
  void draw_groups(std::size_t rank);
  // The views in which a group that was drawn open is closed. The first rank decides which there are.
  void draw_closings(std::size_t rank);

  // Which pass of its step a query is.
  std::size_t pass_of(trace::QueryId query) const;
  trace::QueryId leading() const { return leading_; }
  const analysis::Timeline& timeline() const { return *timeline_; }
  // The sources whose history some inspector would chart, in the order first met.
  const std::vector<analysis::SourceNumbers>& histories() const { return histories_; }

  // `charts` is stored with it.
  Ref pack(Ref charts) const;

 private:
  // One kept pass, or steps of which the trace tells the same.
  struct Stop {
    trace::Range steps;
    trace::QueryId query = trace::QueryId::none;
    Ref sources;
    Ref depth_charts;
    std::vector<Ref> drawings;                          // by view
    std::map<std::string, Ref> facts;                   // by selection
    std::map<std::string, graph::Subject> undescribed;  // by selection
    std::deque<std::size_t> waiting;  // the views of the closed groups that its drawings show
  };

  // The whole graph or one group alone, perhaps with some groups closed that are open at first.
  struct GroupView {
    graph::GroupKey root;
    std::set<graph::GroupKey> closed;
    std::size_t parent = 0;  // the view that it is reached from
    std::string label;
    std::string path;
    // Its first drawing, which tells what it holds where the stop shown has none.
    std::optional<graph::Scene> scene;
    Ref sample;
    std::int64_t sample_step = 0;
  };

  void rank_stops();
  graph::View view_at(const Stop& stop) const;
  graph::StepFacts facts_at(const Stop& stop);
  std::size_t find_or_add(GroupView view);
  void draw(Stop& stop, std::size_t view);
  void describe(Stop& stop, const graph::StepFacts& facts);
  void add_closings(std::size_t view);
  Ref pack_stop(const Stop& stop) const;
  Ref pack_view(const GroupView& view) const;
  Ref pack_parts() const;

  const graph::Picture& picture_;
  const trace::Trace& trace_;
  trace::QueryId leading_;
  std::shared_ptr<const analysis::Timeline> timeline_;
  Pool& pool_;
  Budget& budget_;
  std::size_t overhead_;
  std::vector<Stop> stops_;          // by step
  std::vector<std::size_t> ranked_;  // in `stops_`
  std::deque<GroupView> views_;      // the whole graph is first
  std::map<std::pair<graph::GroupKey, std::set<graph::GroupKey>>, std::size_t> view_numbers_;
  std::set<std::string> paths_with_box_;
  std::vector<analysis::SourceNumbers> histories_;
  std::map<analysis::SourceNumbers, std::size_t> history_numbers_;
};

}  // namespace whygrad::report
