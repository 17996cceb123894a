#include "viz/graph/fold/folding.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <unordered_map>
#include <utility>

namespace whygrad::graph {
namespace {

constexpr std::size_t short_list = 12;      // reads well as it is
constexpr std::size_t long_list = 28;       // too tall for a screen
constexpr std::size_t shortest_repeat = 6;  // in members
constexpr std::size_t shortest_repeat_in_loop = 4;
constexpr std::size_t max_pinned_findings = 4;
constexpr std::size_t max_period = 400;
constexpr int periods_tried = 24;
constexpr int max_repeat_nesting = 3;

struct Repeat {
  std::size_t period = 1;
  std::size_t rounds = 1;

  std::size_t length() const { return period * rounds; }
};

// For each member, the next with the same signature, or the list's size.
std::vector<std::size_t> next_alike(std::span<const Member> members) {
  std::vector<std::size_t> next(members.size());
  std::unordered_map<std::uint64_t, std::size_t> latest;
  for (std::size_t index = members.size(); index-- > 0;) {
    next[index] =
        std::exchange(latest.try_emplace(members[index].signature, members.size()).first->second, index);
  }
  return next;
}

Repeat longest_repeat(std::span<const Member> members, const std::vector<std::size_t>& next,
                      std::size_t start) {
  Repeat best;
  std::size_t again = next[start];
  for (int tried = 0; tried < periods_tried && again < members.size() && again - start <= max_period;
       ++tried) {
    const std::size_t period = again - start;
    std::size_t end = again;
    while (end < members.size() && members[end].signature == members[end - period].signature) ++end;
    const Repeat found{period, (end - start) / period};
    if (found.rounds >= 3 && found.length() > best.length()) best = found;
    again = next[again];
  }
  return best;
}

std::string_view layer_name(const Outline& outline, const Member& member) {
  if (!outline.is_scope(member, trace::ScopeKind::layer)) return {};
  return outline.graph.trace.text(outline.scope_of(member)->name);
}

// `conv2_` of `conv2_block1_out`; past that much, `conv2_block1_`.
std::string_view family_prefix(std::string_view name, std::size_t known_prefix) {
  const std::size_t end = name.find_first_of("_/.", known_prefix);
  return end == std::string_view::npos ? std::string_view() : name.substr(0, end + 1);
}

// `dense_1` and `dense_2` are merely numbered; `conv1_pad` and `conv1_bn` are parts of one thing.
bool differ_beyond_numbers(const Outline& outline, std::span<const Member> layers) {
  std::set<std::string_view> stems;
  for (const Member& layer : layers) {
    const std::string_view name = layer_name(outline, layer);
    stems.insert(name.substr(0, name.find_last_not_of("0123456789_") + 1));
  }
  return stems.size() > 1;
}

}  // namespace

Folder::Folder(Outline& outline) : outline_(outline), widths_(outline.graph.boxes.size()) {
  const BoxGraph& graph = outline.graph;
  for (const auto& [finding, box] : graph.finding_boxes) {
    const bool grave = graph.examination.diagnosis.findings[finding].severity != analysis::Severity::note;
    if (grave && pins_.size() < max_pinned_findings) pins_.push_back(graph.seat_of(box));
  }
  BoxId target = no_box;
  for (BoxId id = 0; id < graph.boxes.size(); ++id) {
    const Box& box = graph.boxes[id];
    if (box.target) target = id;
    if (box.leaf || box.uses == 0) continue;
    ++widths_[id];
    --widths_[box.last_user];
  }
  pins_.push_back(target);
  sources_matter_ = target != no_box && !graph.boxes[target].plain_data;
  std::sort(pins_.begin(), pins_.end());
  std::partial_sum(widths_.begin(), widths_.end(), widths_.begin());
}

bool Folder::pinned(const Member& member) const {
  const auto pin = std::lower_bound(pins_.begin(), pins_.end(), member.first);
  return pin != pins_.end() && *pin <= member.last;
}

std::vector<Member> Folder::fold(std::vector<Member> members, bool in_loop) {
  if (sources_matter_) members = fold_data(members);
  if (members.size() > short_list) members = fold_families(members, 0);
  if (in_loop && members.size() >= shortest_repeat_in_loop)
    members = fold_repeats(members, shortest_repeat_in_loop);
  for (int nesting = 0; nesting < max_repeat_nesting && members.size() > short_list; ++nesting) {
    const std::size_t before = members.size();
    members = fold_repeats(members, shortest_repeat);
    if (members.size() == before) break;
  }
  return members.size() > long_list ? fold_stretches(members) : members;
}

std::vector<Member> Folder::fold_data(Members members) {
  const auto prepares = [&](const Member& member) { return member.plain_data && !pinned(member); };
  if (std::all_of(members.begin(), members.end(), prepares)) return {members.begin(), members.end()};
  std::vector<Member> result;
  for (auto first = members.begin(); first != members.end();) {
    const auto end = std::find_if_not(first, members.end(), prepares);
    if (end - first < 3) {
      result.push_back(*first++);
      continue;
    }
    result.push_back(outline_.add({.kind = GroupKind::data, .members = fold({first, end}, false)}));
    first = end;
  }
  return result;
}

std::vector<Member> Folder::fold_families(Members members, std::size_t known_prefix) {
  constexpr std::size_t longest_prefix = 64;
  std::vector<Member> result;
  for (std::size_t first = 0, end = 0; first < members.size(); first = end) {
    const std::string_view prefix = family_prefix(layer_name(outline_, members[first]), known_prefix);
    end = first + 1;
    while (!prefix.empty() && end < members.size() && layer_name(outline_, members[end]).starts_with(prefix))
      ++end;
    const Members run = members.subspan(first, end - first);
    if (run.size() < 2 || prefix.size() > longest_prefix || !differ_beyond_numbers(outline_, run)) {
      result.insert(result.end(), run.begin(), run.end());
      continue;
    }
    std::vector<Member> inner(run.begin(), run.end());
    if (run.size() > short_list) inner = fold_families(run, prefix.size());
    if (run.size() == members.size()) return inner;
    if (inner.size() > short_list) inner = fold_repeats(inner, shortest_repeat);
    if (inner.size() > long_list) inner = fold_stretches(inner);
    result.push_back(inner.size() == 1
                         ? inner[0]
                         : outline_.add({.kind = GroupKind::family,
                                         .name = std::string(prefix.substr(0, prefix.size() - 1)),
                                         .members = std::move(inner)}));
  }
  return result;
}

std::vector<Member> Folder::fold_repeats(Members members, std::size_t shortest) {
  const std::vector<std::size_t> next = next_alike(members);
  std::vector<Member> result;
  for (std::size_t start = 0; start < members.size();) {
    const Repeat repeat = longest_repeat(members, next, start);
    if (repeat.length() < shortest) {
      result.push_back(members[start++]);
      continue;
    }
    add_rounds(members.subspan(start, repeat.length()), repeat.period, result);
    start += repeat.length();
  }
  return result;
}

// The pinned rounds, or else the first, stay in sight as an example of the others.
void Folder::add_rounds(Members members, std::size_t period, std::vector<Member>& result) {
  std::vector<Member> rounds;
  const auto count = static_cast<std::uint32_t>(members.size() / period);
  for (std::uint32_t round = 0; round < count; ++round) {
    const Members body = members.subspan(round * period, period);
    rounds.push_back(period == 1 ? body[0]
                                 : outline_.add({.kind = GroupKind::pass,
                                                 .round = round,
                                                 .rounds = count,
                                                 .members = fold({body.begin(), body.end()}, false)}));
  }
  const bool any_pinned =
      std::any_of(rounds.begin(), rounds.end(), [&](const Member& round) { return pinned(round); });
  const auto in_sight = [&](std::uint32_t round) { return any_pinned ? pinned(rounds[round]) : round == 0; };
  for (std::uint32_t first = 0, end = 0; first < count; first = end) {
    end = first + 1;
    while (!in_sight(first) && end < count && !in_sight(end)) ++end;
    result.push_back(fold_rounds(Members(rounds).subspan(first, end - first), first));
  }
}

// Many rounds open into tens, hundreds or thousands.
Member Folder::fold_rounds(Members rounds, std::uint32_t first_round) {
  if (rounds.size() == 1) return rounds[0];
  std::size_t chunk = 1;
  while (rounds.size() > chunk * short_list) chunk *= 10;
  Group fold{
      .kind = GroupKind::fold, .round = first_round, .rounds = static_cast<std::uint32_t>(rounds.size())};
  for (std::size_t done = 0; done < rounds.size();) {
    const std::size_t size = std::min(chunk - (first_round + done) % chunk, rounds.size() - done);
    fold.members.push_back(fold_rounds(rounds.subspan(done, size), first_round + done));
    done += size;
  }
  return outline_.add(std::move(fold));
}

std::vector<Member> Folder::fold_stretches(Members members) {
  const auto in_sight = [&](std::size_t index) {
    return pinned(members[index]) || (index + 1 < members.size() && pinned(members[index + 1]));
  };
  std::vector<Member> result;
  for (std::size_t first = 0, end = 0; first < members.size(); first = end) {
    end = first + 1;
    while (!in_sight(first) && end < members.size() && !in_sight(end)) ++end;
    const Members run = members.subspan(first, end - first);
    const std::size_t fair_share = 1 + run.size() * 9 / members.size();
    const std::vector<Member> pieces = split(run, std::min(fair_share, 1 + run.size() / 8));
    result.insert(result.end(), pieces.begin(), pieces.end());
  }
  return result;
}

// Into about equal stretches, each ending where few edges cross.
std::vector<Member> Folder::split(Members members, std::size_t pieces) {
  if (members.size() < 4) return {members.begin(), members.end()};
  std::vector<Member> result;
  for (; pieces > 0; --pieces) {
    const std::size_t even = members.size() / pieces;
    std::size_t size = even;
    for (std::size_t shift = 1; pieces > 1 && shift <= even / 3; ++shift) {
      for (const std::size_t other : {even - shift, even + shift}) {
        if (widths_[members[other - 1].last] < widths_[members[size - 1].last]) size = other;
      }
    }
    const Members piece = members.first(size);
    std::vector<Member> inner(piece.begin(), piece.end());
    if (size > long_list) inner = split(piece, std::min<std::size_t>(10, 1 + size / short_list));
    result.push_back(outline_.add({.kind = GroupKind::stretch, .members = std::move(inner)}));
    members = members.subspan(size);
  }
  return result;
}

}  // namespace whygrad::graph
