#include "viz/graph/layout/level.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace whygrad::graph {
namespace {

constexpr double trunk_width = 2;
constexpr double gap_above_card = 28;  // holds an arrowhead and a label
constexpr double gap_above_cut = 44;
constexpr double gap_above_frame = 22;
constexpr double least_gap = 12;
constexpr double column_gap = 28;
constexpr double arrow_spacing = 18;
constexpr std::size_t no_slot = SIZE_MAX;

class LevelBuilder {
 public:
  explicit LevelBuilder(const Level& level)
      : level_(level),
        inputs_(level.blocks.size()),
        outputs_(level.blocks.size()),
        rows_(level.blocks.size()),
        slot_of_(level.blocks.size(), no_slot) {
    for (std::size_t leg = 0; leg < level.legs.size(); ++leg) {
      inputs_[level.legs[leg].to].push_back(leg);
      outputs_[level.legs[leg].from].push_back(leg);
    }
    layout_.corners.resize(level.blocks.size());
  }

  LevelLayout build(RowPlacer& placer) {
    assign_rows();
    make_slots();
    lefts_ = placer.place(slots_, hops_);
    stack_rows();
    for (std::size_t leg = 0; leg < level_.legs.size(); ++leg) layout_.routes.push_back(route(leg));
    for (std::size_t block = 0; block < level_.blocks.size(); ++block) aim_arrows(block);
    add_loose_blocks();
    return std::move(layout_);
  }

 private:
  Block::Kind kind(std::size_t block) const { return level_.blocks[block].kind; }

  std::vector<std::size_t> forward_order() const {
    std::vector<std::size_t> order;
    std::vector<std::size_t> waiting;
    for (std::size_t block = 0; block < inputs_.size(); ++block) {
      waiting.push_back(inputs_[block].size());
      if (inputs_[block].empty()) order.push_back(block);
    }
    for (std::size_t done = 0; done < order.size(); ++done) {
      for (std::size_t leg : outputs_[order[done]]) {
        if (--waiting[level_.legs[leg].to] == 0) order.push_back(level_.legs[leg].to);
      }
    }
    return order;
  }

  // Row 0 is for entries and the last for exits. A block sinks towards its consumers unless that would
  // lengthen more edges than it shortens.
  void assign_rows() {
    const std::vector<std::size_t> order = forward_order();
    for (std::size_t block : order) {
      if (kind(block) == Block::Kind::entry || kind(block) == Block::Kind::exit) continue;
      rows_[block] = 1;
      for (std::size_t leg : inputs_[block])
        rows_[block] = std::max(rows_[block], rows_[level_.legs[leg].from] + 1);
      last_row_ = std::max(last_row_, rows_[block] + 1);
    }
    for (auto block = order.rbegin(); block != order.rend(); ++block) {
      if (kind(*block) == Block::Kind::exit) rows_[*block] = last_row_;
      if (kind(*block) == Block::Kind::entry || outputs_[*block].empty()) continue;
      const auto is_anchored = [&](std::size_t leg) { return !inputs_[level_.legs[leg].from].empty(); };
      const std::size_t anchors = std::count_if(inputs_[*block].begin(), inputs_[*block].end(), is_anchored);
      if (anchors > outputs_[*block].size()) continue;
      rows_[*block] = last_row_;
      for (std::size_t leg : outputs_[*block])
        rows_[*block] = std::min(rows_[*block], rows_[level_.legs[leg].to] - 1);
    }
  }

  std::size_t add_slot(int row, double width) {
    slots_.push_back({row, width});
    return slots_.size() - 1;
  }

  void make_slots() {
    for (std::size_t block = 0; block < level_.blocks.size(); ++block) {
      if (inputs_[block].empty() && outputs_[block].empty()) continue;
      slot_of_[block] = add_slot(rows_[block], level_.blocks[block].width);
    }
    for (const Leg& leg : level_.legs) {
      // The chain of ops is to be straight; leaves may stand aside.
      const bool from_leaf = inputs_[leg.from].empty() && kind(leg.from) == Block::Kind::card;
      const int weight = from_leaf ? (leg.carries_gradient || leg.cut ? 2 : 1) : leg.carries_gradient ? 8 : 6;
      Hop hop{.from = slot_of_[leg.from], .from_x = leg.from_x, .to_x = trunk_width / 2, .weight = 2};
      for (int row = rows_[leg.from] + 1; row < rows_[leg.to]; ++row) {
        const auto [trunk, is_new] = trunks_.try_emplace({leg.net, row}, slots_.size());
        hop.to = trunk->second;
        if (is_new) {
          add_slot(row, trunk_width);
          hops_.push_back(hop);
        }
        hop = {.from = hop.to, .from_x = trunk_width / 2, .to_x = trunk_width / 2, .weight = 24};
      }
      const bool direct = hop.from == slot_of_[leg.from];
      hops_.push_back({hop.from, slot_of_[leg.to], hop.from_x, leg.to_x, direct ? weight : 3});
    }
  }

