#include "viz/graph/layout/graphviz.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <numeric>
#include <set>

#include <fmt/core.h>
#include <gvc.h>

namespace whygrad::graph {
namespace {

constexpr double points_per_inch = 72;
constexpr double slot_gap = 20;
constexpr int solid_copies = 10;
constexpr std::size_t most_slots_for_dot = 3000;  // beyond that it takes seconds

// A port is a table cell two points wide, so ports lie on odd points.
long port_of(double x) { return std::lround(std::max(x, 1.0)) | 1; }

bool is_central(const Slot& slot, double x) { return std::abs(x - slot.width / 2) < 1; }

// An empty table is the only way to give `dot` ports at chosen places.
std::string slot_attributes(const Slot& slot, const std::set<long>& ports) {
  if (ports.empty())
    return fmt::format("shape=box,fixedsize=true,width={:.3f}", slot.width / points_per_inch);
  std::string cells;
  long reached = 0;
  const auto add_cell = [&](long end, const std::string& attribute) {
    if (end > reached)
      cells += fmt::format(R"(<td width="{}" height="10"{}></td>)", end - reached, attribute);
    reached = end;
  };
  for (long port : ports) {
    add_cell(port - 1, "");
    add_cell(port + 1, fmt::format(R"( port="p{}")", port));
  }
  add_cell(std::lround(slot.width), "");
  return R"(shape=plain,label=<<table border="0" cellspacing="0" cellpadding="0"><tr>)" + cells +
         "</tr></table>>";
}

// One slot of each connected part.
std::vector<std::size_t> part_leaders(std::size_t slot_count, const std::vector<Hop>& hops) {
  std::vector<std::size_t> leaders(slot_count);
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader_of = [&](std::size_t slot) {
    while (leaders[slot] != slot) slot = leaders[slot] = leaders[leaders[slot]];
    return slot;
  };
  for (const Hop& hop : hops) leaders[leader_of(hop.to)] = leader_of(hop.from);
  std::vector<std::size_t> found;
  for (std::size_t slot = 0; slot < slot_count; ++slot) {
    if (leaders[slot] == slot) found.push_back(slot);
  }
  return found;
}

std::string dot_text(const std::vector<Slot>& slots, const std::vector<Hop>& hops) {
  std::vector<std::set<long>> ports(slots.size());
  const auto end_name = [&](std::size_t slot, double x) {
    if (is_central(slots[slot], x)) return fmt::format("s{}", slot);
    ports[slot].insert(port_of(x));
    return fmt::format("s{}:p{}", slot, port_of(x));
  };
  std::string edges;
  for (const Hop& hop : hops) {
    // `dot` counts crossings, and parallel edges are the only way to make one count for more.
    for (int copy = 0; copy < (hop.solid ? solid_copies : 1); ++copy) {
      edges += fmt::format("{}->{}[weight={}];", end_name(hop.from, hop.from_x), end_name(hop.to, hop.to_x),
                           hop.weight);
    }
  }
  // Every edge is one row long, so `dot` finds the same rows, provided that separate parts are tied together.
  if (const std::vector<std::size_t> leaders = part_leaders(slots.size(), hops); leaders.size() > 1) {
    edges += "top[shape=point];";
    for (std::size_t slot : leaders)
      edges += fmt::format("top->s{}[minlen={},weight=0];", slot, slots[slot].row + 1);
  }
  std::string text = fmt::format(R"(digraph{{splines=none;nodesep={:.3f};node[label="",height=0.14];)",
                                 slot_gap / points_per_inch);
  for (std::size_t slot = 0; slot < slots.size(); ++slot) {
    text += fmt::format("s{}[{}];", slot, slot_attributes(slots[slot], ports[slot]));
  }
  return text + edges + "}";
}

// The middle of each slot; all zeros if `dot` fails.
std::vector<double> run_dot(const std::string& text, std::size_t slot_count) {
  // Graphviz keeps global state of its own, so the whole process shares one context and takes turns.
  static std::mutex turn;
  const std::lock_guard lock(turn);
  static GVC_t* const context = gvContext();

  std::vector<double> middles(slot_count);
  agseterr(AGMAX);
  const std::unique_ptr<Agraph_t, int (*)(Agraph_t*)> graph(agmemread(text.c_str()), agclose);
  if (graph == nullptr || gvLayout(context, graph.get(), "dot") != 0) return middles;
  Agnode_t* node = agfstnode(graph.get());
  for (double& middle : middles) {
    middle = ND_coord(node).x;
    node = agnxtnode(graph.get(), node);
  }
  gvFreeLayout(context, graph.get());
  return middles;
}

std::vector<double> left_sides(const std::vector<Slot>& slots, const std::vector<double>& middles) {
  std::vector<std::size_t> order(slots.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](std::size_t a, std::size_t b) { return middles[a] < middles[b]; });
  std::vector<double> lefts(slots.size());
  std::map<int, double> free_from;
  for (std::size_t slot : order) {
    const double wanted = middles[slot] - slots[slot].width / 2;
    double& free = free_from.try_emplace(slots[slot].row, wanted).first->second;
    lefts[slot] = std::max(wanted, free);
    free = lefts[slot] + slots[slot].width + slot_gap / 2;
  }
  const double least = *std::min_element(lefts.begin(), lefts.end());
  for (double& left : lefts) left -= least;
  return lefts;
}

}  // namespace

std::vector<double> RowPlacer::place(const std::vector<Slot>& slots, const std::vector<Hop>& hops) {
  if (slots.empty()) return {};
  if (slots.size() > most_slots_for_dot) return left_sides(slots, std::vector<double>(slots.size()));
  const std::lock_guard lock(mutex_);
  const auto [answer, is_new] = answers_.try_emplace(dot_text(slots, hops));
  if (is_new) answer->second = run_dot(answer->first, slots.size());
  return left_sides(slots, answer->second);
}

}  // namespace whygrad::graph
