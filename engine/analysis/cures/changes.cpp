#include "engine/analysis/cures/changes.hpp"

#include <algorithm>
#include <cctype>
#include <tuple>

#include <fmt/core.h>

#include "engine/edits/precedence.hpp"

namespace whygrad::analysis {
namespace {

// A pattern as Python with the same columns, in brackets since it may break its lines.
std::unique_ptr<edits::Source> parse_pattern(std::string pattern) {
  std::ranges::replace(pattern, '$', '_');
  return edits::Source::parse("(" + pattern + ")");
}

std::string bracketed_below(int least_precedence, const std::string& pattern) {
  const auto parsed = parse_pattern(pattern);
  if (parsed == nullptr) return pattern;
  const bool is_loose = edits::precedence(edits::operands(parsed->body().front()).front()) < least_precedence;
  return is_loose ? "(" + pattern + ")" : pattern;
}

}  // namespace

bool Place::operator<(const Place& other) const {
  return std::tie(source->path(), expression->extent, expression->number) <
         std::tie(other.source->path(), other.expression->extent, other.expression->number);
}

// Makes one pattern of all the replacements in an expression. Its operands are the parts that do not change.
class Changes::Composer {
 public:
  explicit Composer(const File& file) : file_(file) {}

  Operands leaves;
  bool failed = false;

  // The outermost of them, in order of place.
  Operands replaced_among(Operands pending) const {
    Operands found;
    while (!pending.empty()) {
      const Expr* next = pending.back();
      pending.pop_back();
      const Operands inner = edits::operands(next);
      if (file_.steps.contains(next)) {
        found.push_back(next);
      } else {
        pending.insert(pending.end(), inner.begin(), inner.end());
      }
    }
    std::ranges::sort(found, {}, &Expr::extent);
    return found;
  }

  std::string pattern(const Expr* expression) {
    const auto steps = file_.steps.find(expression);
    return after(expression, steps != file_.steps.end() ? steps->second.size() : 0);
  }

 private:
  std::string after(const Expr* expression, std::size_t step_count) {
    if (step_count == 0) return with_parts_replaced(expression);
    const Step& step = file_.steps.at(expression)[step_count - 1];
    const auto parsed = parse_pattern(step.pattern);
    if (parsed == nullptr || std::ranges::count(step.operands, nullptr) > 0) return fail();
    Operands holes = edits::expressions_in(parsed->body().front());
    const Expr* whole = holes.front();
    std::ranges::sort(holes, std::greater(), &Expr::extent);
    std::string result = step.pattern;
    for (const Expr* hole : holes) {
      if (as<syntax::Name>(hole) == nullptr) continue;
      const std::size_t at = parsed->text().begin(hole->extent) - 1;
      if (step.pattern[at] != '$' || std::isdigit(static_cast<unsigned char>(step.pattern[at + 1])) == 0)
        continue;
      const Expr* operand = step.operands.at(std::stoul(step.pattern.substr(at + 1)));
      const std::string inner = operand == expression ? after(operand, step_count - 1) : pattern(operand);
      result.replace(
          at, parsed->text(hole).size(),
          hole == whole ? inner : bracketed_below(edits::least_precedence_at(*parsed, hole), inner));
    }
    return result;
  }

  std::string with_parts_replaced(const Expr* expression) {
    const Operands parts = replaced_among(edits::operands(expression));
    if (parts.empty()) {
      leaves.push_back(expression);
      return fmt::format("${}", leaves.size() - 1);
    }
    const edits::Text& text = file_.source->text();
    if (file_.source->text(expression).find('$') != std::string_view::npos) return fail();
    std::string result;
    std::size_t copied = text.begin(expression->extent);
    for (const Expr* part : parts) {
      result.append(text.whole(), copied, text.begin(part->extent) - copied);
      result += bracketed_below(edits::least_precedence_at(*file_.source, part), pattern(part));
      copied = text.end(part->extent);
    }
    return result.append(text.whole(), copied, text.end(expression->extent) - copied);
  }

  std::string fail() {
    failed = true;
    return "None";
  }

  const File& file_;
};

Changes::File& Changes::file(const edits::Source& source) {
  return files_.try_emplace(source.path(), File{&source, edits::Rewrite(source), {}, {}}).first->second;
}

void Changes::replace(Place place, std::string pattern, Operands operands) {
  file(*place.source).steps[place.expression].push_back({std::move(pattern), std::move(operands)});
}

void Changes::rename(Place name, std::string pattern, Operands operands) {
  std::vector<Step>& steps = file(*name.source).steps[name.expression];
  steps.insert(steps.begin(), {std::move(pattern), std::move(operands)});
}

void Changes::remove(const edits::Source& source, const Stmt* statement) {
  file(source).removed.insert(statement);
}

const Expr* Changes::remainder(Place place) const {
  const auto found = files_.find(place.source->path());
  if (found == files_.end() || !found->second.steps.contains(place.expression)) return place.expression;
  const Step& last = found->second.steps.at(place.expression).back();
  const bool is_part = last.pattern == "$0" && last.operands.front() != place.expression;
  return is_part ? remainder(place.at(last.operands.front())) : nullptr;
}

std::vector<edits::Edit> Changes::edits() const {
  std::vector<edits::Edit> all;
  for (const auto& entry : files_) {
    const File& file = entry.second;
    edits::Rewrite rewrite = file.rewrite;
    const Stmt* gone = nullptr;
    for (const Stmt* statement : file.source->statements()) {
      if (gone != nullptr && file.source->encloses(gone, statement)) continue;
      if (file.removed.contains(statement)) {
        rewrite.remove(gone = statement);
        continue;
      }
      for (const Expr* outermost : Composer(file).replaced_among(edits::operands(statement))) {
        Composer composer(file);
        const std::string pattern = composer.pattern(outermost);
        if (composer.failed) return {};
        rewrite.replace(outermost, pattern, composer.leaves);
      }
    }
    const std::vector<edits::Edit> made = rewrite.edits();
    if (made.empty()) return {};
    all.insert(all.end(), made.begin(), made.end());
  }
  return all;
}

}  // namespace whygrad::analysis
