#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/trace/queries.hpp"

// What only a producer can find out, and the requests that make the engine do so.
namespace whygrad::trace {

// A custom gradient beside finite differences, for one input, with the real incoming gradient.
struct GradientCheck {
  NodeId node = NodeId::none;
  ValueId input = ValueId::none;
  std::string skipped;  // why there was no check; then the rest is unset
  double claimed = 0;   // the two numbers that disagree most
  double numeric = 0;
  double error = 0;  // their difference beyond the noise of the method, as a share of the gradients' size
  std::optional<double> multiple_of_incoming;  // set if the claimed gradient is the incoming one, scaled
  bool flat_or_identity = false;  // the forward function is piecewise constant, the identity or a clamp
  std::optional<bool> ignores_incoming;  // it claims a gradient for an incoming one of zero; set if tried
};

// What a source of a query would have got, had its cuts passed the gradient on.
struct LostGradient {
  QueryId query = QueryId::none;
  Source source;
};

// A function or layer on its own: a probe from its results to its inputs and variables.
struct ComponentProbe {
  ScopeId scope = ScopeId::none;
  Query query;
};

struct Contents {
  std::vector<double> elements;  // the first max_kept_elements
  double low = 0;                // equal bins between the finite extremes
  double high = 0;
  std::vector<std::int64_t> histogram;
};

struct Inspection {
  ValueId value = ValueId::none;
  QueryId query = QueryId::none;
  std::optional<Contents> data;
  std::optional<Contents> gradient;  // in that query
};

struct Evidence {
  std::vector<GradientCheck> gradient_checks;
  std::vector<LostGradient> lost_gradients;
  std::vector<ComponentProbe> components;
  std::vector<Inspection> inspections;
};

// A backward pass that the program did not ask for, as if one tape had watched and recorded everything.
struct Probe {
  std::vector<ValueId> targets;
  std::vector<ValueId> seeds;  // if empty: ones, or seeded noise under `random_seeds`
  bool random_seeds = false;   // ones would cancel in a softmax or a normalisation
  std::vector<ValueId> sources;
  std::vector<NodeId> bridged;  // cuts that pass the gradient on; `data` edges behind them do so too
};

// Runs are deterministic, so a second run gives every node and value the id it had in the first.
struct Request {
  std::vector<Probe> probes;
  std::vector<Inspection> inspections;  // with only the ids set
};

struct Answers {
  std::vector<Query> probes;  // one for each of the request's, in order
  std::vector<Inspection> inspections;
};

}  // namespace whygrad::trace
