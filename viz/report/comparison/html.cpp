#include <algorithm>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "viz/graph/legend.hpp"
#include "viz/graph/picture.hpp"
#include "viz/report/comparison/changes.hpp"
#include "viz/report/comparison/formats.hpp"
#include "viz/report/comparison/loss_chart.hpp"
#include "viz/report/comparison/sight.hpp"
#include "viz/report/coverage_text.hpp"
#include "viz/report/html/finding_card.hpp"
#include "viz/report/html/page.hpp"
#include "viz/report/html/parts.hpp"
#include "viz/report/pictures/markup.hpp"

namespace whygrad::report {
namespace {

using compare::Side;

// The drawings of one run that the changes lead to. Changes that need the same view share one.
class Drawings {
 public:
  Drawings(const compare::Comparison& comparison, Side side) : side_(side), run_(comparison.runs[side]) {}

  // An item takes about half a kilobyte.
  bool is_full() const { return items_ > 3000; }

  // `3 10 20 80 30`: the number of the drawing, and the box to mark in it if there is one.
  std::string add(const compare::Place& place) {
    const graph::Picture& picture =
        pictures_.try_emplace(place.process, run_.processes[place.process]).first->second;
    const Sight sight = sight_of(picture, place);
    auto known = std::ranges::find(views_, std::pair(place.process, sight.view));
    if (known == views_.end()) {
      html_ += figure(sight.scene, place);
      items_ += sight.scene.items.size();
      known = views_.emplace(known, place.process, sight.view);
    }
    std::string number = std::to_string(known - views_.begin());
    if (!sight.item) return number;
    const graph::Rect box = sight.scene.items[*sight.item].bounds;
    return fmt::format("{} {} {} {} {}", number, coordinate(box.x), coordinate(box.y), coordinate(box.width),
                       coordinate(box.height));
  }

  std::string pane() const {
    return fmt::format(
        R"(<section class="run" data-side="{0}" aria-label="{1}"><header><b>{1}</b><code title="{2}"><bdi>{2}</bdi></code>)"
        R"(<button data-zoom="0.8" aria-label="Zoom out of {1}">−</button>)"
        R"(<button data-zoom="1.25" aria-label="Zoom into {1}">+</button></header>{3}</section>)",
        side_ == Side::old_run ? "old" : "new", side_name(side_), escaped(run_.name), html_);
  }

 private:
  std::string figure(const graph::Scene& scene, const compare::Place& place) const {
    std::string caption = scene.title;
    // A title leaves out the first step.
    if (scene.step == 0 && run_.processes[place.process].diagnosis.coverage.steps > 1) caption += ", step 0";
    if (run_.processes.size() > 1) caption = input_title(run_.processes[place.process]) + ": " + caption;
    if (!scene.remark.empty()) caption += "; " + scene.remark;
    return fmt::format(
        R"(<figure{}><figcaption>{}</figcaption><div class="sheet" tabindex="0" role="group" aria-label="The graph of {}">{}</div>)"
        R"(<details><summary>Legend</summary>{}<p>Groups open and close in <code>whygrad gui OLD NEW</code>.</p></details></figure>)",
        views_.empty() ? "" : " hidden", html_prose(caption), side_name(side_), inline_svg(scene, "graph"),
        inline_svg(graph::legend(scene, 330), "legend"));
  }

