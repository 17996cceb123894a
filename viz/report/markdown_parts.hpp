#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "viz/report/terminal.hpp"

// Pieces of Markdown, in which users' text stays text.
namespace whygrad::report {

// Nothing in the result is markup, a mention or a bare link.
std::string markdown_literal(std::string_view text);

// Keeps code as code where Markdown can.
std::string markdown_prose(const analysis::Spans& spans, bool in_table = false);
std::string markdown_prose(std::string_view sentence, bool in_table = false);

std::string fenced(const Terminal& block, std::string_view language = "text");
std::string folded(std::string_view title, std::string_view body);
// The first row is the heading.
std::string markdown_table(const std::vector<Row>& rows);

std::string finding_section(const trace::Trace& trace, const analysis::Finding& finding);

}  // namespace whygrad::report
