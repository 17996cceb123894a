#include "viz/graph/draw/graph_scene.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "viz/graph/draw/cards.hpp"
#include "viz/graph/draw/edges.hpp"
#include "viz/graph/draw/wire_captions.hpp"
#include "viz/graph/layout/layout.hpp"
#include "viz/graph/lettering.hpp"
#include "viz/graph/marks.hpp"
#include "viz/graph/shapes.hpp"

namespace whygrad::graph {
namespace {

using analysis::Crossing;

// Over the whole graph, so that an edge keeps its look as groups open. Small differences are not blown up.
SizeScale size_scale(const BoxGraph& graph) {
  constexpr double least_ratio = 1000;
  SizeScale scale{HUGE_VAL, 0};
  for (const Link& link : graph.links) {
    const double norm = link.crossing.gradient.norm;
    if (norm > 0 && std::isfinite(norm)) scale = {std::min(scale.low, norm), std::max(scale.high, norm)};
  }
  if (scale.high == 0) scale = {};
  const double widening = std::sqrt(std::max(1.0, least_ratio * scale.low / scale.high));
  return {scale.low / widening, scale.high * widening};
}

std::optional<std::size_t> finding_in_focus(const BoxGraph& graph, const View& view) {
  if (view.finding && graph.finding_boxes.contains(*view.finding)) return view.finding;
  if (graph.finding_boxes.empty()) return std::nullopt;
  const std::size_t first = graph.finding_boxes.begin()->first;
  if (graph.examination.diagnosis.findings[first].severity == analysis::Severity::note) return std::nullopt;
  return first;
}

class GraphPainter {
 public:
  GraphPainter(const Outline& outline, const View& view)
      : outline_(outline),
        graph_(outline.graph),
        diagram_(make_diagram(outline, view)),
        scale_(size_scale(graph_)),
        focus_(finding_in_focus(graph_, view)) {
    scene_.query = graph_.query;
    scene_.title = graph_title(graph_);
    if (view.colouring == Colouring::gradient_size) scene_.scale = scale_;
    if (focus_) {
      const std::vector<trace::ValueId>& path = focused().path;
      for (std::size_t index = 1; index < path.size(); ++index)
        path_[graph_.box_of(path[index - 1])] = graph_.box_of(path[index]);
    }
  }

  Scene draw(RowPlacer& placer) {
    if (diagram_.cards.empty()) return empty_scene();
    Sizes sizes;
    for (const Card& card : diagram_.cards) {
      faces_.push_back(card_face(outline_, card, scene_.scale));
      sizes.cards.push_back(faces_.back().block);
    }
    for (const Frame& frame : diagram_.frames)
      sizes.titles.push_back(frame_title_width(group_caption(outline_, frame.member)));
    layout_ = lay_out(diagram_, sizes, placer);
    scene_.width = layout_.frames[0].width;
    scene_.height = layout_.frames[0].height;

    add_frames(sizes);
    place_cards();
    add_edges();
    add_cards();
    choose_focus();
    scene_.conventions.assign(conventions_.begin(), conventions_.end());
    return std::move(scene_);
  }

 private:
  const analysis::Finding& focused() const { return graph_.examination.diagnosis.findings[*focus_]; }

  Scene empty_scene() {
    scene_.items.push_back(decoration({lettered("no ops were recorded", {30, 30}, {13, Ink::muted_text})}));
    scene_.width = scene_.items[0].bounds.right() + 30;
    scene_.height = 60;
    scene_.focus = {0, 0, scene_.width, scene_.height};
    return std::move(scene_);
  }

  GroupKey parent_key(std::size_t frame) const {
    return frame == 0 ? GroupKey() : diagram_.frames[frame].key;
  }

  void add_frames(const Sizes& sizes) {
    obstacles_.push_back({-100, 0, 102, scene_.height});
    obstacles_.push_back({scene_.width - 2, 0, 102, scene_.height});
    for (std::size_t frame = 1; frame < diagram_.frames.size(); ++frame) {
      const Rect& bounds = layout_.frames[frame];
      scene_.items.push_back(frame_item(outline_, diagram_.frames[frame], bounds, layout_.titles[frame]));
      scene_.items.back().parent = parent_key(diagram_.frames[frame].parent);
      obstacles_.insert(obstacles_.end(),
                        {{layout_.titles[frame].x, bounds.y, sizes.titles[frame], frame_header},
                         {bounds.x, bounds.y, bounds.width, 1},
                         {bounds.x, bounds.bottom(), bounds.width, 1},
                         {bounds.x, bounds.y, 1, bounds.height},
                         {bounds.right(), bounds.y, 1, bounds.height}});
    }
  }

  void place_cards() {
    for (std::size_t card = 0; card < faces_.size(); ++card) {
      Face& face = faces_[card];
      const Point corner = layout_.cards[card];
      move_by(face.card, corner);
      face.card.parent = parent_key(diagram_.cards[card].frame);
      if (face.mark) {
        move_by(*face.mark, corner);
        face.mark->parent = face.card.parent;
      }
      obstacles_.push_back({corner.x, corner.y, face.block.width, face.block.height});
    }
  }

  bool on_focused_path(const Wire& wire) const {
    const Member& from = diagram_.cards[wire.from].member;
    const Member& to = diagram_.cards[wire.to].member;
    return std::any_of(path_.lower_bound(from.first), path_.upper_bound(from.last), [&](const auto& step) {
      return step.second >= to.first && step.second <= to.last &&
             graph_.boxes[step.first].leaf == graph_.boxes[from.first].leaf;
    });
  }

