#include "engine/analysis/cures/cure.hpp"

#include <set>

#include "engine/edits/source.hpp"

namespace whygrad::analysis {

Code CureSite::code(const trace::Location& location) const {
  const edits::Source* source = location.known() ? sources(trace.text(location.file)) : nullptr;
  const syntax::Stmt* statement = source != nullptr ? source->statement_at(location.span) : nullptr;
  if (statement == nullptr) return {};
  return {source, statement, source->expression_at(location.span)};
}

std::vector<Fix> propose_fixes(const Cure& cure, const CureSite& site) {
  if (!cure || !site.sources || site.finding.severity == Severity::note) return {};
  std::vector<Fix> fixes = cure(site);
  std::erase_if(fixes, [](const Fix& fix) { return fix.edits.empty(); });
  for (Fix& fix : fixes) {
    std::set<std::string> files;
    for (const edits::Edit& edit : fix.edits) files.insert(edit.file);
    for (const std::string& file : files) {
      for (edits::Hunk& hunk : edits::hunks_of(file, site.sources(file)->text().whole(), fix.edits))
        fix.hunks.push_back(std::move(hunk));
    }
  }
  return fixes;
}

}  // namespace whygrad::analysis
