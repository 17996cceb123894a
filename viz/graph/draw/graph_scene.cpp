#include "viz/graph/draw/graph_scene.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "viz/graph/draw/cards.hpp"
#include "viz/graph/draw/edges.hpp"
#include "viz/graph/draw/keys.hpp"
#include "viz/graph/draw/wire_captions.hpp"
#include "viz/graph/layout/layout.hpp"
#include "viz/graph/lettering.hpp"
#include "viz/graph/marks.hpp"
#include "viz/graph/shapes.hpp"

namespace whygrad::graph {
namespace {

using analysis::Crossing;

// What a small pane shows at full size.
constexpr double focus_width = 580;
constexpr double focus_height = 400;

std::optional<std::size_t> finding_in_focus(const BoxGraph& graph, const View& view,
                                            const StepNumbers& numbers) {
  if (view.finding && graph.finding_boxes.contains(*view.finding) && numbers.holds(*view.finding))
    return view.finding;
  for (const auto& [finding, box] : graph.finding_boxes) {
    if (graph.examination.diagnosis.findings[finding].severity == analysis::Severity::note) break;
    if (numbers.holds(finding)) return finding;
  }
  return std::nullopt;
}

class GraphPainter {
 public:
  GraphPainter(const Outline& outline, const View& view, const StepNumbers& numbers, const RunExtent& run)
      : outline_(outline),
        graph_(outline.graph),
        numbers_(numbers),
        run_(run),
        diagram_(make_diagram(outline, view)),
        focus_(finding_in_focus(graph_, view, numbers)) {
    scene_.query = graph_.query;
    scene_.title = graph_title(graph_);
    if (graph_.query != trace::QueryId::none) scene_.step = numbers.step().step;
    if (scene_.step > 0 && !graph_.is_probe()) scene_.title += ", " + numbers.steps_text();
    scene_.answers_probe = graph_.is_probe();
    scene_.remark = numbers.remark();
    if (view.colouring == Colouring::gradient_size) scene_.scale = run.scale;
    if (focus_) {
      const std::vector<trace::ValueId>& path = focused().path;
      for (std::size_t index = 1; index < path.size(); ++index)
        path_[graph_.box_of(path[index - 1])] = graph_.box_of(path[index]);
    }
  }

  Scene draw(RowPlacer& placer) {
    if (diagram_.cards.empty()) return empty_scene();
    Sizes sizes;
    for (std::string& key : card_keys(outline_, diagram_)) {
      faces_.push_back(
          card_face(outline_, diagram_.cards[faces_.size()], numbers_, run_, scene_.scale.has_value()));
      faces_.back().card.key = std::move(key);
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
        face.mark->key = "!" + face.card.key;
      }
      obstacles_.push_back({corner.x, corner.y, face.block.width, face.block.height});
    }
    for (std::size_t wire = 0; wire < diagram_.wires.size(); ++wire)
      layout_.wires[wire].back().y += faces_[diagram_.wires[wire].to].unused_cap;
  }

  bool on_focused_path(const Wire& wire) const {
    const Member& from = diagram_.cards[wire.from].member;
    const Member& to = diagram_.cards[wire.to].member;
    return std::any_of(path_.lower_bound(from.first), path_.upper_bound(from.last), [&](const auto& step) {
      return step.second >= to.first && step.second <= to.last &&
             graph_.boxes[step.first].leaf == graph_.boxes[from.first].leaf;
    });
  }

  analysis::Severity severity_at(BoxId box) const {
    analysis::Severity worst = analysis::Severity::note;
    for (auto [mark, end] = graph_.marks.equal_range(box); mark != end; ++mark) {
      if (const std::optional<Mark> shown = numbers_.shown(mark->second))
        worst = std::max(worst, shown->severity);
    }
    return worst;
  }

  Stroke stroke_of(const Wire& wire) const {
    const Crossing::Kind kind = numbers_.crossing(*wire.bundle.link).kind;
    Stroke stroke;
    if (kind == Crossing::Kind::shape) stroke.meaning = Convention::shape;
    if (kind == Crossing::Kind::cut) {
      const analysis::Severity severity = severity_at(wire.bundle.link->to);
      stroke = {Convention::cut, severity_ink(severity), severity == analysis::Severity::note ? 1.1 : 1.8};
    }
    if (kind == Crossing::Kind::gradient)
      stroke = gradient_stroke(wire_gradient(graph_, wire, numbers_).stats);
    if (on_focused_path(wire)) {
      const Ink finding_ink = severity_ink(graph_.is_probe() ? analysis::Severity::note : focused().severity);
      stroke.halo = stroke.ink == Ink::data ? finding_ink : stroke.ink;
    }
    return stroke;
  }

