#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "viz/graph/scene.hpp"
#include "viz/report/terminal.hpp"

// Pieces of HTML that need no script. Each escapes the text that it is given.
namespace whygrad::report {

// What stands in backticks is set as code.
std::string html_prose(std::string_view sentence);
std::string html_spans(const analysis::Spans& spans);

// The CSS class of a cell.
std::string_view style_class(Style style);

std::string html_table(const std::vector<Row>& rows, bool has_heading);

// `html` is shown once the reader opens the summary.
std::string html_disclosure(std::string_view summary, std::string_view html);

// `12:7`, for line 7 of the file whose name is symbol 12. Elements carry it as `data-line`.
std::string line_key(const trace::Location& location);

// One line of source, with the place itself marked. `css_class` is `primary` or `related`.
std::string excerpt_html(const trace::Trace& trace, const trace::Location& place, std::string_view label,
                         std::string_view css_class);

std::string inline_svg(const graph::Scene& scene, std::string_view css_class);

}  // namespace whygrad::report
