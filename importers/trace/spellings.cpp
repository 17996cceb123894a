#include "importers/trace/spellings.hpp"

namespace whygrad::trace_file {

Spellings spellings(trace::Dialect) {
  static constexpr std::string_view names[] = {"tensorflow", "pytorch"};
  return names;
}

Spellings spellings(trace::ScopeKind) {
  static constexpr std::string_view names[] = {"function", "layer", "loop", "iteration", "backward"};
  return names;
}

Spellings spellings(trace::Flow) {
  static constexpr std::string_view names[] = {"differentiable",     "shape_only",  "data",
                                               "leaves_framework",   "state_write", "stop_gradient",
                                               "non_differentiable", "unregistered"};
  return names;
}

Spellings spellings(trace::Role) {
  static constexpr std::string_view names[] = {"op",       "constant", "variable", "write",
                                               "in_place", "host",     "custom",   "gradient"};
  return names;
}

Spellings spellings(trace::Domain) {
  static constexpr std::string_view names[] = {"floating", "integer", "boolean", "text"};
  return names;
}

Spellings spellings(trace::Home) {
  static constexpr std::string_view names[] = {"framework", "host", "state"};
  return names;
}

Spellings spellings(trace::QueryKind) {
  static constexpr std::string_view names[] = {"named", "backward", "probe"};
  return names;
}

Spellings spellings(trace::QueryFault) {
  static constexpr std::string_view names[] = {"other", "no_gradient_rule", "tape_used_up",
                                               "modified_in_place", "not_connected"};
  return names;
}

Spellings spellings(trace::FailureFault) {
  static constexpr std::string_view names[] = {
      "other",          "query",          "missing_gradient",  "non_finite",    "invalid_values",
      "not_a_variable", "value_in_graph", "variable_in_graph", "escaped_graph", "engine_limit"};
  return names;
}

}  // namespace whygrad::trace_file
