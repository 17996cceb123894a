#include "viz/report/html/atlas.hpp"

#include <algorithm>

#include "viz/graph/charts/chart_parts.hpp"
#include "viz/report/pictures/sheet.hpp"

namespace whygrad::report {
namespace {

constexpr std::size_t most_series = 12;
constexpr std::size_t most_steps = 40;
constexpr std::size_t most_plates = 400;
// Drawing a view takes time in proportion to the ops that it stands for.
constexpr std::size_t most_ops_drawn = 2'000'000;

class AtlasBuilder {
 public:
  AtlasBuilder(const graph::Picture& picture, std::size_t item_budget)
      : picture_(picture), budget_(item_budget) {}

  Atlas build() {
    for (trace::QueryId query : leading_queries(picture_, most_series)) {
      atlas_.series.push_back({.leading = add({.query = query}, atlas_.series.size())});
    }
    const std::size_t findings = picture_.examination().diagnosis.findings.size();
    for (std::size_t finding = 0; finding < findings; ++finding) add_finding(finding);
    add_doors();
    for (std::size_t series = 0; series < atlas_.series.size(); ++series) add_steps(series);
    return std::move(atlas_);
  }

 private:
  bool has_room(std::size_t budget) const {
    return items_ < budget && ops_ < most_ops_drawn && atlas_.plates.size() < most_plates;
  }

  std::size_t add(graph::View view, std::size_t series) {
    view.colouring = graph::Colouring::gradient_size;  // the style sheet hides it until asked
    atlas_.plates.push_back({.view = view, .scene = picture_.draw(view), .series = series});
    for (const graph::Item& item : atlas_.plates.back().scene.items) {
      ++items_;
      ops_ += item.nodes.size();
    }
    return atlas_.plates.size() - 1;
  }

  std::size_t series_of(trace::QueryId query) const {
    const trace::Trace& trace = *picture_.examination().trace;
    for (std::size_t series = 0; series < atlas_.series.size() && trace.queries.contains(query); ++series) {
      const trace::QueryId leading = atlas_.plates[atlas_.series[series].leading].view.query;
      if (trace.location(trace.queries[leading].frame) == trace.location(trace.queries[query].frame))
        return series;
    }
    return 0;
  }

  void add_finding(std::size_t finding) {
    for (std::size_t plate = 0; plate < atlas_.plates.size(); ++plate) {
      const graph::Scene& scene = atlas_.plates[plate].scene;
      const std::optional<std::size_t> mark = graph::find_finding(scene, finding);
      if (!mark || scene.items[scene.items[*mark].to].kind != graph::ItemKind::box) continue;
      atlas_.finding_plates[finding] = plate;
      return;
    }
    if (!has_room(budget_ / 2)) return;
    const graph::View view = picture_.focusing({}, finding);
    atlas_.finding_plates[finding] = add(view, series_of(view.query));
  }

  void add_steps(std::size_t index) {
    const std::size_t leading = atlas_.series[index].leading;
    const trace::QueryId leading_query = atlas_.plates[leading].view.query;
    const graph::Scene& scene = atlas_.plates[leading].scene;
    std::size_t ops = 1;
    for (const graph::Item& item : scene.items) ops += item.nodes.size();
    const std::size_t affordable =
        std::min(budget_ / 2 / scene.items.size(), most_ops_drawn / 4 / ops) / atlas_.series.size();

    std::vector<trace::QueryId> queries =
        graph::evenly_thinned(graph::training_steps(*picture_.examination().trace, leading_query),
                              std::clamp<std::size_t>(affordable, 2, most_steps));
    const auto place = std::lower_bound(queries.begin(), queries.end(), leading_query);
    if (place == queries.end() || *place != leading_query) queries.insert(place, leading_query);
    for (trace::QueryId query : queries) {
      const std::size_t plate = query == leading_query ? leading : add({.query = query}, index);
      atlas_.series[index].steps.push_back(plate);
    }
  }

  // Breadth first, so what is left out lies deepest.
  void add_doors() {
    for (std::size_t plate = 0; plate < atlas_.plates.size(); ++plate) {
      for (std::size_t index = 0; index < atlas_.plates[plate].scene.items.size() && has_room(budget_);
           ++index) {
        const graph::Item& item = atlas_.plates[plate].scene.items[index];
        if (item.kind != graph::ItemKind::closed_group || atlas_.plates[plate].doors.contains(item.group))
          continue;
        const graph::GroupKey group = item.group;
        const std::size_t inside =
            add({.query = atlas_.plates[plate].scene.query, .root = group}, atlas_.plates[plate].series);
        atlas_.plates[inside].parent = plate;
        atlas_.plates[plate].doors[group] = inside;
      }
    }
  }

  const graph::Picture& picture_;
  std::size_t budget_;
  std::size_t items_ = 0;
  std::size_t ops_ = 0;
  Atlas atlas_;
};

}  // namespace

Atlas make_atlas(const graph::Picture& picture, std::size_t item_budget) {
  return AtlasBuilder(picture, item_budget).build();
}

}  // namespace whygrad::report
