#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/analysis/rules/left_framework/host_code.hpp"

// A recorder sees a value leave and come back, but not what NumPy does between. That is read from the text.
namespace whygrad::analysis::cures {

// How an expression holds the value that left.
struct Held {
  HostKind kind = HostKind::array;
  int lists = 0;     // around it
  std::string slot;  // the index or the key, if it is one item of a tuple or a dict
};

// What the run showed.
struct Landmarks {
  std::set<Place> entries;                  // where a host value comes back on its way to the target
  std::set<const Stmt*> entry_statements;   // the same, for `loss += number`
  std::set<Place> calls_around_entries;     // which stand for them if their code is out of sight
  std::set<Place> other_entries;            // where one comes back for another purpose
  std::multimap<const Stmt*, Place> calls;  // of each `def` that was running when the value left
  bool are_complete = false;                // else whatever is no logging may be the way to the target
};

struct Detour {
  std::map<Place, Held> way;        // the expressions from the exits up to the entries
  std::set<Place> entries;          // which take one of those, and are not among them
  std::map<Place, Held> side_uses;  // logging and the like, which want the value as it was
  std::set<Place> helper_calls;     // which pass the value to a function of the user's
};

Detour follow_detour(const std::map<Place, Held>& exits, const Landmarks& landmarks);

}  // namespace whygrad::analysis::cures