  Stroke stroke_of(const Wire& wire) const {
    const Link& link = *wire.bundle.link;
    Stroke stroke;
    if (link.crossing.kind == Crossing::Kind::shape) stroke.meaning = Convention::shape;
    if (link.crossing.kind == Crossing::Kind::cut) {
      const auto mark = graph_.marks.find(link.to);
      const auto severity = mark == graph_.marks.end() ? analysis::Severity::note : mark->second.severity;
      stroke = {Convention::cut, severity_ink(severity), severity == analysis::Severity::note ? 1.1 : 1.8};
    }
    if (link.crossing.kind == Crossing::Kind::gradient)
      stroke = gradient_stroke(wire_gradient(graph_, wire).stats);
    if (on_focused_path(wire))
      stroke.halo = stroke.ink == Ink::data ? severity_ink(focused().severity) : stroke.ink;
    return stroke;
  }

  Stroke gradient_stroke(const trace::Stats& gradient) const {
    if (gradient.non_finite()) return {Convention::non_finite, Ink::non_finite, 3};
    if (!gradient.measured()) return {Convention::gradient, Ink::gradient, 1.8};
    if (gradient.norm == 0) return {Convention::gradient, Ink::warning, 1};
    const double share = scale_.share(gradient.norm);
    return {Convention::gradient, scene_.scale ? scale_ink(share) : Ink::gradient, 1 + 2 * share};
  }

  // A source's card tells its whole gradient already.
  bool repeats_its_source(const Wire& wire) const {
    const Card& card = diagram_.cards[wire.from];
    const Box& box = graph_.boxes[card.member.first];
    return card.kind == CardKind::box && box.source != nullptr && box.gradient_uses == wire.bundle.gradients;
  }

  void add_edges() {
    // Where edges share a trunk, a gradient lies on top, and a NaN on top of that.
    std::vector<std::size_t> order(diagram_.wires.size());
    std::iota(order.begin(), order.end(), 0);
    const auto layer = [&](std::size_t wire) {
      const Crossing& crossing = diagram_.wires[wire].bundle.link->crossing;
      return crossing.gradient.non_finite() ? 2 : crossing.kind == Crossing::Kind::gradient ? 1 : 0;
    };
    std::stable_sort(order.begin(), order.end(),
                     [&](std::size_t a, std::size_t b) { return layer(a) < layer(b); });
    const std::size_t first_card = scene_.items.size() + order.size();
    LabelPlacer labels(layout_.wires, obstacles_);
    for (std::size_t index : order) {
      const Wire& wire = diagram_.wires[index];
      const Stroke stroke = stroke_of(wire);
      conventions_.insert(stroke.meaning);
      Item item{.kind = ItemKind::edge,
                .shapes = edge_shapes(layout_.wires[index], stroke),
                .label = wire_label(graph_, wire),
                .tooltip = wire_tooltip(graph_, wire),
                .node = graph_.node_of(wire.bundle.link->to),
                .value = wire.bundle.link->value,
                .from = first_card + wire.from,
                .to = first_card + wire.to};
      if (!item.label.empty() && !repeats_its_source(wire)) {
        const Ink ink = stroke.ink >= Ink::scale_0 ? Ink::muted_text : stroke.ink;
        if (auto text = labels.place(layout_.wires[index], item.label, ink))
          item.shapes.emplace_back(std::move(*text));
      }
      item.bounds = bounds_of(item.shapes);
      scene_.items.push_back(std::move(item));
    }
  }

  void note_conventions(const Card& card) {
    const Box& box = graph_.boxes[card.member.result];
    if (card.kind == CardKind::box && box.source != nullptr) conventions_.insert(Convention::source);
    if (box.target) conventions_.insert(Convention::target);
    if (card.mark == nullptr && box.source == nullptr && graph_.starved(card.member.result))
      conventions_.insert(Convention::starved);
    if (card.kind == CardKind::group && outline_.group(card.member).kind == GroupKind::fold)
      conventions_.insert(Convention::fold);
    if (card.mark != nullptr && std::count(scene_.marks.begin(), scene_.marks.end(), card.mark->rule) == 0) {
      scene_.marks.push_back(card.mark->rule);
    }
  }

  void add_cards() {
    for (std::size_t card = 0; card < faces_.size(); ++card) {
      if (faces_[card].mark) faces_[card].mark->to = scene_.items.size();
      scene_.items.push_back(std::move(faces_[card].card));
      note_conventions(diagram_.cards[card]);
    }
    // A finding's own place comes before its repeats.
    for (const bool primary : {true, false}) {
      for (std::size_t card = 0; card < faces_.size(); ++card) {
        if (faces_[card].mark && diagram_.cards[card].mark->primary == primary)
          scene_.items.push_back(std::move(*faces_[card].mark));
      }
    }
  }

  void choose_focus() {
    scene_.focus = {0, 0, scene_.width, std::min(scene_.height, 600.0)};
    if (!focus_) return;
    std::optional<std::size_t> item = find_finding(scene_, *focus_);
    if (!item) item = find_node(scene_, graph_.node_of(graph_.finding_boxes.at(*focus_)));
    if (item) scene_.focus = scene_.items[*item].bounds.grown(120);
  }

  const Outline& outline_;
  const BoxGraph& graph_;
  Diagram diagram_;
  SizeScale scale_;
  std::optional<std::size_t> focus_;
  std::map<BoxId, BoxId> path_;  // each box of the focused path, and the next
  std::vector<Face> faces_;
  Layout layout_;
  std::vector<Rect> obstacles_;
  std::set<Convention> conventions_;
  Scene scene_;
};

}  // namespace

Scene draw_graph(const Outline& outline, const View& view, RowPlacer& placer) {
  return GraphPainter(outline, view).draw(placer);
}

}  // namespace whygrad::graph
