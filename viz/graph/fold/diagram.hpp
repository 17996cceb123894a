#pragma once

#include <set>
#include <vector>

#include "viz/graph/fold/inflow.hpp"
#include "viz/graph/view.hpp"

namespace whygrad::graph {

enum class CardKind : std::uint8_t {
  box,
  group,
  echo,  // stands beside a far use of a much-used value, or for an input of the group shown alone
  more,  // the leaves that got no card of their own
};

// Whatever is drawn as a closed shape.
struct Card {
  CardKind kind = CardKind::box;
  Member member;
  std::size_t frame = 0;
  GroupKey key;
  std::vector<BoxId> hidden_leaves;
  // A group that hides any of its weights stands for all, also for these, which have cards beside it.
  std::vector<BoxId> shown_weights;
  std::vector<const Mark*> marks;  // it shows the first that holds at the step
};

// An open group. The first is the whole picture, and each comes before those inside it.
struct Frame {
  Member member;
  std::size_t parent = 0;
  int depth = 0;
  GroupKey key;
};

struct Wire {
  std::size_t from = 0;
  std::size_t to = 0;
  Bundle bundle;
};

// What one view shows, before it has sizes or places.
struct Diagram {
  std::vector<Frame> frames;
  std::vector<Card> cards;
  std::vector<Wire> wires;
  std::vector<std::size_t> unused;  // the cards of leaves that nothing reads

  std::size_t common_frame(std::size_t first, std::size_t second) const;
};

Diagram make_diagram(const Outline& outline, const View& view);

}  // namespace whygrad::graph
