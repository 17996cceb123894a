#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "viz/report/html/page.hpp"
#include "viz/report/html/sections.hpp"
#include "viz/report/pictures/markup.hpp"
#include "viz/report/wording.hpp"
#include "viz/report/writers.hpp"

namespace whygrad::report {
namespace {

// An item takes about half a kilobyte.
constexpr std::size_t items_in_report = 6000;
constexpr std::size_t least_items_of_input = 500;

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
  return render_page({.subject = subject_of(examinations),
                      .summary = summarize(examinations, with_notes(options)),
                      .theme = options.theme,
                      .body = "<nav class=\"tabs\">" + tabs + "</nav>\n" + inputs,
                      .style = joined_assets("report", ".css"),
                      .script = joined_assets("report", ".js") + "showInput(Math.max(0, tabs.findIndex((tab) => !tab.matches('.good'))));"});
}

}  // namespace whygrad::report