  Stroke gradient_stroke(const trace::Stats& gradient) const {
    if (gradient.non_finite()) return {Convention::non_finite, Ink::non_finite, 3};
    if (!gradient.measured()) return {Convention::unmeasured, Ink::muted_text, 1.8};
    if (gradient.norm == 0) return {Convention::zero, Ink::warning, 1};
    const double share = run_.scale.share(gradient.norm);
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
      const Crossing crossing = numbers_.crossing(*diagram_.wires[wire].bundle.link);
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
                .label = wire_label(graph_, wire, numbers_),
                .tooltip = wire_tooltip(graph_, wire, numbers_),
                .key = ">" + faces_[wire.from].card.key + ">" + faces_[wire.to].card.key,
                .node = graph_.node_of(wire.bundle.link->to),
                .value = wire.bundle.link->value,
                .from = first_card + wire.from,
                .to = first_card + wire.to};
      if (!item.label.empty() && !repeats_its_source(wire)) {
        if (item.label.starts_with("∇ -")) conventions_.insert(Convention::scalar);
        const Ink ink = stroke.ink >= Ink::scale_0 ? Ink::muted_text : stroke.ink;
        if (auto text = labels.place(layout_.wires[index], item.label, ink))
          item.shapes.emplace_back(std::move(*text));
      }
      item.bounds = bounds_of(item.shapes);
      scene_.items.push_back(std::move(item));
    }
  }

  void note_conventions(const Card& card, const Face& face) {
    const Box& box = graph_.boxes[card.member.result];
    conventions_.insert(face.conventions.begin(), face.conventions.end());
    if (card.kind == CardKind::box && box.source != nullptr) conventions_.insert(Convention::source);
    if (box.target) conventions_.insert(Convention::target);
    if (!face.mark && box.source == nullptr && numbers_.starved(card.member.result))
      conventions_.insert(Convention::starved);
    if (card.kind == CardKind::group && outline_.group(card.member).kind == GroupKind::fold)
      conventions_.insert(Convention::fold);
    if (face.mark && std::count(scene_.marks.begin(), scene_.marks.end(), face.shown_mark->rule) == 0)
      scene_.marks.push_back(face.shown_mark->rule);
  }

  void add_cards() {
    for (std::size_t card = 0; card < faces_.size(); ++card) {
      if (faces_[card].mark) faces_[card].mark->to = scene_.items.size();
      scene_.items.push_back(std::move(faces_[card].card));
      note_conventions(diagram_.cards[card], faces_[card]);
    }
    // A finding's own place comes before its repeats.
    for (const bool primary : {true, false}) {
      for (Face& face : faces_) {
        if (face.mark && face.shown_mark->primary == primary) scene_.items.push_back(std::move(*face.mark));
      }
    }
  }

  // A finding's box and its words.
  std::optional<Rect> place_of(std::size_t finding) const {
    const std::optional<std::size_t> mark = find_finding(scene_, finding);
    if (!mark) return std::nullopt;
    return united(scene_.items[*mark].bounds, scene_.items[scene_.items[*mark].to].bounds);
  }

  // The finding in focus, those others that a small pane can show with it, and what room is left around them.
  void choose_focus() {
    scene_.focus = {0, 0, scene_.width, std::min(scene_.height, 600.0)};
    if (!focus_) return;
    std::optional<Rect> shown = place_of(*focus_);
    if (!shown) {
      const std::optional<std::size_t> holder =
          find_node(scene_, graph_.node_of(graph_.finding_boxes.at(*focus_)));
      if (!holder) return;
      shown = scene_.items[*holder].bounds;
    }
    for (const auto& [finding, box] : graph_.finding_boxes) {
      if (graph_.examination.diagnosis.findings[finding].severity == analysis::Severity::note) break;
      const Rect both = united(*shown, place_of(finding).value_or(*shown));
      if (both.width <= focus_width && both.height <= focus_height) shown = both;
    }
    const double across = std::clamp((focus_width - shown->width) / 2, 8.0, 120.0);
    const double down = std::clamp((focus_height - shown->height) / 2, 8.0, 120.0);
    const double width = std::min(shown->width + 2 * across, scene_.width);
    const double height = std::min(shown->height + 2 * down, scene_.height);
    scene_.focus = {std::clamp(shown->x - across, 0.0, scene_.width - width),
                    std::clamp(shown->y - down, 0.0, scene_.height - height), width, height};
  }

  const Outline& outline_;
  const BoxGraph& graph_;
  const StepNumbers& numbers_;
  const RunExtent& run_;
  Diagram diagram_;
  std::optional<std::size_t> focus_;
  std::map<BoxId, BoxId> path_;  // each box of the focused path, and the next
  std::vector<Face> faces_;
  Layout layout_;
  std::vector<Rect> obstacles_;
  std::set<Convention> conventions_;
  Scene scene_;
};

}  // namespace

Scene draw_graph(const Outline& outline, const View& view, const StepNumbers& numbers, const RunExtent& run,
                 RowPlacer& placer) {
  return GraphPainter(outline, view, numbers, run).draw(placer);
}

}  // namespace whygrad::graph
