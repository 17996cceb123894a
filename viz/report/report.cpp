#include "viz/report/report.hpp"

#include <algorithm>
#include <cctype>

#include "viz/report/writers.hpp"

namespace whygrad::report {
namespace {

constexpr Format format_table[] = {
    {"text", ".txt", render_text},     {"json", ".json", render_json},
    {"sarif", ".sarif", render_sarif}, {"markdown", ".md", render_markdown},
    {"html", ".html", render_html},    {"svg", ".svg", render_svg},
    {"png", ".png", render_png, true}, {"pdf", ".pdf", render_pdf, true},
    {"dot", ".dot", render_dot},
};

// Second spellings. They come first, since `.sarif.json` also ends in `.json`.
constexpr std::pair<std::string_view, std::string_view> other_extensions[] = {
    {".sarif.json", "sarif"}, {".markdown", "markdown"}, {".htm", "html"}, {".gv", "dot"}, {".log", "text"},
};

}  // namespace

std::span<const Format> formats() { return format_table; }

const Format* find_format(std::string_view name) {
  for (const Format& format : format_table) {
    if (format.name == name) return &format;
  }
  return nullptr;
}

const Format* format_for_path(std::string_view path) {
  std::string lowered(path);
  for (char& letter : lowered) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  for (const auto& [extension, name] : other_extensions) {
    if (lowered.ends_with(extension)) return find_format(name);
  }
  for (const Format& format : format_table) {
    if (lowered.ends_with(format.extension)) return &format;
  }
  return nullptr;
}

analysis::Outcome outcome(Examinations examinations, analysis::Severity fail_on) {
  auto worst = analysis::Outcome::healthy;
  for (const analysis::Examination& examination : examinations) {
    worst = std::max(worst, analysis::outcome(examination, fail_on));
  }
  return worst;
}

std::string_view version() { return WHYGRAD_VERSION; }

}  // namespace whygrad::report
