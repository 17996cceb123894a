#include "engine/edits/change_set.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include "engine/edits/precedence.hpp"

namespace whygrad::edits {
namespace {

// A pattern as Python with the same columns, in brackets since it may break its lines.
std::unique_ptr<Source> parse_pattern(std::string pattern) {
  std::ranges::replace(pattern, '$', '_');
  return Source::parse("(" + pattern + ")");
}

std::string bracketed_below(int least_precedence, const std::string& pattern) {
  const auto parsed = parse_pattern(pattern);
  if (parsed == nullptr) return pattern;
  const bool is_loose = precedence(operands(parsed->body().front()).front()) < least_precedence;
  return is_loose ? "(" + pattern + ")" : pattern;
}

}  // namespace

// The pattern that so many steps make of an expression, with its operands added to `operands`. A Rewrite
// brings along the changes of those that lie in `whole`, so only those of others are written out.
std::string ChangeSet::folded(const File& file, const Expr* whole, const Expr* expression,
                              std::size_t step_count, Operands& operands) {
  if (step_count == 0) {
    operands.push_back(expression);
    return fmt::format("${}", operands.size() - 1);
  }
  const Step& step = file.steps.at(expression)[step_count - 1];
  const auto parsed = parse_pattern(step.pattern);
  if (parsed == nullptr) return folded(file, whole, nullptr, 0, operands);
  Operands holes = expressions_in(parsed->body().front());
  std::ranges::sort(holes, std::greater(), &Expr::extent);
  std::string result = step.pattern;
  for (const Expr* hole : holes) {
    if (as<syntax::Name>(hole) == nullptr) continue;
    const std::size_t at = parsed->text().begin(hole->extent) - 1;
    if (step.pattern[at] != '$' || std::isdigit(static_cast<unsigned char>(step.pattern[at + 1])) == 0)
      continue;
    const Expr* operand = step.operands.at(std::stoul(step.pattern.substr(at + 1)));
    const auto own = file.steps.find(operand);
    const bool is_written_out = own != file.steps.end() && !lies_within(operand, whole);
    const std::size_t count = operand == expression ? step_count - 1
                              : is_written_out      ? own->second.size()
                                                    : 0;
    const std::string inner = folded(file, whole, operand, count, operands);
    result.replace(at, parsed->text(hole).size(),
                   count == 0 ? inner : bracketed_below(least_precedence_at(*parsed, hole), inner));
  }
  return result;
}

// Not those in a part that goes.
void ChangeSet::replace_within(const File& file, const Expr* expression, Rewrite& rewrite) {
  Operands parts = operands(expression);
  if (const auto steps = file.steps.find(expression); steps != file.steps.end()) {
    Operands operands;
    const std::string pattern = folded(file, expression, expression, steps->second.size(), operands);
    rewrite.replace(expression, pattern, operands);
    if (std::ranges::count(operands, expression) == 0) {
      parts.clear();
      for (const Expr* operand : operands) {
        const auto holds_it = [&](const Expr* part) { return lies_within(operand, part); };
        if (!holds_it(expression) || std::ranges::any_of(parts, holds_it)) continue;
        std::erase_if(parts, [&](const Expr* part) { return lies_within(part, operand); });
        parts.push_back(operand);
      }
    }
  }
  for (const Expr* part : parts) replace_within(file, part, rewrite);
}

ChangeSet::File& ChangeSet::file(const Source& source) {
  return files_.try_emplace(source.path(), File{&source, Rewrite(source), {}, {}}).first->second;
}

void ChangeSet::replace(Place place, std::string pattern, Operands operands) {
  file(*place.source).steps[place.expression].push_back({std::move(pattern), std::move(operands)});
}

void ChangeSet::rename(Place name, std::string pattern, Operands operands) {
  std::vector<Step>& steps = file(*name.source).steps[name.expression];
  steps.insert(steps.begin(), {std::move(pattern), std::move(operands)});
}

void ChangeSet::remove(const Source& source, const Stmt* statement) {
  file(source).removed.insert(statement);
}

const Expr* ChangeSet::remainder(Place place) const {
  const auto found = files_.find(place.source->path());
  if (found == files_.end() || !found->second.steps.contains(place.expression)) return place.expression;
  const Step& last = found->second.steps.at(place.expression).back();
  const bool is_part = last.pattern == "$0" && last.operands.front() != place.expression;
  return is_part ? remainder(place.at(last.operands.front())) : nullptr;
}

std::vector<Edit> ChangeSet::edits() const {
  std::vector<Edit> all;
  for (const auto& entry : files_) {
    const File& file = entry.second;
    Rewrite rewrite = file.rewrite;
    const Stmt* gone = nullptr;
    for (const Stmt* statement : file.source->statements()) {
      if (gone != nullptr && file.source->encloses(gone, statement)) continue;
      if (file.removed.contains(statement)) {
        rewrite.remove(gone = statement);
        continue;
      }
      for (const Expr* expression : operands(statement)) replace_within(file, expression, rewrite);
    }
    const std::vector<Edit> made = rewrite.edits();
    if (made.empty()) return {};
    all.insert(all.end(), made.begin(), made.end());
  }
  return all;
}

}  // namespace whygrad::edits
