#pragma once

#include <string>

#include "viz/graph/scene.hpp"

// A scene as the bytes of a file. PNG and PDF throw std::runtime_error if Cairo or Pango is not installed.
namespace whygrad::report {

std::string to_svg(const graph::Scene& scene, graph::Theme theme);
// At twice the scene's size, or as near to that as a very large one allows.
std::string to_png(const graph::Scene& scene, graph::Theme theme);
std::string to_pdf(const graph::Scene& scene, graph::Theme theme);
// For a graph only. Graphviz lays it out anew.
std::string to_dot(const graph::Scene& scene, graph::Theme theme);

}  // namespace whygrad::report
