#include "engine/analysis/cures/cuts/tidying.hpp"

#include <algorithm>
#include <cctype>

#include "engine/analysis/cures/spellings.hpp"

namespace whygrad::analysis::cures {
namespace {

// `x`, of `x_np` and `detached_x`. Empty if the name says nothing of a cut.
std::string without_stale_affix(const std::string& name) {
  constexpr std::string_view affixes = "np numpy arr array cpu item float detached detach stopped sg";
  const std::size_t first = name.find('_');
  const std::size_t last = name.rfind('_');
  if (first == std::string::npos) return {};
  if (is_one_of(name.substr(last + 1), affixes)) return name.substr(0, last);
  const bool has_prefix = is_one_of(name.substr(0, first), affixes) &&
                          std::isalpha(static_cast<unsigned char>(name[first + 1])) != 0;
  return has_prefix ? name.substr(first + 1) : std::string();
}

bool is_cell(const trace::Trace& trace, const edits::Source& source) {
  return std::ranges::any_of(trace.files, [&](const trace::SourceFile& file) {
    return file.cell != nullptr && trace.text(file.path) == source.path();
  });
}

// Nothing else binds the name for any of its reads, and all of them are in sight.
bool owns_its_name(const trace::Trace& trace, Place value) {
  const edits::Source& source = *value.source;
  const Stmt* scope = source.scope_of(value.statement());
  if (as<syntax::Name>(assigned_name(value)) == nullptr || (scope == nullptr && is_cell(trace, source)))
    return false;
  const std::vector<Place> reads = reads_of_result(value);
  return !reads.empty() && std::ranges::all_of(reads, [&](Place read) {
    return read.source == &source && source.scope_of(read.statement()) == scope &&
           !edits::is_target(source, read.expression) && edits::sure_binding(source, read.expression);
  });
}

class Tidier {
 public:
  Tidier(ChangeSet& changes, const trace::Trace& trace) : changes_(changes), trace_(trace) {}

  // Whether the assignment has gone.
  bool remove_alias(Place value) {
    const Place first = value.at(changes_.remainder(value));
    const std::string name = edits::dotted_name(first.expression);
    if (name.empty() || first == value) return false;
    if (name != edits::dotted_name(assigned_name(value)) && !take_over_name(value, first) &&
        !inline_name(value, first))
      return false;
    remove_with_its_guard(changes_, *value.source, value.statement());
    return true;
  }

  void refresh_name(Place value) {
    const std::string name = without_stale_affix(edits::dotted_name(assigned_name(value)));
    if (name.empty() || renamed_.contains(value) || !owns_its_name(trace_, value)) return;
    const std::string& chosen =
        taken_.try_emplace(name, edits::dotted_name(assigned_name(value))).first->second;
    if (edits::fresh_name(*value.source, name) == name && chosen == edits::dotted_name(assigned_name(value)))
      rename(value, name);
  }

 private:
  void rename(Place value, const std::string& name) {
    renamed_.insert(value);
    changes_.rename(value.at(assigned_name(value)), name);
    for (const Place read : reads_of_result(value)) changes_.rename(read, name);
  }

  // `y_np = f(x)` and then `y = y_np` are `y = f(x)`.
  bool take_over_name(Place value, Place first) {
    const edits::Source& source = *value.source;
    const auto binding = edits::sure_binding(source, first.expression);
    if (!binding || binding->source != &source || binding->value == nullptr ||
        without_stale_affix(edits::dotted_name(first.expression)).empty())
      return false;
    const Place earlier = value.at(binding->value);
    const std::string name = edits::dotted_name(assigned_name(value));
    if (!owns_its_name(trace_, earlier) ||
        &source.block_of(binding->statement) != &source.block_of(value.statement()))
      return false;
    const edits::Uses between = edits::uses_between(source, binding->statement, value.statement());
    const bool is_read_later =
        reads_of_result(earlier).back().expression->extent > value.expression->extent &&
        reads_of_result(earlier).back().statement() != value.statement();
    if (is_read_later || edits::touches(between.reads, name) || edits::touches(between.binds, name))
      return false;
    rename(earlier, name);
    return true;
  }

  bool inline_name(Place value, Place first) {
    const edits::Source& source = *value.source;
    // Readers look for that name.
    const bool is_the_loss = edits::dotted_name(assigned_name(value)) == "loss";
    if (is_the_loss || as<syntax::Name>(first.expression) == nullptr || !owns_its_name(trace_, value))
      return false;
    const std::string name = edits::dotted_name(first.expression);
    const std::vector<Place> reads = reads_of_result(value);
    const auto meant = edits::bindings_before(source, value.statement(), name);
    const bool stays_the_same = std::ranges::all_of(reads, [&](Place read) {
      return read.expression->extent > value.expression->extent &&
             edits::bindings_before(source, read.statement(), name) == meant;
    });
    if (!stays_the_same) return false;
    for (const Place read : reads) changes_.rename(read, "$0", {first.expression});
    return true;
  }

  ChangeSet& changes_;
  const trace::Trace& trace_;
  std::set<Place> renamed_;
  std::map<std::string, std::string> taken_;  // each new name, with the old one
};

}  // namespace

void remove_with_its_guard(ChangeSet& changes, const edits::Source& source, const Stmt* statement) {
  const Stmt* outer = source.parent(statement);
  const auto* guard = as<syntax::If>(outer);
  const bool is_all = guard != nullptr && guard->otherwise.empty() && guard->body.size() == 1 &&
                      source.text().at(outer->span).starts_with("if");
  changes.remove(source, is_all ? outer : statement);
}

void remove_requests_for_a_gradient(ChangeSet& changes, Place value) {
  for (const Place read : reads_of_result(value)) {
    const Place use = consumer(read);
    if (!use) continue;
    const bool is_statement = as<syntax::Evaluate>(use.statement()) != nullptr && !use.parent();
    const bool is_call = method_receiver(use, "requires_grad_") != nullptr ||
                         (stopped_operand(use) != nullptr && edits::last_name(use.expression) == "Variable");
    const bool is_store =
        edits::last_name(use.expression) == "requires_grad" && edits::is_target(*use.source, use.expression);
    if (is_store || (is_call && is_statement) ||
        (is_call && edits::dotted_name(assigned_name(use)) == edits::dotted_name(read.expression))) {
      changes.remove(*use.source, use.statement());
    } else if (is_call) {
      changes.replace_by(use, read.expression);
    }
  }
}

void tidy(ChangeSet& changes, const trace::Trace& trace, std::vector<Place> values) {
  std::erase_if(values, [](Place value) { return assigned_name(value) == nullptr; });
  std::sort(values.begin(), values.end());
  Tidier tidier(changes, trace);
  std::erase_if(values, [&](Place value) { return tidier.remove_alias(value); });
  for (const Place value : values) tidier.refresh_name(value);
}

}  // namespace whygrad::analysis::cures
