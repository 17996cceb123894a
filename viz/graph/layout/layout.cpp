#include "viz/graph/layout/layout.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

namespace whygrad::graph {
namespace {

constexpr double frame_padding = 14;
constexpr double picture_margin = 20;
constexpr double title_clearance = 8;
constexpr double least_bend = 4;
constexpr double unused_gap = 12;

// A level, and what its blocks stand for: a card or a frame by its index, a port by its net.
struct Storey {
  Level level;
  std::map<std::pair<Block::Kind, std::size_t>, std::size_t> blocks;
  std::vector<std::size_t> meanings;
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> legs;  // by net and head
  LevelLayout layout;
  double inset = 0;  // from the frame's left side to its content
  double title_x = 0;
  double width = 0;

  std::size_t block(Block::Kind kind, std::size_t meaning) {
    const auto [entry, is_new] = blocks.try_emplace({kind, meaning}, level.blocks.size());
    if (is_new) {
      level.blocks.push_back({.kind = kind, .width = 2});
      meanings.push_back(meaning);
    }
    return entry->second;
  }

  double port_x(Block::Kind kind, std::size_t net) const {
    return inset + layout.corners[blocks.at({kind, net})].x + 1;
  }
};

struct LegPlace {
  std::size_t frame = 0;
  std::size_t leg = 0;
};

class LayoutBuilder {
 public:
  LayoutBuilder(const Diagram& diagram, const Sizes& sizes)
      : diagram_(diagram), sizes_(sizes), storeys_(diagram.frames.size()) {}

  Layout build(RowPlacer& placer) {
    const bool unused_stand_apart = std::any_of(diagram_.unused.begin(), diagram_.unused.end(),
                                                [&](std::size_t card) { return has_finding(card); }) &&
                                    diagram_.unused.size() < diagram_.cards.size();
    for (std::size_t card = 0; card < diagram_.cards.size(); ++card) {
      if (unused_stand_apart && is_unused(card)) continue;
      Storey& storey = storeys_[diagram_.cards[card].frame];
      const std::size_t block = storey.block(Block::Kind::card, card);
      storey.level.blocks[block] = sizes_.cards[card];
    }
    std::vector<std::vector<LegPlace>> legs;
    legs.reserve(diagram_.wires.size());
    for (const Wire& wire : diagram_.wires) legs.push_back(cut_into_legs(wire));
    for (std::size_t frame = storeys_.size(); frame-- > 0;) lay_out_frame(frame, placer);

    Layout layout = assemble();
    for (const std::vector<LegPlace>& places : legs) layout.wires.push_back(join(places, layout));
    if (unused_stand_apart) place_unused(layout);
    return layout;
  }

 private:
  bool has_finding(std::size_t card) const {
    const std::vector<const Mark*>& marks = diagram_.cards[card].marks;
    return std::any_of(marks.begin(), marks.end(),
                       [](const Mark* mark) { return mark->primary && mark->is_grave(); });
  }

  bool is_unused(std::size_t card) const {
    return std::find(diagram_.unused.begin(), diagram_.unused.end(), card) != diagram_.unused.end();
  }

  // Unused sources with a finding stand below the graph or above it, whichever is nearer to the first other
  // finding, so that a small pane can show both. Without another they stand below the target.
  void place_unused(Layout& layout) const {
    std::optional<std::size_t> anchor;
    for (std::size_t card = 0; card < diagram_.cards.size(); ++card) {
      if (is_unused(card) || (anchor && has_finding(*anchor))) continue;
      if (!anchor || has_finding(card) || layout.cards[card].y > layout.cards[*anchor].y) anchor = card;
    }
    Rect& whole = layout.frames[0];
    const Point near = layout.cards[*anchor];
    const bool above = has_finding(*anchor) && near.y + sizes_.cards[*anchor].height / 2 < whole.height / 2;
    double height = 0;
    for (std::size_t card : diagram_.unused) height += sizes_.cards[card].height + unused_gap;
    if (above) move_down(layout, height);
    double edge = above ? picture_margin + height : whole.height;
    for (std::size_t card : diagram_.unused) {
      const double room = sizes_.cards[card].height + unused_gap;
      layout.cards[card] = {near.x, above ? edge - room : edge};
      edge += above ? -room : room;
      whole.width = std::max(whole.width, near.x + sizes_.cards[card].width + picture_margin);
    }
    whole.height += height;
  }

  static void move_down(Layout& layout, double distance) {
    for (std::size_t frame = 1; frame < layout.frames.size(); ++frame) layout.frames[frame].y += distance;
    for (Point& corner : layout.titles) corner.y += distance;
    for (Point& corner : layout.cards) corner.y += distance;
    for (Route& route : layout.wires) {
      for (Point& point : route) point.y += distance;
    }
  }

  LegPlace add_leg(std::size_t frame, std::size_t from, std::size_t to, const Wire& wire) {
    Storey& storey = storeys_[frame];
    const auto [entry, is_new] = storey.legs.try_emplace({wire.from, to}, storey.level.legs.size());
    if (is_new) storey.level.legs.push_back({from, to, wire.from});
    Leg& leg = storey.level.legs[entry->second];
    leg.carries_gradient |= wire.bundle.link->crossing.kind == analysis::Crossing::Kind::gradient;
    leg.cut |= wire.bundle.link->crossing.kind == analysis::Crossing::Kind::cut;
    return {frame, entry->second};
  }

