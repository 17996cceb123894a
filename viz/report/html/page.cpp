#include "viz/report/html/page.hpp"

#include <map>

#include <fmt/core.h>

#include "viz/report/html/parts.hpp"
#include "viz/report/pictures/markup.hpp"

namespace whygrad {
std::map<std::string_view, std::string_view> html_assets();
}

namespace whygrad::report {
namespace {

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

std::string_view theme_attribute(Theme theme) {
  return theme == Theme::automatic ? "auto" : theme == Theme::dark ? "dark" : "light";
}

}  // namespace

std::string joined_assets(std::string_view folder, std::string_view extension) {
  std::string text;
  for (const auto& [path, contents] : html_assets()) {
    if (path.substr(0, path.find('/')) == folder && path.ends_with(extension)) text += contents;
  }
  return text;
}

std::string_view tone_class(Summary::Tone tone) {
  return tone == Summary::Tone::good ? "good" : tone == Summary::Tone::warning ? "warning" : "error";
}

std::string render_page(const Page& page) {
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
{style}</style>
</head>
<body>
<header class="top"><h1>why<b>grad</b></h1><b class="verdict {tone}">{verdict}</b><span class="detail">{detail}</span>
<code class="subject" title="{subject}"><bdi>{subject}</bdi></code><button class="theme" aria-label="Switch between light and dark">Light / dark</button></header>
{body}<script type="module">
{script}</script>
</body>
</html>
)",
      fmt::arg("theme", theme_attribute(page.theme)), fmt::arg("version", version()),
      fmt::arg("subject", escaped(page.subject)), fmt::arg("verdict", escaped(page.summary.verdict)),
      fmt::arg("tone", tone_class(page.summary.tone)), fmt::arg("detail", html_prose(page.summary.detail)),
      fmt::arg("style", palette_css() + joined_assets("shell", ".css") + page.style),
      fmt::arg("body", page.body), fmt::arg("script", joined_assets("shell", ".js") + page.script));
}

}  // namespace whygrad::report
