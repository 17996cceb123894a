#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "engine/trace/ids.hpp"
#include "viz/graph/palette.hpp"

// A finished picture as plain data. A painter needs to know three shapes and nothing about gradients.
// Units are CSS pixels, and y grows downwards.
namespace whygrad::graph {

struct Point {
  double x = 0;
  double y = 0;

  bool operator==(const Point&) const = default;
};

struct Rect {
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;

  double right() const { return x + width; }
  double bottom() const { return y + height; }
  Point centre() const { return {x + width / 2, y + height / 2}; }
  Rect grown(double margin) const {
    return {x - margin, y - margin, width + 2 * margin, height + 2 * margin};
  }
  bool overlaps(const Rect& other) const {
    return x < other.right() && other.x < right() && y < other.bottom() && other.y < bottom();
  }
  bool operator==(const Rect&) const = default;
};

// Strokes have round caps and joins.
struct Style {
  Ink fill = Ink::none;
  Ink stroke = Ink::none;
  double width = 1;
  double dash = 0;     // the length of each dash and of each gap; 0 is solid
  double opacity = 1;  // of the fill and of the stroke
};

struct Rectangle {
  Rect rect;
  double radius = 0;
  Style style;
  bool tint = false;  // only Colouring::gradient_size adds it
};

// Cubic Bézier segments: a start, then two control points and an end for each.
struct Path {
  std::vector<Point> points;
  bool closed = false;
  Style style;
};

inline constexpr const char* font_family = "DejaVu Sans Mono";

// One line of valid UTF-8 without control characters. It is never markup.
struct Text {
  Point origin;  // the left end of the baseline
  std::string text;
  double size = 12;  // pixels to the em
  double width = 0;  // the room kept for it: a painter whose font comes out wider squeezes it to this
  Ink ink = Ink::text;
  bool bold = false;
};

using Shape = std::variant<Rectangle, Path, Text>;

// Names a group by its path, so it holds across training steps and across edits to the model.
using GroupKey = std::string;

enum class ItemKind : std::uint8_t {
  decoration,  // axes, titles, the legend: not selectable
  box,         // an op, a source or a constant; a much-used one has several boxes
  closed_group,
  open_group,  // only its frame and title; what is inside follows as further items
  edge,
  finding,  // the mark and the words at a finding's place
  datum,    // a point, cell or bar of a chart
};

// One thing that a user can point at, and what it stands for.
struct Item {
  ItemKind kind = ItemKind::decoration;
  Rect bounds;
  std::vector<Shape> shapes;  // in the scene's coordinates, back to front
  std::string label;          // its name, in plain text
  std::string tooltip;        // plain text, several lines
  std::string key;            // unique in a graph, and the same at every step and after a rerun
  std::string path;           // a module's or a source's, as in analysis::ModelPart

  // Nodes, values and scopes are those of Scene::query, which may belong to an earlier step.
  trace::NodeId node = trace::NodeId::none;     // a box's last op, an edge's consumer, a finding's culprit
  trace::ValueId value = trace::ValueId::none;  // a box's or a closed group's result, what an edge carries
  trace::ScopeId scope = trace::ScopeId::none;  // a group's, if it is a function, a layer or a loop
  trace::FrameId frame = trace::FrameId::none;  // its own place: for a variable or a layer, where it was made
  trace::QueryId query = trace::QueryId::none;  // a datum's
  std::optional<std::int64_t> step;             // a datum's
  GroupKey group;                               // a group's own key
  GroupKey parent;                              // the open group around it; empty at the top
  std::optional<std::size_t> finding;           // in Diagnosis::findings: one that sits here
  std::vector<trace::NodeId> nodes;             // all that a box or a closed group stands for, ascending
  std::size_t from = 0;                         // an edge's ends, in Scene::items
  std::size_t to = 0;                           // also the box that a finding's mark sits on
};

// Gradient norms, on a log scale.
struct SizeScale {
  double low = 1;
  double high = 1;

  // From 0 to 1.
  double share(double norm) const;
};

// A convention that a graph uses and its legend therefore explains.
enum class Convention : std::uint8_t {
  source,
  target,
  gradient,
  scalar,   // a gradient of one element, shown with its sign
  range,    // the extremes over a span of steps
  weights,  // the gradients of a group's weights, taken together
  zero,
  none,
  non_finite,
  unmeasured,
  data,
  shape,
  cut,
  starved,
  fold
};

struct Scene {
  double width = 0;
  double height = 0;
  std::vector<Item> items;  // back to front
  std::string title;
  Rect focus;  // what to show first where the whole would be too small to read

  trace::QueryId query = trace::QueryId::none;  // whose graph is drawn
  std::optional<std::int64_t> step;             // whose numbers are shown
  std::string remark;                           // one line, if there is more to say of those two
  bool answers_probe = false;
  std::vector<Convention> conventions;
  std::vector<std::string> marks;  // the rules whose marks appear
  std::optional<SizeScale> scale;  // set if colours stand for sizes
};

// The box or closed group that stands for a node.
std::optional<std::size_t> find_node(const Scene& scene, trace::NodeId node);
std::optional<std::size_t> find_group(const Scene& scene, const GroupKey& group);
std::optional<std::size_t> find_key(const Scene& scene, std::string_view key);
// The box or group of a module or a source. For a module that has none, as a list of layers, the first
// thing within it.
std::optional<std::size_t> find_path(const Scene& scene, std::string_view path);
// A finding's mark.
std::optional<std::size_t> find_finding(const Scene& scene, std::size_t finding);

// The boxes and closed groups that hold any of `nodes` (ascending), and the edges between them.
std::vector<std::size_t> items_of(const Scene& scene, const std::vector<trace::NodeId>& nodes);

}  // namespace whygrad::graph
