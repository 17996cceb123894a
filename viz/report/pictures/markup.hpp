#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "viz/graph/scene.hpp"

// What SVG files and the HTML report share.
namespace whygrad::report {

// Safe as text and as a double-quoted attribute, in XML and in HTML. Line breaks are kept.
std::string escaped(std::string_view text);

// `#1f6feb`
std::string hex_colour(graph::Ink ink, graph::Theme theme);

// To a tenth of a pixel.
std::string coordinate(double number);

// With no theme, colours are left to a style sheet, through classes such as `f-text` and `s-border`.
std::string svg_shapes(const graph::Item& item, std::optional<graph::Theme> theme);

}  // namespace whygrad::report
