#include "viz/graph/layout/level.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "viz/graph/layout/rows.hpp"

namespace whygrad::graph {
namespace {

constexpr double trunk_width = 2;
constexpr double gap_above_card = 28;  // holds an arrowhead and a label
constexpr double gap_above_cut = 44;
constexpr double gap_above_frame = 22;
constexpr double least_gap = 12;
constexpr int most_tall_frames = 6;
constexpr std::size_t most_blocks_beside_tall_frames = 50;
constexpr double column_gap = 28;
constexpr double arrow_spacing = 18;
constexpr std::size_t no_slot = SIZE_MAX;

class LevelBuilder {
 public:
  LevelBuilder(const Level& level, bool tall_frames)
      : level_(level), rows_(level, tall_frames), slot_of_(level.blocks.size(), no_slot) {
    layout_.corners.resize(level.blocks.size());
  }

  // Empty if `dot` bent a tall frame or led an edge through it.
  std::optional<LevelLayout> build(RowPlacer& placer) {
    make_slots();
    lefts_ = placer.place(slots_, hops_);
    if (!frames_are_whole()) return std::nullopt;
    stack_rows();
    for (std::size_t leg = 0; leg < level_.legs.size(); ++leg) layout_.routes.push_back(route(leg));
    for (std::size_t block = 0; block < level_.blocks.size(); ++block) aim_arrows(block);
    add_loose_blocks();
    return std::move(layout_);
  }

 private:
  Block::Kind kind(std::size_t block) const { return level_.blocks[block].kind; }

  std::size_t add_slot(int row, double width) {
    slots_.push_back({row, width});
    return slots_.size() - 1;
  }

  // A block's slots are consecutive, one for each of its rows.
  std::size_t foot_slot(std::size_t block) const {
    return slot_of_[block] + rows_.last[block] - rows_.first[block];
  }

  void make_slots() {
    for (std::size_t block = 0; block < level_.blocks.size(); ++block) {
      if (rows_.inputs[block].empty() && rows_.outputs[block].empty()) continue;
      const double width = level_.blocks[block].width;
      slot_of_[block] = add_slot(rows_.first[block], width);
      for (int row = rows_.first[block] + 1; row <= rows_.last[block]; ++row) {
        const std::size_t slot = add_slot(row, width);
        hops_.push_back({slot - 1, slot, width / 2, width / 2, 100, true});
      }
    }
    for (const Leg& leg : level_.legs) add_hops(leg);
  }

  void add_hops(const Leg& leg) {
    // The chain of ops is to be straight; leaves may stand aside.
    const int weight = (rows_.leaf[leg.from] ? 1 : 6) + (leg.carries_gradient || leg.cut ? 2 : 0);
    Hop hop{.from = foot_slot(leg.from), .from_x = leg.from_x, .to_x = trunk_width / 2, .weight = 2};
    for (int row = rows_.last[leg.from] + 1; row < rows_.first[leg.to]; ++row) {
      const auto [trunk, is_new] = trunks_.try_emplace({leg.net, row}, slots_.size());
      hop.to = trunk->second;
      if (is_new) {
        add_slot(row, trunk_width);
        hops_.push_back(hop);
      }
      hop = {.from = hop.to, .from_x = trunk_width / 2, .to_x = trunk_width / 2, .weight = 24};
    }
    const bool direct = hop.from == foot_slot(leg.from);
    hops_.push_back({hop.from, slot_of_[leg.to], hop.from_x, leg.to_x, direct ? weight : 3});
  }

  bool frames_are_whole() const {
    return std::none_of(hops_.begin(), hops_.end(), [&](const Hop& joint) {
      if (!joint.solid) return false;
      const auto crosses = [&](const Hop& hop) {
        return slots_[hop.from].row == slots_[joint.from].row &&
               (lefts_[hop.from] < lefts_[joint.from]) != (lefts_[hop.to] < lefts_[joint.to]);
      };
      return std::abs(lefts_[joint.from] - lefts_[joint.to]) > 2 ||
             std::any_of(hops_.begin(), hops_.end(), crosses);
    });
  }

  std::vector<double> gaps_above_rows() const {
    std::vector<double> gaps(rows_.exit_row + 1, least_gap);
    for (const Leg& leg : level_.legs) {
      const bool at_border = kind(leg.to) == Block::Kind::exit || rows_.first[leg.to] == 1;
      double needed = at_border ? least_gap : gap_above_frame;
      if (kind(leg.to) == Block::Kind::card)
        needed = leg.cut ? gap_above_cut : at_border ? least_gap : gap_above_card;
      gaps[rows_.first[leg.to]] = std::max(gaps[rows_.first[leg.to]], needed);
    }
    // An edge that goes far sideways needs height to bend in.
    for (const Hop& hop : hops_) {
      const double sideways = std::abs(lefts_[hop.from] + hop.from_x - lefts_[hop.to] - hop.to_x);
      double& gap = gaps[slots_[hop.to].row];
      if (sideways > 4) gap = std::max(gap, std::round(std::min(22 + sideways / 9, 72.0)));
    }
    return gaps;
  }