  std::vector<LegPlace> cut_into_legs(const Wire& wire) {
    const std::size_t shared =
        diagram_.common_frame(diagram_.cards[wire.from].frame, diagram_.cards[wire.to].frame);
    // From a card outwards, through a port of each frame on the way. Returns the block reached in `shared`.
    const auto climb = [&](std::size_t card, Block::Kind port_kind, std::vector<LegPlace>& places) {
      std::size_t frame = diagram_.cards[card].frame;
      std::size_t block = storeys_[frame].block(Block::Kind::card, card);
      for (; frame != shared; frame = diagram_.frames[frame].parent) {
        const std::size_t port = storeys_[frame].block(port_kind, wire.from);
        places.push_back(port_kind == Block::Kind::exit ? add_leg(frame, block, port, wire)
                                                        : add_leg(frame, port, block, wire));
        block = storeys_[diagram_.frames[frame].parent].block(Block::Kind::frame, frame);
      }
      return block;
    };
    std::vector<LegPlace> leaving;
    std::vector<LegPlace> entering;
    const std::size_t from = climb(wire.from, Block::Kind::exit, leaving);
    const std::size_t to = climb(wire.to, Block::Kind::entry, entering);
    leaving.push_back(add_leg(shared, from, to, wire));
    leaving.insert(leaving.end(), entering.rbegin(), entering.rend());
    return leaving;
  }

  double end_x(const Storey& storey, std::size_t index, Block::Kind port_kind, std::size_t net) const {
    const Block& block = storey.level.blocks[index];
    if (block.kind == Block::Kind::frame) return storeys_[storey.meanings[index]].port_x(port_kind, net);
    return block.kind == Block::Kind::card ? block.body.centre().x : 1;
  }

  void lay_out_frame(std::size_t frame, RowPlacer& placer) {
    Storey& storey = storeys_[frame];
    for (Leg& leg : storey.level.legs) {
      leg.from_x = end_x(storey, leg.from, Block::Kind::exit, leg.net);
      leg.to_x = end_x(storey, leg.to, Block::Kind::entry, leg.net);
    }
    storey.level.header = frame == 0 ? picture_margin / 2 : frame_header;
    storey.layout = lay_out_level(storey.level, placer);
    storey.inset = frame == 0 ? picture_margin : frame_padding;
    storey.width = storey.layout.width + 2 * storey.inset;
    if (frame == 0) return;

    place_title(storey, sizes_.titles[frame]);
    Storey& parent = storeys_[diagram_.frames[frame].parent];
    const std::size_t block = parent.block(Block::Kind::frame, frame);
    parent.level.blocks[block] = {
        Block::Kind::frame, storey.width, storey.layout.height, {0, 0, storey.width, storey.layout.height}};
  }

  // In the leftmost room between entering edges. If there is none, the frame grows on its cheaper side.
  static void place_title(Storey& storey, double width) {
    std::vector<double> entries;
    for (const auto& [meaning, block] : storey.blocks) {
      if (meaning.first == Block::Kind::entry)
        entries.push_back(storey.port_x(meaning.first, meaning.second));
    }
    std::sort(entries.begin(), entries.end());
    for (double entry : entries) {
      if (storey.title_x + width + title_clearance <= entry) return;
      storey.title_x = entry;
    }
    const double on_the_right = std::max(0.0, storey.title_x + width + title_clearance - storey.width);
    if (entries.empty()) {
      storey.inset += on_the_right / 2;  // keeps the content centred
      storey.width += on_the_right;
      return;
    }
    constexpr double worth_of_the_left = 40;  // where a reader looks for a title
    const double on_the_left = width + title_clearance - entries[0];
    if (on_the_left > on_the_right + worth_of_the_left) {
      storey.width += on_the_right;
      return;
    }
    storey.title_x = 0;
    storey.inset += on_the_left;
    storey.width += on_the_left;
  }

  Layout assemble() const {
    Layout layout{.frames = std::vector<Rect>(storeys_.size()),
                  .cards = std::vector<Point>(diagram_.cards.size())};
    layout.frames[0] = {0, 0, storeys_[0].width, storeys_[0].layout.height + picture_margin / 2};
    for (std::size_t frame = 0; frame < storeys_.size(); ++frame) {
      const Storey& storey = storeys_[frame];
      const Rect bounds = layout.frames[frame];
      layout.titles.push_back({bounds.x + storey.title_x, bounds.y});
      for (std::size_t index = 0; index < storey.level.blocks.size(); ++index) {
        const Block& block = storey.level.blocks[index];
        const Point corner{bounds.x + storey.inset + storey.layout.corners[index].x,
                           bounds.y + storey.layout.corners[index].y};
        if (block.kind == Block::Kind::card) layout.cards[storey.meanings[index]] = corner;
        if (block.kind == Block::Kind::frame)
          layout.frames[storey.meanings[index]] = {corner.x, corner.y, block.width, block.height};
      }
    }
    return layout;
  }

  Route join(const std::vector<LegPlace>& places, const Layout& layout) const {
    Route route;
    for (const LegPlace& place : places) {
      const Rect& bounds = layout.frames[place.frame];
      for (const Point& point : storeys_[place.frame].layout.routes[place.leg]) {
        Point moved{bounds.x + storeys_[place.frame].inset + point.x, bounds.y + point.y};
        // `dot` works in whole points, which leaves kinks.
        if (!route.empty() && std::abs(moved.x - route.back().x) < least_bend) moved.x = route.back().x;
        if (route.empty() || moved.y > route.back().y + 0.01) route.push_back(moved);
      }
    }
    return route;
  }

  const Diagram& diagram_;
  const Sizes& sizes_;
  std::vector<Storey> storeys_;
};

}  // namespace

Layout lay_out(const Diagram& diagram, const Sizes& sizes, RowPlacer& placer) {
  return LayoutBuilder(diagram, sizes).build(placer);
}

}  // namespace whygrad::graph
