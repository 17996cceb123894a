#include "viz/report/source_status.hpp"

namespace whygrad::report {

Cell status_cell(const trace::Query& query, analysis::Status status, std::string_view objection) {
  if (status == analysis::Status::ok) {
    // A query that raised gave nothing, even to a source that it would have reached.
    if (query.error) return {"no answer", Style::faint};
    if (!objection.empty()) return {std::string(objection), Style::warning};
  }
  return {std::string(to_string(status)), style_of(status)};
}

}  // namespace whygrad::report
