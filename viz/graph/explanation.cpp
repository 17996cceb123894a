#include "viz/graph/explanation.hpp"

#include <algorithm>
#include <sstream>

#include "viz/graph/draw/edges.hpp"
#include "viz/graph/lettering.hpp"
#include "viz/graph/marks.hpp"
#include "viz/graph/shapes.hpp"

namespace whygrad::graph {
namespace {

using analysis::Waypoint;

class JourneyPainter {
 public:
  JourneyPainter(const analysis::Finding& finding, double width)
      : finding_(finding), scene_{.width = width, .title = "how " + finding.rule + " comes about"} {}

  Scene paint() {
    std::vector<Rect> above;
    for (std::size_t row = 0; row < finding_.journey.size(); ++row) {
      const std::vector<Rect> boxes = add_row(finding_.journey[row]);
      for (std::size_t from = 0; from < above.size(); ++from) {
        for (const Rect& box : boxes) {
          // Several arrows into one box keep their order, and do not meet.
          const double share = (static_cast<double>(from) + 1) / (static_cast<double>(above.size()) + 1);
          add_arrow(above[from], {box.x + box.width * share, box.y},
                    finding_.journey[row - 1][from].dead_end);
        }
      }
      above = boxes;
    }
    return std::move(scene_);
  }

 private:
  static constexpr double margin = 2;
  static constexpr double padding = 8;
  static constexpr double column_gap = 10;
  static constexpr double row_gap = 32;
  static constexpr double line_height = 15;
  static constexpr double widest_box = 260;
  static constexpr Font name_font{11.5, Ink::text, true};
  static constexpr Font detail_font{10.5, Ink::muted_text};

  std::vector<std::string> detail_lines(const Waypoint& waypoint, double room) const {
    constexpr std::size_t most_lines = 4;
    std::vector<std::string> lines;
    std::istringstream parts(waypoint.detail);
    for (std::string part; std::getline(parts, part);)
      std::ranges::move(wrapped(part, columns_within(room, detail_font.size), most_lines),
                        std::back_inserter(lines));
    // A bare number would be taken for a line of the finding's file.
    if (waypoint.location.known() && waypoint.location.file == finding_.location.file)
      lines.push_back("line " + std::to_string(waypoint.location.span.line));
    return lines;
  }

  std::vector<Rect> add_row(const std::vector<Waypoint>& row) {
    const auto count = static_cast<double>(row.size());
    const double width = std::min((scene_.width - 2 * margin + column_gap) / count - column_gap, widest_box);
    std::size_t most_lines = 0;
    for (const Waypoint& waypoint : row)
      most_lines = std::max(most_lines, detail_lines(waypoint, width - 2 * padding).size());
    Rect box{(scene_.width - count * (width + column_gap) + column_gap) / 2,
             scene_.items.empty() ? margin : scene_.height + row_gap - margin, width,
             static_cast<double>(most_lines + 1) * line_height + padding + 2};
    std::vector<Rect> boxes;
    for (const Waypoint& waypoint : row) {
      add_box(waypoint, box);
      boxes.push_back(box);
      box.x += width + column_gap;
    }
    scene_.height = box.bottom() + margin;
    return boxes;
  }

  void add_box(const Waypoint& waypoint, const Rect& box) {
    const Ink accent = severity_ink(finding_.severity);
    const Style style = waypoint.at_fault ? Style{severity_fill(finding_.severity), accent, 1.5}
                                          : Style{Ink::surface, Ink::border};
    std::vector<Shape> shapes{Rectangle{box, 5, style}};
    Point at{box.x + padding, box.y + (padding + 2 + line_height) / 2};
    const double room = box.width - 2 * padding;
    const double mark_width = waypoint.at_fault ? 18 : 0;
    if (waypoint.at_fault) add_mark(shapes, finding_.rule, {at.x + 6, at.y}, accent);
    shapes.emplace_back(lettered(clipped(waypoint.name, columns_within(room - mark_width, name_font.size)),
                                 {at.x + mark_width, at.y}, name_font));
    for (std::string& line : detail_lines(waypoint, room)) {
      at.y += line_height;
      shapes.emplace_back(lettered(std::move(line), at, detail_font));
    }
    Item& item = scene_.items.emplace_back(decoration(std::move(shapes)));
    item.label = waypoint.name;
    item.tooltip = waypoint.name + "\n" + waypoint.detail;
  }

  void add_arrow(const Rect& from, Point to, bool is_cut) {
    const Stroke stroke = is_cut ? Stroke{Convention::cut, severity_ink(finding_.severity), 1.4}
                                 : Stroke{Convention::gradient, Ink::data, 1.4};
    scene_.items.push_back(decoration(edge_shapes({{from.centre().x, from.bottom()}, to}, stroke)));
  }

  const analysis::Finding& finding_;
  Scene scene_;
};

}  // namespace

std::optional<Scene> explanation(const analysis::Examination& examination, std::size_t finding,
                                 double width) {
  const analysis::Finding& explained = examination.diagnosis.findings.at(finding);
  if (explained.journey.empty()) return std::nullopt;
  return JourneyPainter(explained, width).paint();
}

}  // namespace whygrad::graph
