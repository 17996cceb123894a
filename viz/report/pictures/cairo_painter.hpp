#pragma once

#include "viz/graph/scene.hpp"
#include "viz/report/pictures/cairo_library.hpp"

namespace whygrad::report {

// Paints the background and the scene, `scale` surface units to the pixel.
void paint_scene(cairo_surface_t* surface, const graph::Scene& scene, graph::Theme theme, double scale);

}  // namespace whygrad::report
