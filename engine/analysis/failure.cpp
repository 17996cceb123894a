#include "engine/analysis/failure.hpp"

#include <algorithm>

namespace whygrad::analysis {
namespace {

bool mentions(std::string_view text, std::initializer_list<std::string_view> phrases) {
  return std::any_of(phrases.begin(), phrases.end(),
                     [&](std::string_view phrase) { return text.find(phrase) != std::string_view::npos; });
}

// The message, and if the program's own check failed, what it tested: `assert g is not None`.
std::string account_of(const Trace& trace, const Failure& failure) {
  const Location place = trace.location(failure.frame);
  const std::string_view line = trace.source_line(place.file, place.span.line);
  const std::string_view statement = line.substr(std::min(line.find_first_not_of(" \t"), line.size()));
  if (failure.type == "AssertionError" || mentions(statement, {": raise "}))
    return failure.message + " " + std::string(statement);
  if (statement.starts_with("raise "))
    return failure.message + " " + std::string(trace.source_line(place.file, place.span.line - 1));
  return failure.message;
}

}  // namespace

bool explains_failure(const Study& study, const Failure& failure, const Finding& finding) {
  const Trace& trace = study.trace;
  const std::string account = account_of(trace, failure);
  if (finding.rule == "variable-replaced" && mentions(account, {"attribute 'assign"})) return true;
  if (finding.severity != Severity::error || trace.queries.empty()) return false;
  const Query& last = trace.queries[static_cast<QueryId>(trace.queries.size() - 1)];
  if (finding.query != QueryId::none) {
    const Query& query = trace.queries[finding.query];
    // Frameworks wrap an error that passes through compiled code, so its type may have changed.
    const bool raised_it =
        query.error && (query.error->type == failure.type || mentions(account, {query.error->type}));
    if (raised_it && last.error && query.frame == last.frame) return true;
  }
  if (finding.rule == "non-finite-gradient") {
    // Some ops refuse a NaN without naming it.
    const bool has_spread = study.poisoned_at != Moment::none;
    return mentions(account, {"NaN", "nan", "Inf", "inf", "finite"}) ||
           (has_spread &&
            mentions(account, {"between 0 and 1", "converge", "definite", "singular", "invertible"}));
  }
  return mentions(account, {"None", "No gradients", "does not require grad", "finished reduction"});
}

}  // namespace whygrad::analysis
