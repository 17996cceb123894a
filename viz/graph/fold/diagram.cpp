#include "viz/graph/fold/diagram.hpp"

#include <algorithm>

#include "viz/graph/fold/first_view.hpp"

namespace whygrad::graph {
namespace {

constexpr std::size_t max_uses_of_leaf_card = 3;
constexpr std::size_t reach_within_frame = 7;  // of a leaf's card, counted in cards
constexpr std::size_t reach_across_frames = 1;
constexpr std::size_t max_uses_without_echo = 5;
constexpr std::size_t uses_kept_before_echoes = 2;
constexpr std::size_t max_unused_leaves = 6;

struct Use {
  std::size_t card = 0;
  Bundle bundle;
};

class DiagramBuilder {
 public:
  DiagramBuilder(const Outline& outline, const View& view)
      : outline_(outline),
        graph_(outline.graph),
        view_(view),
        root_(outline.find(view.root)),
        open_at_first_(open_at_first(outline, root_.member)) {
    for (BoxId box = 0; box < graph_.boxes.size() && !view.sought.empty() && sought_ == no_box; ++box) {
      if (graph_.boxes[box].leaf && outline.path_of({box, box}) == view.sought) sought_ = box;
    }
  }

  Diagram build() {
    diagram_.frames.push_back({.member = root_.member, .key = root_.key});
    unfold(0);
    op_cards_ = diagram_.cards.size();
    for (std::size_t card = 0; card < op_cards_; ++card) gather_inputs(card);
    for (const auto& [first_use, uses] : uses_) {
      const BoxId producer = graph_.links[first_use].from;
      if (graph_.boxes[producer].leaf || producer < root_.member.first) {
        add_beside_uses(producer, uses);
      } else {
        connect(producer, uses);
      }
    }
    if (root_.key.empty()) add_unused_leaves();
    for (const auto& [ends, bundle] : wires_) diagram_.wires.push_back({ends.first, ends.second, bundle});
    assign_marks();
    return std::move(diagram_);
  }

 private:
  bool is_open(const KeyedGroup& group) const {
    if (const auto chosen = view_.open.find(group.key); chosen != view_.open.end()) return chosen->second;
    return open_at_first_.contains(group.member.group) || opens_with_parent(outline_.group(group.member));
  }

  // The outline's depth is bounded, and so is this recursion.
  void unfold(std::size_t index) {
    const Frame frame = diagram_.frames[index];
    const std::vector<KeyedGroup> subgroups = outline_.subgroups({frame.member, frame.key});
    auto next = subgroups.begin();
    for (const Member& member : outline_.group(frame.member).members) {
      if (!member.is_group()) {
        add_card({CardKind::box, member, index});
      } else if (const KeyedGroup& group = *next++; is_open(group)) {
        diagram_.frames.push_back({member, index, frame.depth + 1, group.key});
        unfold(diagram_.frames.size() - 1);
      } else {
        add_card({CardKind::group, member, index, group.key});
      }
    }
  }

  std::size_t add_card(Card card) {
    diagram_.cards.push_back(std::move(card));
    return diagram_.cards.size() - 1;
  }

  std::size_t card_of(BoxId box) const {
    const auto first = diagram_.cards.begin();
    return std::partition_point(first, first + op_cards_,
                                [&](const Card& card) { return card.member.last < box; }) -
           first;
  }

  void gather_inputs(std::size_t card) {
    const Member member = diagram_.cards[card].member;
    Inflow inputs = inflow(outline_, member, sought_);
    for (const Bundle& bundle : inputs.from_ops)
      uses_[graph_.boxes[bundle.link->from].first_use].push_back({card, bundle});
    for (const Bundle& bundle : inputs.shown_leaves)
      uses_[graph_.boxes[bundle.link->from].first_use].push_back({card, bundle});
    const auto is_source = [&](BoxId leaf) { return graph_.boxes[leaf].source != nullptr; };
    if (member.is_group() &&
        std::any_of(inputs.hidden_leaves.begin(), inputs.hidden_leaves.end(), is_source)) {
      for (const Bundle& bundle : inputs.shown_leaves) {
        if (graph_.variable_of(bundle.link->from) != trace::VariableId::none)
          diagram_.cards[card].shown_weights.push_back(bundle.link->from);
      }
    }
    if (member.is_group() || inputs.hidden_leaves.empty()) {
      diagram_.cards[card].hidden_leaves = std::move(inputs.hidden_leaves);
      return;
    }
    Bundle rest;
    std::sort(inputs.hidden_leaves.begin(), inputs.hidden_leaves.end());
    for (const Link& link : graph_.links_into(member.first, member.last)) {
      if (std::binary_search(inputs.hidden_leaves.begin(), inputs.hidden_leaves.end(), link.from))
        rest.add(link);
    }
    wires_[{add_more_card(std::move(inputs.hidden_leaves), diagram_.cards[card].frame), card}] = rest;
  }

  std::size_t add_more_card(std::vector<BoxId> leaves, std::size_t frame) {
    const Member first{leaves[0], leaves[0]};
    return add_card(
        {.kind = CardKind::more, .member = first, .frame = frame, .hidden_leaves = std::move(leaves)});
  }

