#include "engine/edits/rewriting/outcome.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "engine/edits/names.hpp"
#include "engine/edits/precedence.hpp"
#include "engine/edits/rewriting/lines.hpp"

namespace whygrad::edits {
namespace {

bool is_misplaced_jump(const Source& source, const Stmt* statement) {
  if (as<syntax::Return>(statement) != nullptr) return source.function_of(statement) == nullptr;
  if (as<syntax::Break>(statement) == nullptr && as<syntax::Continue>(statement) == nullptr) return false;
  const Stmt* scope = source.scope_of(statement);
  for (const Stmt* outer = source.parent(statement); outer != scope;
       outer = source.parent(statement = outer)) {
    const bool is_loop = as<syntax::For>(outer) != nullptr || as<syntax::While>(outer) != nullptr;
    if (is_loop && &source.block_of(statement) == blocks(outer).front()) return false;
  }
  return true;
}

bool is_malformed(const Source& source, const Expr* expression) {
  const auto* update = as<syntax::AugmentedAssign>(source.statement_of(expression));
  if (is_target(source, expression) || (update != nullptr && update->target == expression)) {
    return as<syntax::Name>(expression) == nullptr && as<syntax::Attribute>(expression) == nullptr &&
           as<syntax::Subscript>(expression) == nullptr;
  }
  if (is_bare_generator(expression)) return !is_only_argument(source, expression);
  if (as<syntax::Starred>(expression) != nullptr && is_bracketed(expression)) return true;
  std::set<std::string_view> keywords;
  const auto* call = as<syntax::Call>(expression);
  return call != nullptr && std::ranges::any_of(call->keywords, [&](const syntax::KeywordArgument& keyword) {
           return !keyword.name.empty() && !keywords.insert(keyword.name).second;
         });
}

// What our parser lets pass, and Python's compiler does not.
std::ptrdiff_t count_faults(const Source& source) {
  std::ptrdiff_t faults = 0;
  for (const Stmt* statement : source.statements()) {
    if (is_misplaced_jump(source, statement)) ++faults;
    faults += std::ranges::count_if(expressions_in(statement),
                                    [&](const Expr* part) { return is_malformed(source, part); });
  }
  return faults;
}

}  // namespace

std::unique_ptr<Source> outcome_of(const Source& source, const std::vector<Edit>& edits) {
  const std::string code = apply_edits(source.path(), source.code().whole(), edits);
  std::unique_ptr<Source> outcome = Source::parse(source.path(), code, code, source.earlier());
  require(outcome != nullptr);
  const std::ptrdiff_t faults = count_faults(*outcome);
  require(faults == 0 || faults <= count_faults(source));
  return outcome;
}

std::vector<Span> lost_comments(const Source& source, const std::vector<Edit>& edits, const Source& outcome) {
  std::map<std::string_view, int> missing;
  for (const Span& comment : source.comments()) ++missing[source.code().at(comment)];
  for (const Span& comment : outcome.comments()) --missing[outcome.code().at(comment)];
  std::vector<Span> lost;
  for (const Span& comment : source.comments()) {
    int& count = missing[source.code().at(comment)];
    const auto touches_it = [&](const Edit& edit) {
      return source.text().begin(edit.span) <= source.text().end(comment) &&
             source.text().begin(comment) < source.text().end(edit.span);
    };
    if (count > 0 && std::ranges::any_of(edits, touches_it)) {
      lost.push_back(comment);
      --count;
    }
  }
  return lost;
}

}  // namespace whygrad::edits
