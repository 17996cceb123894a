#include "viz/graph/layout/rows.hpp"

#include <algorithm>

namespace whygrad::graph {
namespace {

constexpr double usual_row_pitch = 76;
constexpr int most_rows_of_frame = 12;

std::vector<std::size_t> forward_order(const Level& level, const Rows& rows) {
  std::vector<std::size_t> order;
  std::vector<std::size_t> waiting;
  for (std::size_t block = 0; block < level.blocks.size(); ++block) {
    waiting.push_back(rows.inputs[block].size());
    if (rows.inputs[block].empty()) order.push_back(block);
  }
  for (std::size_t done = 0; done < order.size(); ++done) {
    for (std::size_t leg : rows.outputs[order[done]]) {
      if (--waiting[level.legs[leg].to] == 0) order.push_back(level.legs[leg].to);
    }
  }
  return order;
}

void place_early(const Level& level, std::size_t block, bool tall_frames, Rows& rows) {
  const Block& placed = level.blocks[block];
  if (placed.kind == Block::Kind::entry || placed.kind == Block::Kind::exit) return;
  int first = 1;
  for (std::size_t leg : rows.inputs[block]) first = std::max(first, rows.last[level.legs[leg].from] + 1);
  const bool tall = tall_frames && placed.kind == Block::Kind::frame;
  rows.first[block] = first;
  rows.last[block] =
      first +
      (tall ? std::clamp(static_cast<int>(placed.height / usual_row_pitch), 1, most_rows_of_frame) - 1 : 0);
  rows.exit_row = std::max(rows.exit_row, rows.last[block] + 1);
}

// Towards its consumers, unless that would lengthen more edges than it shortens.
void sink(const Level& level, std::size_t block, Rows& rows) {
  const Block::Kind kind = level.blocks[block].kind;
  if (kind == Block::Kind::exit) rows.first[block] = rows.last[block] = rows.exit_row;
  if (kind == Block::Kind::entry || rows.outputs[block].empty()) return;
  const auto is_anchored = [&](std::size_t leg) { return !rows.leaf[level.legs[leg].from]; };
  const std::size_t anchors =
      std::count_if(rows.inputs[block].begin(), rows.inputs[block].end(), is_anchored);
  if (anchors > rows.outputs[block].size()) return;
  int last = rows.exit_row;
  for (std::size_t leg : rows.outputs[block]) last = std::min(last, rows.first[level.legs[leg].to] - 1);
  rows.first[block] += last - rows.last[block];
  rows.last[block] = last;
}

// Beside the foot of a wide frame a leaf would be far from its consumer, so it gets a row of its own below.
void lower_leaves_past_frames(const Level& level, Rows& rows) {
  std::vector<bool> has_foot(rows.exit_row + 1);
  std::vector<bool> has_leaf(rows.exit_row + 1);
  for (std::size_t block = 0; block < level.blocks.size(); ++block) {
    if (level.blocks[block].kind == Block::Kind::frame) has_foot[rows.last[block]] = true;
    if (rows.leaf[block]) has_leaf[rows.first[block]] = true;
  }
  std::vector<int> moved{0};
  for (int row = 0; row < rows.exit_row; ++row)
    moved.push_back(moved.back() + (has_foot[row] && has_leaf[row] ? 2 : 1));
  for (std::size_t block = 0; block < level.blocks.size(); ++block) {
    for (int* row : {&rows.first[block], &rows.last[block]})
      *row = rows.leaf[block] ? moved[*row + 1] - 1 : moved[*row];
  }
  rows.exit_row = moved.back();
}

}  // namespace

Rows::Rows(const Level& level, bool tall_frames)
    : inputs(level.blocks.size()),
      outputs(level.blocks.size()),
      first(level.blocks.size()),
      last(level.blocks.size()) {
  for (std::size_t leg = 0; leg < level.legs.size(); ++leg) {
    inputs[level.legs[leg].to].push_back(leg);
    outputs[level.legs[leg].from].push_back(leg);
  }
  for (std::size_t block = 0; block < level.blocks.size(); ++block) {
    leaf.push_back(level.blocks[block].kind == Block::Kind::card && inputs[block].empty() &&
                   !outputs[block].empty());
  }
  const std::vector<std::size_t> order = forward_order(level, *this);
  for (std::size_t block : order) place_early(level, block, tall_frames, *this);
  for (auto block = order.rbegin(); block != order.rend(); ++block) sink(level, *block, *this);
  lower_leaves_past_frames(level, *this);
}

}  // namespace whygrad::graph
