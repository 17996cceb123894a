#pragma once

#include <deque>
#include <map>
#include <set>

#include "engine/analysis/compare/comparison.hpp"
#include "engine/analysis/flow/walk.hpp"

// Which thing of OLD is which of NEW. Nothing here looks at a line's number or a file's name.
namespace whygrad::compare {

using namespace analysis;

// Pairs the items that have the same key, in their order, and leaves the others in `unpaired`. `key` takes a
// side and an item, and gives a string, which is empty for an item that is to be left alone.
template <typename Item, typename Key>
void pair_by(Both<std::vector<Item>>& unpaired, std::vector<Both<Item>>& pairs, Key key) {
  std::map<std::string, std::deque<std::size_t>> waiting;
  for (std::size_t at = 0; at < unpaired.before.size(); ++at)
    waiting[key(Side::old_run, unpaired.before[at])].push_back(at);
  waiting.erase("");
  std::vector<bool> taken(unpaired.before.size());
  Both<std::vector<Item>> left;
  for (Item& item : unpaired.after) {
    std::deque<std::size_t>& partners = waiting[key(Side::new_run, item)];
    if (partners.empty()) {
      left.after.push_back(std::move(item));
      continue;
    }
    taken[partners.front()] = true;
    pairs.push_back({std::move(unpaired.before[partners.front()]), std::move(item)});
    partners.pop_front();
  }
  for (std::size_t at = 0; at < taken.size(); ++at) {
    if (!taken[at]) left.before.push_back(std::move(unpaired.before[at]));
  }
  unpaired = std::move(left);
}

// For each run, the other's name for each thing that both have.
struct NamePairs : Both<std::map<std::string, std::string>> {
  // The same in both runs for a pair, and unlike any of the other run's for a thing that has no partner.
  std::string label(Side side, const std::string& name) const;
};

// The queries that one place in the program makes, in order.
using QueryLine = std::vector<QueryId>;

// One process of each run.
struct Pairing {
  Pairing(const Comparison& comparison, Both<std::size_t> chosen);

  Both<std::size_t> process;
  Both<const Examination*> examined;
  Both<std::vector<std::string>> variable_names;  // by id
  NamePairs variables;
  NamePairs sources;
  std::vector<Both<QueryLine>> lines;  // one of the two is empty for a line that only one run has

  const Trace& trace(Side side) const { return *examined[side]->trace; }
  const Diagnosis& diagnosis(Side side) const { return examined[side]->diagnosis; }
  std::int64_t common_steps() const;
  // Null if there is no such query.
  const Both<QueryLine>* line_of(Side side, QueryId query) const;
  // A line at a step, or as near to it as the run came.
  Place place_at(Side side, const QueryLine& line, std::int64_t step) const;
};

// By rank, and then in order. Tells the comparison of those that are left over.
std::vector<Pairing> pair_processes(Comparison& comparison);

// It crashed, was interrupted or stopped, or its trace breaks off.
bool ended_early(const Trace& trace);

}  // namespace whygrad::compare