  std::vector<double> gaps_above_rows() const {
    std::vector<double> gaps(last_row_ + 1, least_gap);
    for (const Leg& leg : level_.legs) {
      const bool at_border = kind(leg.to) == Block::Kind::exit || rows_[leg.to] == 1;
      double needed = at_border ? least_gap : gap_above_frame;
      if (kind(leg.to) == Block::Kind::card)
        needed = leg.cut ? gap_above_cut : at_border ? least_gap : gap_above_card;
      gaps[rows_[leg.to]] = std::max(gaps[rows_[leg.to]], needed);
    }
    // An edge that goes far sideways needs height to bend in.
    for (const Hop& hop : hops_) {
      const double sideways = std::abs(lefts_[hop.from] + hop.from_x - lefts_[hop.to] - hop.to_x);
      double& gap = gaps[slots_[hop.to].row];
      if (sideways > 4) gap = std::max(gap, std::round(std::min(22 + sideways / 9, 72.0)));
    }
    return gaps;
  }

  void stack_rows() {
    std::vector<double> heights(last_row_ + 1);
    heights[0] = level_.header;
    for (std::size_t block = 0; block < level_.blocks.size(); ++block) {
      if (slot_of_[block] != no_slot)
        heights[rows_[block]] = std::max(heights[rows_[block]], level_.blocks[block].height);
    }
    const std::vector<double> gaps = gaps_above_rows();
    for (int row = 0; row <= last_row_; ++row) {
      tops_.push_back(row == 0 ? 0 : bottoms_.back() + gaps[row]);
      bottoms_.push_back(tops_.back() + heights[row]);
    }
    for (std::size_t block = 0; block < level_.blocks.size(); ++block) {
      if (slot_of_[block] == no_slot) continue;
      const int row = rows_[block];
      const bool at_top =
          kind(block) == Block::Kind::entry || (outputs_[block].empty() && kind(block) == Block::Kind::card);
      layout_.corners[block] = {lefts_[slot_of_[block]],
                                at_top ? tops_[row] : bottoms_[row] - level_.blocks[block].height};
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
                 {from.x + leg.from_x, bottoms_[rows_[leg.from]]}};
    for (int row = rows_[leg.from] + 1; row < rows_[leg.to]; ++row) {
      const double x = lefts_[trunks_.at({leg.net, row})] + trunk_width / 2;
      points.insert(points.end(), {{x, tops_[row]}, {x, bottoms_[row]}});
    }
    points.insert(points.end(), {{to.x + leg.to_x, tops_[rows_[leg.to]]},
                                 {to.x + leg.to_x, to.y + level_.blocks[leg.to].body.y}});
    return points;
  }

  // Each edge meets a card as nearly below where it comes from as its neighbours allow.
  void aim_arrows(std::size_t block) {
    std::vector<std::size_t> legs = inputs_[block];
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

  // What has no edges stands in a column of its own.
  void add_loose_blocks() {
    const double left = slots_.empty() ? 0 : layout_.width + column_gap;
    double top = level_.header + least_gap;
    for (std::size_t block = 0; block < level_.blocks.size(); ++block) {
      if (slot_of_[block] != no_slot) continue;
      layout_.corners[block] = {left, top};
      top += level_.blocks[block].height + least_gap;
      layout_.width = std::max(layout_.width, left + level_.blocks[block].width);
      layout_.height = std::max(layout_.height, top);
    }
  }

  const Level& level_;
  std::vector<std::vector<std::size_t>> inputs_;  // legs, by block
  std::vector<std::vector<std::size_t>> outputs_;
  std::vector<int> rows_;
  int last_row_ = 1;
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

LevelLayout lay_out_level(const Level& level, RowPlacer& placer) { return LevelBuilder(level).build(placer); }

}  // namespace whygrad::graph
