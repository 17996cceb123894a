#include <algorithm>

#include <fmt/core.h>

#include "viz/report/html/data/input_data.hpp"
#include "viz/report/html/page.hpp"
#include "viz/report/html/panes.hpp"
#include "viz/report/pictures/markup.hpp"
#include "viz/report/writers.hpp"

namespace whygrad::report {
namespace {

// However many inputs there are, each gets this share of a report's limits.
constexpr std::size_t most_shares = 20;

// The length of the folders that all the titles begin with, which a tab has no room for.
std::size_t shared_folders(const std::vector<std::string>& titles) {
  std::string_view shared = titles.front();
  for (const std::string& title : titles)
    shared = shared.substr(0, std::ranges::mismatch(shared, title).in1 - shared.begin());
  const std::size_t slash = shared.rfind('/');
  return slash == std::string_view::npos ? 0 : slash + 1;
}

std::string input_html(const analysis::Examination& examination, const Options& options, std::size_t inputs) {
  const std::size_t shares = std::min(inputs, most_shares);
  return fmt::format(
      R"(<div class="input"><h2 class="input-title">{}</h2>{}{}{}<script type="application/octet-stream">{}</script></div>)"
      "\n",
      escaped(input_title(examination)), findings_pane(examination, options), sources_pane(examination),
      code_pane(examination, options),
      input_data(examination, {report_limits.work / shares, report_limits.bytes / shares}));
}

}  // namespace

std::string render_html(Examinations examinations, const Options& options) {
  std::vector<const analysis::Examination*> shown;
  std::vector<std::string> titles;
  for (const analysis::Examination& examination : examinations) {
    if (repeats_another_rank(examinations, examination)) continue;
    shown.push_back(&examination);
    titles.push_back(input_title(examination));
  }
  const std::size_t folders = shared_folders(titles);
  std::string tabs;
  std::string inputs;
  for (std::size_t index = 0; index < shown.size(); ++index) {
    tabs += fmt::format(R"(<button class="{}" title="{}">{}</button>)",
                        tone_class(summarize({shown[index], 1}, options).tone), escaped(titles[index]),
                        escaped(titles[index].substr(folders)));
    inputs += input_html(*shown[index], options, shown.size());
  }
  return render_page(
      {.subject = examinations.size() == 1 ? titles.front() : count_text(examinations.size(), "input"),
       .summary = summarize(examinations, with_notes(options)),
       .theme = options.theme,
       .body = fmt::format(fmt::runtime(joined_assets("report", ".html")), fmt::arg("tabs", tabs),
                           fmt::arg("inputs", inputs)),
       .style = joined_assets("report", ".css"),
       .script = joined_assets("report", ".js") + "await startReport();\n"});
}

}  // namespace whygrad::report
