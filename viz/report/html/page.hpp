#pragma once

#include <string>
#include <string_view>

#include "viz/report/wording.hpp"

// What every HTML page has: one file that may load nothing, the shared style sheets, and a bar with the
// verdict.
namespace whygrad::report {

struct Page {
  std::string subject;  // plain text: what was checked
  Summary summary;
  Theme theme = Theme::automatic;
  std::string body;    // HTML, below the bar
  std::string style;   // besides the shared sheets
  std::string script;  // the page must be readable without it
};

std::string render_page(const Page& page);

// The files in one folder of `assets` that have this extension, in the order of their names.
std::string joined_assets(std::string_view folder, std::string_view extension);

// The CSS class that colours an element by a verdict.
std::string_view tone_class(Summary::Tone tone);

}  // namespace whygrad::report
