#pragma once

#include <string>

#include "engine/analysis/compare/comparison.hpp"
#include "viz/report/report.hpp"

// Turns a comparison into the bytes of a report.
namespace whygrad::report {

std::string comparison_text(const compare::Comparison& comparison, const Options& options);
std::string comparison_json(const compare::Comparison& comparison, const Options& options);
std::string comparison_markdown(const compare::Comparison& comparison, const Options& options);
std::string comparison_html(const compare::Comparison& comparison, const Options& options);

struct ComparisonFormat {
  std::string_view name;  // as in `formats()`
  std::string (*render)(const compare::Comparison&, const Options&) = nullptr;
};

inline constexpr ComparisonFormat comparison_formats[] = {{"text", comparison_text},
                                                          {"json", comparison_json},
                                                          {"markdown", comparison_markdown},
                                                          {"html", comparison_html}};

}  // namespace whygrad::report
