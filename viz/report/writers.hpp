#pragma once

#include <string>

#include "viz/report/report.hpp"

// One function for each format. A new one also gets a line in the table in report.cpp.
namespace whygrad::report {

std::string render_text(Examinations examinations, const Options& options);
std::string render_json(Examinations examinations, const Options& options);
std::string render_sarif(Examinations examinations, const Options& options);
std::string render_markdown(Examinations examinations, const Options& options);

std::string render_html(Examinations examinations, const Options& options);
std::string render_svg(Examinations examinations, const Options& options);
std::string render_png(Examinations examinations, const Options& options);
std::string render_pdf(Examinations examinations, const Options& options);
std::string render_dot(Examinations examinations, const Options& options);

}  // namespace whygrad::report
