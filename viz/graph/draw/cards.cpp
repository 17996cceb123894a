#include "viz/graph/draw/cards.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "viz/graph/draw/callouts.hpp"
#include "viz/graph/layout/layout.hpp"
#include "viz/graph/lettering.hpp"
#include "viz/graph/marks.hpp"
#include "viz/graph/phrases.hpp"
#include "viz/graph/shapes.hpp"

namespace whygrad::graph {
namespace {

constexpr double title_size = 13;
constexpr double detail_size = 11;
constexpr double tall_card = 42;
constexpr double short_card = 24;
constexpr double stack_offset = 3.5;
constexpr double toggle_room = 17;
constexpr double badge_gap = 14;
constexpr double badge_line_height = 15;
constexpr double widest_two_line_card = 270;
constexpr int title_columns = 40;
constexpr int path_columns = 26;
constexpr int frame_title_columns = 56;
constexpr int literal_columns = 6;
constexpr int detail_columns = 46;

void add_toggle(std::vector<Shape>& shapes, Point centre, bool open, Ink ink) {
  const Style pen{.stroke = ink, .width = 1.2};
  shapes.emplace_back(Rectangle{Rect{centre.x, centre.y}.grown(5.5), 2.5, {.stroke = ink}});
  shapes.emplace_back(polyline({{centre.x - 2.7, centre.y}, {centre.x + 2.7, centre.y}}, pen));
  if (!open) shapes.emplace_back(polyline({{centre.x, centre.y - 2.7}, {centre.x, centre.y + 2.7}}, pen));
}

Ink norm_tint(const analysis::Reading& norm, const SizeScale& scale) {
  using analysis::ReadingKind;
  if (norm.has(ReadingKind::non_finite)) return Ink::non_finite;
  if (norm.has(ReadingKind::finite)) return scale_ink(scale.share(norm.high));
  return norm.has(ReadingKind::zero) ? Ink::warning : Ink::none;
}

Ink size_tint(const Outline& outline, const Card& card, const StepNumbers& numbers, const SizeScale& scale) {
  if (card.kind == CardKind::more) return Ink::none;
  if (card.kind == CardKind::box && outline.graph.boxes[card.member.first].source != nullptr)
    return norm_tint(numbers.source(card.member.first).norm, scale);
  return norm_tint(analysis::Reading::of_norm(numbers.gradient(outline.value_of(card.member)), 0), scale);
}

// Without its mark.
Look look_of(const Outline& outline, const Card& card, const StepNumbers& numbers) {
  const Box& box = outline.graph.boxes[card.member.result];
  Look look{.starved = numbers.starved(card.member.result)};
  if (card.kind == CardKind::group) {
    look.fill = Ink::panel;
    look.group = true;
    look.stacked = outline.group(card.member).kind == GroupKind::fold;
  } else if (card.kind == CardKind::box && box.source != nullptr) {
    look = {.fill = Ink::source_fill, .border = Ink::source, .border_width = 1.3, .round = true};
  } else if (card.kind != CardKind::box || (box.leaf && !box.target)) {
    look = {.fill = Ink::background, .round = true, .starved = look.starved, .quiet = true};
  }
  if (box.target && card.kind != CardKind::echo) {
    look.fill = look.group ? look.fill : Ink::target_fill;
    look.border = Ink::target;
    look.border_width = 2;
    look.starved = false;
  }
  return look;
}

Look marked(Look look, const Mark& mark) {
  look.fill = severity_fill(mark.severity);
  look.border = severity_ink(mark.severity);
  look.border_width = mark.is_grave() ? 1.6 : 1;
  look.round = look.starved = look.quiet = false;
  return look;
}

// Where a card's words stand. The badge shares a line if that keeps the card narrow.
struct Words {
  Caption caption;
  double padding = 0;
  int badge_line = 0;
  double width = 0;
  double height = 0;
};

Words set_words(Caption caption, int title_room, int badge_room, const Look& look) {
  Words words{.padding = look.round && !caption.detail.empty() ? 15.0 : 11.0,
              .height = caption.detail.empty() ? short_card : tall_card};
  const double count = caption.count.empty() ? 0 : badge_gap + text_width(caption.count, detail_size);
  const double title =
      (look.group ? toggle_room : 0) + text_width(std::string(title_room, ' '), title_size) + count;
  const double detail = text_width(caption.detail, detail_size);
  const double badge =
      badge_room == 0 ? 0 : badge_gap + text_width(std::string(badge_room, ' '), detail_size);
  words.width = std::max(title + badge, detail);
  if (badge > 0 && !caption.detail.empty()) {
    if (count > 0 || detail < title) {
      words.badge_line = 1;
      words.width = std::max(title, detail + badge);
    }
    const double alone = std::max({title, detail, badge});
    if (words.width + 2 * words.padding > widest_two_line_card && words.width - alone > badge / 2) {
      words.badge_line = 2;
      words.width = alone;
      words.height += badge_line_height;
    }
  }
  words.width += 2 * words.padding;
  words.caption = std::move(caption);
  return words;
}

void add_words(std::vector<Shape>& shapes, const Rect& body, const Words& words, const Badge& badge,
               const Look& look) {
  const Caption& caption = words.caption;
  const Ink title_ink = look.starved ? Ink::faint_text : look.quiet ? Ink::muted_text : Ink::text;
  const Font title_font{title_size, title_ink, !look.quiet && !look.starved};
  const Font detail_font{detail_size, look.starved ? Ink::faint_text : Ink::muted_text};
  const double left = body.x + words.padding;
  const double right = body.right() - words.padding;
  const std::array lines{body.y + (caption.detail.empty() ? body.height / 2 : 13.5), body.y + 30,
                         body.y + 30 + badge_line_height};
  if (look.group) add_toggle(shapes, {left + 5.5, lines[0]}, false, detail_font.ink);
  const bool title_alone = !look.group && caption.detail.empty() && badge.room == 0;
  shapes.emplace_back(
      title_alone ? lettered(caption.title, {body.centre().x, lines[0]}, title_font, Align::centre)
                  : lettered(caption.title, {left + (look.group ? toggle_room : 0), lines[0]}, title_font));
  if (!caption.count.empty())
    shapes.emplace_back(
        lettered(caption.count, {right, lines[0]}, {detail_size, Ink::muted_text, true}, Align::right));
  if (!badge.text.empty()) {
    // The rare badge that outgrows its room is set smaller.
    const double size = detail_size * std::min(1.0, (badge.room + 1.0) / columns(badge.text));
    shapes.emplace_back(
        lettered(badge.text, {right, lines[words.badge_line]}, {size, badge.ink, true}, Align::right));
  }
  if (!caption.detail.empty()) shapes.emplace_back(lettered(caption.detail, {left, lines[1]}, detail_font));
}

// A layer of a library is called from wherever the whole model is, so its own line is its construction.
trace::FrameId own_frame(const Outline& outline, const Member& member) {
  if (!member.is_group()) return outline.graph.frame_of(member.first);
  const trace::Scope* scope = outline.scope_of(member);
  if (scope == nullptr) return outline.graph.frame_of(member.result);
  const bool made = scope->kind == trace::ScopeKind::layer && scope->declared != trace::FrameId::none;
  return made ? scope->declared : scope->frame;
}

void tag(Item& item, const Outline& outline, const Card& card) {
  const BoxGraph& graph = outline.graph;
  item.kind = card.kind == CardKind::group ? ItemKind::closed_group : ItemKind::box;
  item.node = graph.node_of(card.member.result);
  item.value = outline.value_of(card.member);
  item.frame = own_frame(outline, card.member);
  item.group = card.key;
  if (card.kind == CardKind::box || card.kind == CardKind::group) item.path = outline.path_of(card.member);
  if (card.kind == CardKind::group) item.scope = outline.group(card.member).scope;

  const auto add_nodes = [&](BoxId box) {
    item.nodes.insert(item.nodes.end(), graph.nodes_of(box).begin(), graph.nodes_of(box).end());
  };
  for (BoxId leaf : card.hidden_leaves) add_nodes(leaf);
  for (BoxId leaf : card.shown_weights) add_nodes(leaf);
  const auto leaf_count = static_cast<std::ptrdiff_t>(item.nodes.size());
  for (BoxId box = card.member.first; box <= card.member.last && card.kind != CardKind::more; ++box) {
    if (card.kind != CardKind::group || !graph.boxes[box].leaf) add_nodes(box);
  }
  std::sort(item.nodes.begin(), item.nodes.begin() + leaf_count);
  std::inplace_merge(item.nodes.begin(), item.nodes.begin() + leaf_count, item.nodes.end());
  item.nodes.erase(std::unique(item.nodes.begin(), item.nodes.end()), item.nodes.end());
}

// A path is best known by its end: `…3.attention.self.query`. Other text loses its middle.
std::string shortened(const std::string& title, int path_limit, int limit) {
  const std::string_view path = std::string_view(title).substr(0, title.find(" …"));
  if (columns(title) <= path_limit || path.find_first_of(" ([") != std::string::npos)
    return clipped(title, limit);
  // From the end, part by part. The last two stay, since `weight` alone says nothing.
  std::size_t start = path.size() + 1;
  for (int parts = 0; start > 0; ++parts) {
    const std::size_t earlier = start < 2 ? 0 : path.find_last_of("./", start - 2) + 1;
    if (parts >= 2 && columns(std::string_view(title).substr(earlier)) >= path_limit) break;
    start = earlier;
  }
  return clipped((start > 0 ? "…" : "") + title.substr(start), limit);
}

std::string frame_title(const Caption& caption) {
  return shortened(caption.title, frame_title_columns, frame_title_columns);
}

std::string frame_detail(const Caption& caption) {
  return joined(clipped(caption.detail, detail_columns), caption.count, " ");
}

}  // namespace

void add_card_body(std::vector<Shape>& shapes, const Rect& body, const Look& look) {
  const double radius = look.round ? std::min(body.height / 2, 16.0) : corner_radius;
  const Style style{look.starved ? Ink::background : look.fill, look.border, look.border_width,
                    look.starved ? 3.0 : 0.0};
  for (int layer = look.stacked ? 2 : 0; layer >= 0; --layer) {
    const double shift = layer * stack_offset;
    shapes.emplace_back(Rectangle{{body.x + shift, body.y + shift, body.width, body.height}, radius, style});
  }
  if (look.tint != Ink::none) {
    // Zero is only outlined: filled, its amber would pass for the yellow of the largest gradients.
    if (look.tint != Ink::warning)
      shapes.emplace_back(Rectangle{body, radius, {.fill = look.tint, .opacity = 0.24}, true});
    if (look.border == Ink::border)
      shapes.emplace_back(Rectangle{body, radius, {.stroke = look.tint, .width = 1.5}, true});
  }
}

Face card_face(const Outline& outline, const Card& card, const StepNumbers& numbers, const RunExtent& run,
               bool tinted) {
  const BoxGraph& graph = outline.graph;
  const Badge badge = card_badge(outline, card, numbers, run);
  Caption caption = card_caption(outline, card);
  const bool literal = card.kind == CardKind::box && is_literal(graph, card.member.first);
  if (literal)
    caption = {.title = literal_text(graph, card.member.first, numbers), .tooltip = caption.tooltip};
  Face face{.card = {.label = caption.title, .tooltip = joined(caption.tooltip, badge.tooltip, "\n")},
            .conventions = badge.conventions};
  tag(face.card, outline, card);

  caption.title = shortened(
      caption.title, face.card.path.empty() && card.kind != CardKind::group ? title_columns : path_columns,
      title_columns);
  caption.detail = clipped(caption.detail, detail_columns);
  Look look = look_of(outline, card, numbers);
  // A literal may be two columns wider than its room, which the padding takes up.
  const bool may_vary = literal && run.has_several_steps && columns(caption.title) <= literal_columns + 2;
  const int title_room = may_vary ? literal_columns : columns(caption.title);
  const Words words = set_words(std::move(caption), title_room, badge.room, look);

  // There is room for each of its marks, also at steps at which none holds.
  const double cap = card.marks.empty() ? 0 : cap_height;
  double width = words.width;
  for (const Mark* mark : card.marks) width = std::max(width, 40 + text_width(mark->rule, 12));
  const Rect body{0, 0, 8 * std::ceil(width / 8), cap + words.height};
  Rect extent = body;
  for (const Mark* mark : card.marks) {
    extent = united(extent, mark_item(graph, *mark, body).bounds);
    const std::optional<Mark> shown = numbers.shown(*mark);
    if (!shown || (card.kind != CardKind::box && !shown->is_grave())) continue;
    if (!face.shown_mark || (shown->is_grave() && !face.shown_mark->is_grave() && !face.shown_mark->primary))
      face.shown_mark = shown;
  }
  if (face.shown_mark) {
    look = marked(look, *face.shown_mark);
    face.card.finding = face.shown_mark->finding;
    face.mark = mark_item(graph, *face.shown_mark, body);
    face.mark->node = face.card.node;
    face.mark->value = face.card.value;
  }
  if (tinted) look.tint = size_tint(outline, card, numbers, run.scale);
  face.card.bounds = body;
  face.unused_cap = face.mark ? 0 : cap;
  add_card_body(face.card.shapes, {0, face.unused_cap, body.width, body.height - face.unused_cap}, look);
  add_words(face.card.shapes, {0, cap, body.width, words.height}, words, badge, look);

  const double stack = look.stacked ? 2 * stack_offset : 0;
  face.block.body = {0, 0, body.width, body.height + stack};
  face.block.width = std::ceil(std::max(extent.right(), body.width + stack));
  face.block.height = std::ceil(std::max(extent.bottom(), body.height + stack));
  return face;
}

double frame_title_width(const Caption& caption) {
  const std::string detail = frame_detail(caption);
  return 9 + toggle_room + text_width(frame_title(caption), 12) +
         (detail.empty() ? 0 : 8 + text_width(detail, detail_size));
}

Item frame_item(const Outline& outline, const Frame& frame, const Rect& bounds, Point title_corner) {
  const Group& group = outline.group(frame.member);
  const Caption caption = group_caption(outline, frame.member);
  const Ink accent = group.kind == GroupKind::tape ? Ink::tape : Ink::muted_text;
  Item item{.kind = ItemKind::open_group,
            .bounds = bounds,
            .label = caption.title,
            .tooltip = joined(caption.title, caption.detail),
            .key = frame.key,
            .path = outline.path_of(frame.member),
            .scope = group.scope,
            .frame = own_frame(outline, frame.member),
            .group = frame.key};
  if (group.kind == GroupKind::tape || group.kind == GroupKind::untaped) {
    item.tooltip = group.kind == GroupKind::tape ? "the tape was recording" : "autograd was not recording";
    item.shapes = {Rectangle{bounds, 10, {.fill = accent, .opacity = 0.05}},
                   Rectangle{bounds, 10, {.stroke = accent, .dash = 6, .opacity = 0.8}}};
  } else {
    item.shapes = {Rectangle{bounds, 10, {.fill = Ink::panel, .opacity = 0.5}},
                   Rectangle{bounds, 10, {.stroke = Ink::border, .opacity = 0.7}}};
  }
  const double line = title_corner.y + frame_header / 2 + 3;
  add_toggle(item.shapes, {title_corner.x + 14.5, line}, true, accent);
  const Text title = lettered(frame_title(caption), {title_corner.x + 9 + toggle_room, line},
                              {12, group.kind == GroupKind::tape ? accent : Ink::text, true});
  item.shapes.emplace_back(title);
  if (const std::string detail = frame_detail(caption); !detail.empty()) {
    item.shapes.emplace_back(
        lettered(detail, {title.origin.x + title.width + 8, line}, {detail_size, accent}));
  }
  return item;
}

}  // namespace whygrad::graph
