#include <algorithm>

#include <fmt/core.h>

#include "viz/report/plain_text.hpp"
#include "viz/report/tables.hpp"
#include "viz/report/wording.hpp"

namespace whygrad::report {
namespace {

using analysis::Status;

// `2 ok`, or the worst status with its share: `1 of 2 none`.
Cell reach_cell(const std::vector<analysis::SourceVerdict>& sources) {
  if (sources.empty()) return {"-", Style::faint};
  for (const Status status :
       {Status::none, Status::non_finite, Status::zero, Status::partial, Status::unknown}) {
    const auto count = std::count_if(sources.begin(), sources.end(),
                                     [&](const auto& source) { return source.status == status; });
    if (count > 0)
      return {fmt::format("{} of {} {}", count, sources.size(), to_string(status)), style_of(status)};
  }
  return {fmt::format("{} ok", sources.size()), Style::good};
}

bool is_sound(const analysis::ComponentVerdict& component) {
  const auto ok = [](const analysis::SourceVerdict& source) { return source.status == Status::ok; };
  return component.causes.empty() && std::all_of(component.inputs.begin(), component.inputs.end(), ok) &&
         std::all_of(component.variables.begin(), component.variables.end(), ok);
}

}  // namespace

std::vector<Row> component_table(const analysis::Examination& examination) {
  constexpr std::size_t most_sound_components = 40;
  constexpr std::size_t longest_name = 60;
  const std::vector<analysis::ComponentVerdict>& components = examination.diagnosis.components;
  if (components.empty()) return {};
  const auto sound = static_cast<std::size_t>(std::count_if(components.begin(), components.end(), is_sound));
  const bool fold_sound = sound > most_sound_components;

  std::vector<Row> rows = {{{"component", Style::faint},
                            {"inputs", Style::faint},
                            {"variables", Style::faint},
                            {sound == components.size() ? "" : "cause", Style::faint}}};
  for (const analysis::ComponentVerdict& component : components) {
    if (fold_sound && is_sound(component)) continue;
    rows.push_back({{clipped(printable(component.name), longest_name)},
                    reach_cell(component.inputs),
                    reach_cell(component.variables),
                    {}});
    for (const analysis::FurtherCut& cause : component.causes) {
      if (!rows.back().back().text.empty()) rows.emplace_back(rows.front().size());
      rows.back().back() = {cut_text(*examination.trace, cause)};
    }
  }
  if (fold_sound) {
    rows.push_back(
        {{fmt::format("... {} pass the gradient to all their inputs and variables", sound), Style::faint}});
  }
  return rows;
}

}  // namespace whygrad::report
