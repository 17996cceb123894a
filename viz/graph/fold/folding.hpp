#pragma once

#include <span>
#include <vector>

#include "viz/graph/fold/outline.hpp"

namespace whygrad::graph {

// Shortens a list of members by making groups that the program did not: of data preparation, of layers
// named alike, of repeats, and at last of mere neighbours. The first findings and the target stay outside
// repeats and stretches.
class Folder {
 public:
  explicit Folder(Outline& outline);

  std::vector<Member> fold(std::vector<Member> members, bool in_loop);

 private:
  using Members = std::span<const Member>;

  bool pinned(const Member& member) const;

  std::vector<Member> fold_data(Members members);
  std::vector<Member> fold_families(Members members, std::size_t known_prefix);
  std::vector<Member> fold_repeats(Members members, std::size_t shortest);
  void add_rounds(Members members, std::size_t period, std::vector<Member>& result);
  Member fold_rounds(Members rounds, std::uint32_t first_round);
  std::vector<Member> fold_stretches(Members members);
  std::vector<Member> split(Members members, std::size_t pieces);

  Outline& outline_;
  std::vector<BoxId> pins_;      // ascending
  bool sources_matter_ = false;  // some lie behind the target; if none does, the data is the story
  std::vector<int> widths_;      // how many results are still awaited after each box
};

}  // namespace whygrad::graph
