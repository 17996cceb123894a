#include "viz/report/html/inspections.hpp"

#include <set>

#include "viz/graph/facts.hpp"

namespace whygrad::report {

WantedInspection wanted_inspection(const analysis::Examination& examination) {
  constexpr std::size_t most_values = 150;
  constexpr std::size_t most_views = 40;
  const graph::Picture picture(examination);
  WantedInspection wanted{.query = picture.shown_query({})};
  if (wanted.query == trace::QueryId::none) return wanted;

  const graph::StepFacts facts(picture, {});
  std::set<trace::ValueId> seen{trace::ValueId::none};
  std::vector<graph::GroupKey> roots(1);
  for (std::size_t next = 0; next < roots.size() && wanted.values.size() < most_values; ++next) {
    for (const graph::Item& item : picture.draw({.root = roots[next]}).items) {
      if (item.kind == graph::ItemKind::closed_group && roots.size() < most_views)
        roots.push_back(item.group);
      if (item.kind != graph::ItemKind::box && item.kind != graph::ItemKind::closed_group) continue;
      const trace::ValueId value = facts.of(graph::subject_of(item)).value;
      if (seen.insert(value).second && examination.trace->values[value].stats.size != 1)
        wanted.values.push_back(value);
    }
  }
  return wanted;
}

}  // namespace whygrad::report
