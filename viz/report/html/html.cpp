#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "viz/report/html/sections.hpp"
#include "viz/report/pictures/markup.hpp"
#include "viz/report/wording.hpp"
#include "viz/report/writers.hpp"

namespace whygrad {
std::map<std::string_view, std::string_view> html_assets();
}

namespace whygrad::report {
namespace {

// An item takes about half a kilobyte.
constexpr std::size_t items_in_report = 6000;
constexpr std::size_t least_items_of_input = 500;

std::string palette_css() {
  std::string variables;
  std::string classes;
  for (int index = 1; index < graph::ink_count; ++index) {
    const auto ink = static_cast<graph::Ink>(index);
    variables += fmt::format("--{}:light-dark({},{});", ink_name(ink), hex_colour(ink, graph::Theme::light),
                             hex_colour(ink, graph::Theme::dark));
    classes += fmt::format(".f-{0}{{fill:var(--{0})}}.s-{0}{{stroke:var(--{0})}}", ink_name(ink));
  }
  return fmt::format(":root{{{}}}\n{}\n", variables, classes);
}

std::string_view tone_class(Summary::Tone tone) {
  return tone == Summary::Tone::good ? "good" : tone == Summary::Tone::warning ? "warning" : "error";
}

std::string subject_of(Examinations examinations) {
  return examinations.size() == 1 ? input_title(examinations.front())
                                  : count_text(examinations.size(), "input");
}

std::string input_html(const analysis::Examination& examination, const Options& options,
                       std::size_t item_budget) {
  const Atlas atlas = make_atlas(graph::Picture(examination), item_budget);
  return fmt::format(
      "<main aria-label=\"{}\">\n<section class=\"text\">{}{}{}{}</section>\n<section "
      "class=\"graph\">{}</section>\n</main>\n",
      escaped(input_title(examination)), findings_html(examination, atlas, options), tables_html(examination),
      source_html(examination, options), charts_html(examination, atlas), graph_html(examination, atlas));
}

}  // namespace

std::string render_html(Examinations examinations, const Options& options) {
  std::string tabs;
  std::string inputs;
  for (const analysis::Examination& examination : examinations) {
    if (repeats_another_rank(examinations, examination)) continue;
    tabs += fmt::format(R"(<button class="{}">{}</button>)",
                        tone_class(summarize({&examination, 1}, options).tone),
                        escaped(input_title(examination)));
    inputs += input_html(examination, options,
                         std::max(items_in_report / examinations.size(), least_items_of_input));
  }
  const Summary summary = summarize(examinations, with_notes(options));
  const std::string_view theme = options.theme == Theme::automatic ? "auto"
                                 : options.theme == Theme::dark    ? "dark"
                                                                   : "light";
  std::map<std::string_view, std::string_view> assets = html_assets();
  return fmt::format(
      R"(<!doctype html>
<html lang="en" data-theme="{theme}">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:">
<meta name="generator" content="whygrad {version}">
<link rel="icon" href="data:,">
<title>{subject}: {verdict} – whygrad</title>
<style>
{palette}{style}</style>
</head>
<body>
<header class="top"><h1>why<b>grad</b></h1><b class="verdict {tone}">{verdict}</b><span class="detail">{detail}</span>
<code class="subject">{subject}</code><button class="theme">Light / dark</button></header>
<nav class="tabs">{tabs}</nav>
{inputs}<script type="module">
{viewport}{highlight}{script}</script>
</body>
</html>
)",
      fmt::arg("theme", theme), fmt::arg("version", version()), fmt::arg("verdict", escaped(summary.verdict)),
      fmt::arg("subject", escaped(subject_of(examinations))), fmt::arg("palette", palette_css()),
      fmt::arg("style", assets["report.css"]), fmt::arg("tone", tone_class(summary.tone)),
      fmt::arg("detail", html_prose(summary.detail)), fmt::arg("tabs", tabs), fmt::arg("inputs", inputs),
      fmt::arg("viewport", assets["viewport.js"]), fmt::arg("highlight", assets["highlight.js"]),
      fmt::arg("script", assets["report.js"]));
}

}  // namespace whygrad::report