  bool are_near(const Use& first, const Use& later) const {
    const bool together = diagram_.cards[first.card].frame == diagram_.cards[later.card].frame;
    return later.card - first.card <= (together ? reach_within_frame : reach_across_frames);
  }

  // Neighbouring uses share a card; a far one gets another, so that no edge is long.
  void add_beside_uses(BoxId producer, std::span<const Use> uses) {
    const CardKind kind = graph_.boxes[producer].leaf ? CardKind::box : CardKind::echo;
    for (std::size_t first = 0, end = 0; first < uses.size(); first = end) {
      const std::size_t card = add_card({kind, {producer, producer}, diagram_.cards[uses[first].card].frame});
      for (; end < uses.size() && end - first < max_uses_of_leaf_card && are_near(uses[first], uses[end]);
           ++end) {
        std::size_t& frame = diagram_.cards[card].frame;
        frame = diagram_.common_frame(frame, diagram_.cards[uses[end].card].frame);
        wires_[{card, uses[end].card}].add(uses[end].bundle);
      }
    }
  }

  void connect(BoxId producer, std::span<const Use> uses) {
    const std::size_t direct = uses.size() > max_uses_without_echo ? uses_kept_before_echoes : uses.size();
    for (const Use& use : uses.first(direct)) wires_[{card_of(producer), use.card}].add(use.bundle);
    add_beside_uses(producer, uses.subspan(direct));
  }

  void add_unused_leaves() {
    std::vector<BoxId> unused;
    for (BoxId box = 0; box < graph_.boxes.size(); ++box) {
      if (graph_.boxes[box].leaf && graph_.boxes[box].uses == 0) unused.push_back(box);
    }
    const auto rank = [&](BoxId box) {
      const bool stands_out = graph_.marks.contains(box) || graph_.boxes[box].target;
      return std::pair(box == sought_ && unused.size() > max_unused_leaves ? 0
                       : stands_out                                        ? 1
                                                                           : 2,
                       graph_.variable_of(box));
    };
    std::stable_sort(unused.begin(), unused.end(), [&](BoxId a, BoxId b) { return rank(a) < rank(b); });
    const std::size_t shown = unused.size() > max_unused_leaves ? max_unused_leaves - 1 : unused.size();
    for (std::size_t index = 0; index < shown; ++index)
      diagram_.unused.push_back(add_card({CardKind::box, {unused[index], unused[index]}}));
    if (shown < unused.size())
      diagram_.unused.push_back(add_more_card({unused.begin() + shown, unused.end()}, 0));
  }

  void offer_mark(Card& card, const Mark& mark) const {
    // A cut that no finding speaks of is no reason to look inside a closed group.
    if (card.kind != CardKind::box && !mark.is_grave()) return;
    const auto in_focus = [&](const Mark& candidate) {
      return candidate.primary && candidate.finding == view_.finding;
    };
    const auto same = [&](const Mark* known) {
      return known->finding == mark.finding && known->rule == mark.rule && known->primary == mark.primary;
    };
    if (std::any_of(card.marks.begin(), card.marks.end(), same)) return;
    const auto lesser = std::find_if(card.marks.begin(), card.marks.end(), [&](const Mark* known) {
      return in_focus(mark) || (!in_focus(*known) && outweighs(mark, *known));
    });
    card.marks.insert(lesser, &mark);
  }

  void assign_marks() {
    for (const auto& [box, mark] : graph_.marks) {
      if (!graph_.boxes[box].leaf) {
        if (box >= root_.member.first && box <= root_.member.last)
          offer_mark(diagram_.cards[card_of(box)], mark);
        continue;
      }
      const BoxId leaf = box;
      auto card = std::find_if(diagram_.cards.begin(), diagram_.cards.end(), [&](const Card& candidate) {
        return candidate.kind == CardKind::box && candidate.member.first == leaf;
      });
      if (card == diagram_.cards.end()) {
        card = std::find_if(diagram_.cards.begin(), diagram_.cards.end(), [&](const Card& candidate) {
          return std::count(candidate.hidden_leaves.begin(), candidate.hidden_leaves.end(), leaf) > 0;
        });
      }
      if (card != diagram_.cards.end()) offer_mark(*card, mark);
    }
  }

  const Outline& outline_;
  const BoxGraph& graph_;
  const View& view_;
  KeyedGroup root_;
  std::set<GroupId> open_at_first_;
  Diagram diagram_;
  std::size_t op_cards_ = 0;  // these come first, in the order run
  BoxId sought_ = no_box;
  std::map<std::uint32_t, std::vector<Use>> uses_;  // of each producer, by its first
  std::map<std::pair<std::size_t, std::size_t>, Bundle> wires_;
};

}  // namespace

std::size_t Diagram::common_frame(std::size_t first, std::size_t second) const {
  while (first != second) {
    std::size_t& deeper = frames[first].depth > frames[second].depth ? first : second;
    deeper = frames[deeper].parent;
  }
  return first;
}

Diagram make_diagram(const Outline& outline, const View& view) {
  return DiagramBuilder(outline, view).build();
}

}  // namespace whygrad::graph