  Side side_;
  const compare::ComparedRun& run_;
  std::map<std::size_t, graph::Picture> pictures_;  // by process
  std::vector<std::pair<std::size_t, graph::View>> views_;
  std::string html_;
  std::size_t items_ = 0;
};

std::string change_card(const compare::Comparison& comparison, const Change& change, std::size_t number,
                        const compare::Both<std::string>& sights) {
  const bool has_pictures = !sights.after.empty();
  std::string html = fmt::format(
      R"(<article class="card change {}" id="change-{}" data-old="{}" data-new="{}"><header><b>{}</b>{}</header><h3>{}</h3><p>{}</p>)",
      style_class(change.style), number, sights.before, sights.after, escaped(change.title),
      has_pictures ? R"(<button class="show">Show in both</button>)" : "", html_prose(change.text),
      html_prose(change.remark));
  for (const Side side : change.located) {
    const compare::Place& place = change.places[side];
    const trace::Trace& trace = *comparison.process(side, place).trace;
    html += fmt::format(R"(<p class="where">{}</p>)", escaped(place_text(comparison, side, place)));
    html += excerpt_html(trace, place.location, "", "primary");
    if (place.finding)
      html +=
          html_disclosure("The whole finding", finding_card(comparison.process(side, place), *place.finding));
  }
  if (change.sources != nullptr && change.sources->members.size() > 1) {
    html += html_disclosure("All " + count_text(change.sources->members.size(), "source"),
                            html_table(member_table(*change.sources), true));
  }
  return html + "</article>\n";
}

std::string extent_html(const compare::Comparison& comparison) {
  std::string list;
  const auto add = [&](std::string_view term, const std::string& words) {
    list += fmt::format("<dt>{}</dt><dd>{}</dd>", term, html_prose(words));
  };
  for (const Side side : compare::sides)
    add(side_name(side), coverage_text(comparison.runs[side].processes.front()));
  add("both", compared_text(comparison));
  if (!comparison.renamed.empty()) add("renamed", renamed_text(comparison));
  for (const std::string& sentence : comparison.left_out) add("not compared", sentence);
  return R"(<h2>what was compared</h2><div class="card extent"><dl>)" + list + "</dl></div>";
}

// Each is drawn for two widths, so that its text keeps its size on a phone.
std::string losses_html(const compare::Comparison& comparison) {
  std::string html;
  for (std::size_t line = 0; line < std::max<std::size_t>(comparison.losses.size(), 1); ++line) {
    html += inline_svg(loss_chart(comparison, line, {840, 140}), "wide") +
            inline_svg(loss_chart(comparison, line, {360, 150}), "narrow");
  }
  return R"(<section class="losses" aria-label="The losses" tabindex="0">)" + html + "</section>";
}

}  // namespace

std::string comparison_html(const compare::Comparison& comparison, const Options& options) {
  const std::vector<Change> changes = changes_of(comparison, options);
  const std::optional<std::size_t> leading = leading_change(changes);
  Drawings before(comparison, Side::old_run);
  Drawings after(comparison, Side::new_run);
  std::vector<compare::Both<std::string>> sights(changes.size() + 1);
  const auto draw = [&](std::size_t at, const compare::Both<compare::Place>& places) {
    sights[at] = {before.add(places.before), after.add(places.after)};
  };
  draw(leading.value_or(0), leading ? changes[*leading].places : compare::Both<compare::Place>());
  std::string list;
  std::optional<Change::Topic> topic;
  for (std::size_t at = 0; at < changes.size(); ++at) {
    if (at != leading && !before.is_full() && !after.is_full()) draw(at, changes[at].places);
    if (std::exchange(topic, changes[at].topic) != changes[at].topic)
      list += fmt::format("<h2>{}</h2>", heading_of(changes[at].topic));
    list += change_card(comparison, changes[at], at + 1, sights[at]);
  }
  if (changes.empty()) list = R"(<h2>changes</h2><p class="notice">None was found in what was compared.</p>)";

  return render_page(
      {.subject = comparison.runs.before.name + " → " + comparison.runs.after.name,
       .summary = summarize(comparison, options),
       .theme = options.theme,
       .body = fmt::format(
           R"(<main class="comparison" data-leading="change-{}"><section class="changes" aria-label="Changes">{}{}</section>{}{}{}</main>)",
           leading.value_or(0) + 1, list, extent_html(comparison), before.pane(), after.pane(),
           losses_html(comparison)),
       .style = joined_assets("comparison", ".css"),
       .script = joined_assets("comparison", ".js")});
}

}  // namespace whygrad::report
