#include "viz/report/pictures/markup.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "viz/report/plain_text.hpp"

namespace whygrad::report {
namespace {

using graph::Ink;

std::string escaped_line(std::string_view line) {
  std::string text;
  for (const char letter : printable(line)) {
    switch (letter) {
      case '&':
        text += "&amp;";
        break;
      case '<':
        text += "&lt;";
        break;
      case '>':
        text += "&gt;";
        break;
      case '"':
        text += "&quot;";
        break;
      default:
        text += letter;
    }
    // XML forbids these two.
    if (text.ends_with("\xEF\xBF\xBE") || text.ends_with("\xEF\xBF\xBF")) text.back() = '\xBD';
  }
  return text;
}

class ShapeWriter {
 public:
  explicit ShapeWriter(std::optional<graph::Theme> theme) : theme_(theme) {}

  std::string operator()(const graph::Rectangle& shape) const {
    const graph::Rect& rect = shape.rect;
    return fmt::format(R"(<rect x="{}" y="{}" width="{}" height="{}"{}{}/>)", coordinate(rect.x),
                       coordinate(rect.y), coordinate(rect.width), coordinate(rect.height),
                       shape.radius > 0 ? fmt::format(R"( rx="{}")", coordinate(shape.radius)) : "",
                       attributes(shape.style));
  }

  std::string operator()(const graph::Path& path) const {
    if (path.points.empty()) return "";
    const auto pair = [&](std::size_t index) {
      return coordinate(path.points[index].x) + " " + coordinate(path.points[index].y);
    };
    std::string steps = "M" + pair(0);
    for (std::size_t end = 3; end < path.points.size(); end += 3) {
      const bool straight =
          path.points[end - 2] == path.points[end - 3] && path.points[end - 1] == path.points[end];
      steps += straight ? "L" + pair(end) : fmt::format("C{} {} {}", pair(end - 2), pair(end - 1), pair(end));
    }
    return fmt::format(R"(<path d="{}{}"{}/>)", steps, path.closed ? "Z" : "", attributes(path.style));
  }

  std::string operator()(const graph::Text& text) const {
    return fmt::format(R"(<text x="{}" y="{}" font-size="{}" textLength="{}"{}{}>{}</text>)",
                       coordinate(text.origin.x), coordinate(text.origin.y), coordinate(text.size),
                       coordinate(text.width), text.bold ? R"( font-weight="bold")" : "",
                       attributes({.fill = text.ink}), escaped(text.text));
  }

 private:
  std::string colours(const graph::Style& style) const {
    std::string text;
    for (const auto& [ink, name] : {std::pair(style.fill, "fill"), std::pair(style.stroke, "stroke")}) {
      if (ink == Ink::none) continue;
      text += theme_ ? fmt::format(R"( {}="{}")", name, hex_colour(ink, *theme_))
                     : fmt::format(" {}-{}", name[0], ink_name(ink));
    }
    return theme_ || text.empty() ? text : fmt::format(R"( class="{}")", text.substr(1));
  }

  std::string attributes(const graph::Style& style) const {
    std::string text = colours(style);
    if (style.stroke != Ink::none && style.width != 1)
      text += fmt::format(R"( stroke-width="{}")", coordinate(style.width));
    if (style.dash > 0) text += fmt::format(R"( stroke-dasharray="{}")", coordinate(style.dash));
    if (style.opacity < 1) text += fmt::format(R"( opacity="{:.2f}")", style.opacity);
    return text;
  }

  std::optional<graph::Theme> theme_;
};

}  // namespace

std::string escaped(std::string_view text) {
  std::string result;
  for (std::size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
    result += escaped_line(text.substr(0, end)) + '\n';
    text.remove_prefix(end + 1);
  }
  return result + escaped_line(text);
}

std::string hex_colour(Ink ink, graph::Theme theme) {
  return fmt::format("#{:06x}", graph::colour(ink, theme));
}

std::string coordinate(double number) { return fmt::format("{}", std::round(number * 10) / 10 + 0.0); }

std::string svg_shapes(const graph::Item& item, std::optional<graph::Theme> theme) {
  std::string text;
  for (const graph::Shape& shape : item.shapes) text += std::visit(ShapeWriter(theme), shape);
  return text;
}

}  // namespace whygrad::report
