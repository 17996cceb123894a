#include "viz/report/pictures/cairo_painter.hpp"

#include <algorithm>
#include <memory>
#include <numbers>

namespace whygrad::report {
namespace {

using graph::Ink;

template <typename Object, typename Freed = Object>
std::unique_ptr<Object, void (*)(Freed*)> owned(Object* object, void (*release)(Freed*)) {
  return {object, release};
}

class CairoPainter {
 public:
  CairoPainter(cairo_t* context, PangoLayout* layout, graph::Theme theme)
      : context_(context), layout_(layout), theme_(theme) {}

  void use(Ink ink, double opacity = 1) const {
    const std::uint32_t rgb = graph::colour(ink, theme_);
    const auto channel = [rgb](int shift) { return (rgb >> shift & 0xff) / 255.0; };
    LOADED(cairo_set_source_rgba)(context_, channel(16), channel(8), channel(0), opacity);
  }

  void operator()(const graph::Rectangle& shape) const {
    constexpr double quarter = std::numbers::pi / 2;
    const double radius = std::min({shape.radius, shape.rect.width / 2, shape.rect.height / 2});
    const graph::Rect inner = shape.rect.grown(-radius);
    const graph::Point corners[] = {{inner.right(), inner.bottom()},
                                    {inner.x, inner.bottom()},
                                    {inner.x, inner.y},
                                    {inner.right(), inner.y}};
    for (int turn = 0; turn < 4; ++turn) {
      LOADED(cairo_arc)
      (context_, corners[turn].x, corners[turn].y, radius, turn * quarter, (turn + 1) * quarter);
    }
    LOADED(cairo_close_path)(context_);
    fill_and_stroke(shape.style);
  }

  void operator()(const graph::Path& path) const {
    const std::vector<graph::Point>& points = path.points;
    if (points.empty()) return;
    LOADED(cairo_move_to)(context_, points[0].x, points[0].y);
    for (std::size_t end = 3; end < points.size(); end += 3) {
      LOADED(cairo_curve_to)
      (context_, points[end - 2].x, points[end - 2].y, points[end - 1].x, points[end - 1].y, points[end].x,
       points[end].y);
    }
    if (path.closed) LOADED(cairo_close_path)(context_);
    fill_and_stroke(path.style);
  }

  void operator()(const graph::Text& text) const {
    const auto font = owned(LOADED(pango_font_description_new)(), LOADED(pango_font_description_free));
    LOADED(pango_font_description_set_family)
    (font.get(), (std::string(graph::font_family) + ",monospace").c_str());
    LOADED(pango_font_description_set_absolute_size)(font.get(), text.size * PANGO_SCALE);
    LOADED(pango_font_description_set_weight)
    (font.get(), text.bold ? PANGO_WEIGHT_BOLD : PANGO_WEIGHT_NORMAL);
    LOADED(pango_layout_set_font_description)(layout_, font.get());
    LOADED(pango_layout_set_text)(layout_, text.text.data(), static_cast<int>(text.text.size()));
    int units = 0;
    LOADED(pango_layout_get_size)(layout_, &units, nullptr);
    const double width = static_cast<double>(units) / PANGO_SCALE;

    LOADED(cairo_save)(context_);
    LOADED(cairo_translate)(context_, text.origin.x, text.origin.y);
    if (text.width > 0 && width > text.width + 1) LOADED(cairo_scale)(context_, text.width / width, 1);
    use(text.ink);
    LOADED(cairo_move_to)(context_, 0, 0);
    LOADED(pango_cairo_show_layout_line)(context_, LOADED(pango_layout_get_line_readonly)(layout_, 0));
    LOADED(cairo_restore)(context_);
    LOADED(cairo_new_path)(context_);
  }

 private:
  void fill_and_stroke(const graph::Style& style) const {
    if (style.fill != Ink::none) {
      use(style.fill, style.opacity);
      LOADED(cairo_fill_preserve)(context_);
    }
    if (style.stroke != Ink::none) {
      use(style.stroke, style.opacity);
      LOADED(cairo_set_line_width)(context_, style.width);
      LOADED(cairo_set_dash)(context_, &style.dash, style.dash > 0 ? 1 : 0, 0);
      LOADED(cairo_stroke_preserve)(context_);
    }
    LOADED(cairo_new_path)(context_);
  }

  cairo_t* context_;
  PangoLayout* layout_;
  graph::Theme theme_;
};

// Hinting would round each letter to whole pixels, and the widths would no longer be the scene's.
void keep_true_widths(PangoContext* fonts) {
  const auto options = owned(LOADED(cairo_font_options_create)(), LOADED(cairo_font_options_destroy));
  LOADED(cairo_font_options_set_hint_metrics)(options.get(), CAIRO_HINT_METRICS_OFF);
  LOADED(cairo_font_options_set_hint_style)(options.get(), CAIRO_HINT_STYLE_NONE);
  LOADED(cairo_font_options_set_antialias)(options.get(), CAIRO_ANTIALIAS_GRAY);
  LOADED(pango_cairo_context_set_font_options)(fonts, options.get());
  LOADED(pango_context_set_round_glyph_positions)(fonts, FALSE);
}

}  // namespace

void paint_scene(cairo_surface_t* surface, const graph::Scene& scene, graph::Theme theme, double scale) {
  const auto context = owned(LOADED(cairo_create)(surface), LOADED(cairo_destroy));
  LOADED(cairo_scale)(context.get(), scale, scale);
  LOADED(cairo_set_line_cap)(context.get(), CAIRO_LINE_CAP_ROUND);
  LOADED(cairo_set_line_join)(context.get(), CAIRO_LINE_JOIN_ROUND);
  const auto layout =
      owned<PangoLayout, void>(LOADED(pango_cairo_create_layout)(context.get()), LOADED(g_object_unref));
  keep_true_widths(LOADED(pango_layout_get_context)(layout.get()));

  const CairoPainter painter(context.get(), layout.get(), theme);
  painter.use(Ink::background);
  LOADED(cairo_paint)(context.get());
  for (const graph::Item& item : scene.items) {
    for (const graph::Shape& shape : item.shapes) std::visit(painter, shape);
  }
}

}  // namespace whygrad::report
