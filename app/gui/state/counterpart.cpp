#include "app/gui/state/counterpart.hpp"

#include <algorithm>

namespace whygrad::gui {
namespace {

Selection same_source(const Selection& selection, const analysis::Examination& examination,
                      trace::QueryId before, trace::QueryId after) {
  const auto& verdicts = examination.diagnosis.queries;
  for (const analysis::SourceVerdict& earlier : verdicts[trace::row(before)].sources) {
    if (earlier.value != selection.value) continue;
    for (const analysis::SourceVerdict& later : verdicts[trace::row(after)].sources) {
      if (later.name == earlier.name) return selection_of_value(*examination.trace, later.value);
    }
  }
  return {};
}

// The third box called `h` stands for the third box called `h`.
Selection same_box(const Selection& selection, const analysis::Examination& examination,
                   const graph::Scene& before, const graph::Scene& after) {
  const auto index = item_of(before, selection);
  if (!index) return {};
  const graph::Item& chosen = before.items[*index];
  const auto alike = [&](const graph::Item& item) {
    return item.kind == chosen.kind && item.label == chosen.label;
  };
  auto earlier = std::count_if(before.items.data(), &chosen, alike);
  for (const graph::Item& item : after.items) {
    if (alike(item) && earlier-- == 0) return selection_of_item(examination, item);
  }
  return {};
}

}  // namespace

Selection counterpart(const Selection& selection, const analysis::Examination& examination,
                      const graph::Scene& before, const graph::Scene& after) {
  const bool has_queries = before.query != trace::QueryId::none && after.query != trace::QueryId::none;
  const bool still_shown = selection.group.empty() && item_of(after, selection);
  const bool belongs_here =
      selection.finding && examination.diagnosis.findings[*selection.finding].query == after.query;
  if (before.query == after.query || !has_queries || still_shown || belongs_here) return selection;
  if (selection.group.empty() && selection.value != trace::ValueId::none) {
    Selection source = same_source(selection, examination, before.query, after.query);
    if (source.value != trace::ValueId::none) return source;
  }
  return same_box(selection, examination, before, after);
}

}  // namespace whygrad::gui
