#include "viz/report/html/data/packed_scene.hpp"

#include "viz/graph/legend.hpp"
#include "viz/graph/shapes.hpp"
#include "viz/report/html/parts.hpp"

namespace whygrad::report {
namespace {

using graph::Item;
using graph::ItemKind;

Ref pack_rect(Pool& pool, const graph::Rect& rect) {
  return pool.numbers({rect.x, rect.y, rect.width, rect.height});
}

class ShapePacker {
 public:
  explicit ShapePacker(Pool& pool) : pool_(pool) {}

  Ref operator()(const graph::Rectangle& shape) const {
    return pool_.object({{"rect", pack_rect(pool_, shape.rect)},
                         {"radius", shape.radius},
                         {"style", style(shape.style)},
                         {"tint", shape.tint}});
  }

  Ref operator()(const graph::Path& path) const {
    std::vector<double> numbers;
    numbers.reserve(2 * path.points.size());
    for (const graph::Point& point : path.points) numbers.insert(numbers.end(), {point.x, point.y});
    return pool_.object(
        {{"points", pool_.numbers(numbers)}, {"closed", path.closed}, {"style", style(path.style)}});
  }

  Ref operator()(const graph::Text& text) const {
    return pool_.object({{"text", pool_.text(text.text)},
                         {"at", pool_.numbers({text.origin.x, text.origin.y, text.width, text.size})},
                         {"ink", name(text.ink)},
                         {"bold", text.bold}});
  }

 private:
  static std::string_view name(graph::Ink ink) { return ink == graph::Ink::none ? "" : ink_name(ink); }

  Ref style(const graph::Style& style) const {
    return pool_.object({{"fill", name(style.fill)},
                         {"stroke", name(style.stroke)},
                         {"width", style.width},
                         {"dash", style.dash},
                         {"opacity", style.opacity}});
  }

  Pool& pool_;
};

Ref pack_shapes(Pool& pool, const Item& item) {
  return pool.list(item.shapes,
                   [&](const graph::Shape& shape) { return std::visit(ShapePacker(pool), shape); });
}

// The small square around a group's plus or minus.
std::optional<graph::Rect> sign_of(const Item& item) {
  constexpr double widest = 16;
  if (item.kind != ItemKind::closed_group && item.kind != ItemKind::open_group) return std::nullopt;
  for (const graph::Shape& shape : item.shapes) {
    const auto* square = std::get_if<graph::Rectangle>(&shape);
    if (square != nullptr && square->rect.width < widest) return square->rect;
  }
  return std::nullopt;
}

// An open group is pointed at by its title, since the rest of it is the background of other things.
graph::Rect handle_of(const Item& item, const std::optional<graph::Rect>& sign) {
  if (item.kind != ItemKind::open_group || !sign) return item.bounds;
  graph::Rect handle = *sign;
  for (const graph::Shape& shape : item.shapes) {
    if (std::holds_alternative<graph::Text>(shape)) handle = united(handle, bounds_of(shape));
  }
  return handle.grown(2);
}

// What is the same at every step lies apart from the shapes, so that it is stored once.
Ref pack_identity(Pool& pool, const trace::Trace& trace, const Item& item) {
  constexpr std::string_view kinds[] = {"decoration", "box", "closed", "open", "edge", "mark", "datum"};
  const std::string_view kind = kinds[static_cast<std::size_t>(item.kind)];
  if (item.kind == ItemKind::decoration) return pool.object({{"kind", kind}});
  if (item.kind == ItemKind::edge) return pool.object({{"kind", kind}, {"from", item.from}, {"to", item.to}});
  const std::optional<graph::Rect> sign = sign_of(item);
  const trace::Location place = trace.location(item.frame);
  return pool.object({{"kind", kind},
                      {"bounds", pack_rect(pool, handle_of(item, sign))},
                      {"sign", sign ? pack_rect(pool, *sign) : Ref{}},
                      {"key", item.key},
                      {"label", item.label},
                      {"path", item.path},
                      {"group", item.group},
                      {"line", place.known() ? line_key(place) : ""},
                      {"finding", item.finding},
                      {"step", item.step},
                      {"to", item.kind == ItemKind::finding ? std::optional(item.to) : std::nullopt}});
}

Ref pack_item(Pool& pool, const trace::Trace& trace, const Item& item) {
  // A box's numbers are in the inspector.
  const bool is_box = item.kind == ItemKind::box || item.kind == ItemKind::closed_group;
  const bool has_node = item.node != trace::NodeId::none && (is_box || item.kind == ItemKind::datum);
  return pool.object({{"...", pack_identity(pool, trace, item)},
                      {"shapes", pack_shapes(pool, item)},
                      {"tooltip", is_box ? std::string_view() : item.tooltip},
                      {"node", has_node ? std::optional(trace::row(item.node)) : std::nullopt}});
}

Ref pack_items(Pool& pool, const trace::Trace& trace, const graph::Scene& scene) {
  return pool.list(scene.items, [&](const Item& item) { return pack_item(pool, trace, item); });
}

// Entry by entry, so that the browser can wrap them.
Ref pack_legend(Pool& pool, const graph::Scene& scene) {
  const graph::Scene legend = graph::legend(scene, 0);
  return pool.list(legend.items, [&](const Item& entry) {
    const graph::Rect room{0, entry.bounds.centre().y - 10, entry.bounds.right() + 2, 20};
    return pool.object({{"bounds", pack_rect(pool, room)},
                        {"shapes", pack_shapes(pool, entry)},
                        {"tooltip", entry.tooltip},
                        {"isScale", scene.scale && &entry == &legend.items.back()}});
  });
}

}  // namespace

Ref pack_graph(Pool& pool, const trace::Trace& trace, const graph::Scene& scene) {
  return pool.object({{"width", scene.width},
                      {"height", scene.height},
                      {"focus", pack_rect(pool, scene.focus)},
                      {"remark", scene.remark},
                      {"items", pack_items(pool, trace, scene)},
                      {"legend", pack_legend(pool, scene)}});
}

Ref pack_chart(Pool& pool, const trace::Trace& trace, const graph::Scene& scene) {
  return pool.object({{"width", scene.width},
                      {"height", scene.height},
                      {"title", scene.title},
                      {"items", pack_items(pool, trace, scene)}});
}

Ref pack_step_chart(Pool& pool, const trace::Trace& trace, const graph::StepChart& chart) {
  const Ref columns = pool.list(chart.columns, [&](const graph::ChartColumn& column) {
    return pool.object({{"first", column.steps.first},
                        {"last", column.steps.last},
                        {"step", column.step},
                        {"x", column.x},
                        {"width", column.width}});
  });
  const Ref rows = pool.list(chart.rows, [&](const graph::ChartRow& row) {
    return pool.object({{"path", row.path},
                        {"paths", pool.list(row.paths, [&](const auto& path) { return pool.text(path); })},
                        {"opens", row.opens},
                        {"label", pack_rect(pool, row.label_bounds)},
                        {"bounds", pack_rect(pool, row.bounds)}});
  });
  const Ref above =
      chart.above
          ? pool.object({{"root", pool.text(*chart.above)}, {"bounds", pack_rect(pool, chart.above_bounds)}})
          : Ref{};
  return pool.object({{"scene", pack_chart(pool, trace, chart.scene)},
                      {"plot", pack_rect(pool, chart.plot)},
                      {"columns", columns},
                      {"rows", rows},
                      {"above", above}});
}

}  // namespace whygrad::report