  // Cards of a row line up by the bottoms of their bodies; frames hang from its top.
  void stack_rows() {
    std::vector<std::vector<std::size_t>> ending(rows_.exit_row + 1);
    for (std::size_t block = 0; block < level_.blocks.size(); ++block) {
      if (slot_of_[block] != no_slot) ending[rows_.last[block]].push_back(block);
    }
    const std::vector<double> gaps = gaps_above_rows();
    for (int row = 0; row <= rows_.exit_row; ++row) {
      tops_.push_back(row == 0 ? 0 : bottoms_.back() + gaps[row]);
      bottoms_.push_back(row == 0 ? level_.header : tops_.back());
      double baseline = 0;
      for (std::size_t block : ending[row]) {
        if (kind(block) == Block::Kind::card)
          baseline = std::max(baseline, level_.blocks[block].body.bottom());
      }
      for (std::size_t block : ending[row]) {
        const double drop =
            kind(block) == Block::Kind::card ? baseline - level_.blocks[block].body.bottom() : 0;
        layout_.corners[block] = {lefts_[slot_of_[block]], tops_[rows_.first[block]] + drop};
        bottoms_.back() = std::max(bottoms_.back(), layout_.corners[block].y + level_.blocks[block].height);
      }
    }
    for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
      layout_.width = std::max(layout_.width, lefts_[slot] + slots_[slot].width);
    }
    layout_.height = bottoms_.back();
  }

  Route route(std::size_t index) const {
    const Leg& leg = level_.legs[index];
    const Point from = layout_.corners[leg.from];
    const Point to = layout_.corners[leg.to];
    Route points{{from.x + leg.from_x, from.y + level_.blocks[leg.from].body.bottom()},
                 {from.x + leg.from_x, bottoms_[rows_.last[leg.from]]}};
    for (int row = rows_.last[leg.from] + 1; row < rows_.first[leg.to]; ++row) {
      const double x = lefts_[trunks_.at({leg.net, row})] + trunk_width / 2;
      points.insert(points.end(), {{x, tops_[row]}, {x, bottoms_[row]}});
    }
    points.insert(points.end(), {{to.x + leg.to_x, tops_[rows_.first[leg.to]]},
                                 {to.x + leg.to_x, to.y + level_.blocks[leg.to].body.y}});
    return points;
  }

  // Each edge meets a card as nearly below where it comes from as its neighbours allow.
  void aim_arrows(std::size_t block) {
    std::vector<std::size_t> legs = rows_.inputs[block];
    if (kind(block) != Block::Kind::card || legs.empty()) return;
    const auto origin = [&](std::size_t leg) { return layout_.routes[leg].end()[-3].x; };
    std::stable_sort(legs.begin(), legs.end(),
                     [&](std::size_t a, std::size_t b) { return origin(a) < origin(b); });
    const Rect& body = level_.blocks[block].body;
    const double margin = std::min(body.width * 0.2, 30.0);
    const double right = layout_.corners[block].x + body.right() - margin;
    const double spacing = std::min(arrow_spacing, (body.width - 2 * margin) / legs.size());
    double least = layout_.corners[block].x + body.x + margin;
    for (std::size_t index = 0; index < legs.size(); ++index) {
      const double x =
          std::max(least, std::min(origin(legs[index]), right - (legs.size() - 1 - index) * spacing));
      Route& points = layout_.routes[legs[index]];
      points.end()[-1].x = points.end()[-2].x = x;
      least = x + spacing;
    }
  }

  // What has no edges stands in a column of its own. A card or two may head that of the frames.
  void add_loose_blocks() {
    std::vector<std::size_t> cards;
    std::vector<std::size_t> frames;
    for (std::size_t block = 0; block < level_.blocks.size(); ++block) {
      if (slot_of_[block] == no_slot) (kind(block) == Block::Kind::frame ? frames : cards).push_back(block);
    }
    if (cards.size() <= 2) {
      frames.insert(frames.begin(), cards.begin(), cards.end());
      cards.clear();
    }
    add_column(frames);
    add_column(cards);
  }

  void add_column(const std::vector<std::size_t>& blocks) {
    const double left = layout_.width == 0 ? 0 : layout_.width + column_gap;
    double top = level_.header + least_gap;
    for (std::size_t block : blocks) {
      layout_.corners[block] = {left, top};
      top += level_.blocks[block].height + least_gap;
      layout_.width = std::max(layout_.width, left + level_.blocks[block].width);
      layout_.height = std::max(layout_.height, top);
    }
  }

  const Level& level_;
  Rows rows_;
  std::vector<std::size_t> slot_of_;
  std::map<std::pair<std::size_t, int>, std::size_t> trunks_;  // slots, by net and row
  std::vector<Slot> slots_;
  std::vector<Hop> hops_;
  std::vector<double> lefts_;
  std::vector<double> tops_;
  std::vector<double> bottoms_;
  LevelLayout layout_;
};

}  // namespace

LevelLayout lay_out_level(const Level& level, RowPlacer& placer) {
  // Tall frames make many more slots, which a large level cannot afford.
  const auto frames = std::count_if(level.blocks.begin(), level.blocks.end(),
                                    [](const Block& block) { return block.kind == Block::Kind::frame; });
  const bool worth_trying =
      frames > 0 && frames <= most_tall_frames && level.blocks.size() <= most_blocks_beside_tall_frames;
  if (auto layout = worth_trying ? LevelBuilder(level, true).build(placer) : std::nullopt) return *layout;
  return LevelBuilder(level, false).build(placer).value();
}

}  // namespace whygrad::graph
