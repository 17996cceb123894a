#include "engine/analysis/cures/cure.hpp"

#include "engine/analysis/cures/spelt_like.hpp"
#include "engine/edits/revision.hpp"
#include "engine/edits/source.hpp"

namespace whygrad::analysis {
namespace {

Code code_at(const CureSite& site, const trace::Location& location, trace::NodeId node) {
  const edits::Source* source = location.known() ? site.sources(site.trace.text(location.file)) : nullptr;
  const syntax::Stmt* statement = source != nullptr ? source->statement_at(location.span) : nullptr;
  if (statement == nullptr) return {};
  if (location.span.column > 0) return {source, statement, source->expression_at(location.span)};
  const syntax::Expr* expression =
      node != trace::NodeId::none
          ? spelt_like(site.trace, site.trace.nodes[node], *source, location.span.line)
          : nullptr;
  return {source, expression != nullptr ? source->statement_of(expression) : statement, expression};
}

}  // namespace

Code CureSite::code(trace::NodeId node) const {
  return node != trace::NodeId::none ? code_at(*this, trace.location(trace.nodes[node].frame), node) : Code();
}

Code CureSite::code(const trace::Location& location) const {
  const bool is_blamed =
      finding.node != trace::NodeId::none && trace.location(trace.nodes[finding.node].frame) == location;
  return code_at(*this, location, is_blamed ? finding.node : trace::NodeId::none);
}

std::vector<Fix> propose_fixes(const Cure& cure, const CureSite& site) {
  if (!cure || !site.sources || site.finding.severity == Severity::note) return {};
  std::vector<Fix> fixes = cure(site);
  std::erase_if(fixes, [](const Fix& fix) { return fix.edits.empty(); });
  for (Fix& fix : fixes) fix.hunks = edits::Revision(site.sources, fix.edits).hunks();
  return fixes;
}

}  // namespace whygrad::analysis
