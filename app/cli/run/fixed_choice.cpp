#include "app/cli/run/fixed_choice.hpp"

#include <algorithm>

#include "engine/edits/names.hpp"

namespace whygrad::cli {
namespace {

using edits::as;
using edits::is_one_of;
using syntax::Expr;
using syntax::Stmt;

class FixedValues {
 public:
  explicit FixedValues(const edits::Source& source) : source_(source) {}

  bool is_fixed(const Expr* expression) {
    return std::ranges::all_of(edits::expressions_in(expression), [&](const Expr* part) {
      const std::string_view name = edits::last_name(part);
      if (as<syntax::Call>(part) != nullptr && edits::receiver(part) != nullptr)
        return is_one_of(name, "get getenv startswith endswith lower");
      return as<syntax::Name>(part) == nullptr || is_one_of(name, "len int float bool sys os __name__") ||
             is_fixed_name(part);
    });
  }

 private:
  bool is_fixed_name(const Expr* name) {
    const edits::Binding binding = edits::sure_binding(source_, name).value_or(edits::Binding());
    const Expr* value = binding.value;
    if (value == nullptr || --names_left_ < 0 || is_written_elsewhere(binding.target)) return false;
    // A list or a dictionary changes without being bound again.
    const auto* display = as<syntax::Display>(value);
    if ((display != nullptr && display->kind != syntax::Collection::tuple) ||
        as<syntax::DictDisplay>(value) != nullptr || as<syntax::Function>(value) != nullptr ||
        as<syntax::Class>(value) != nullptr)
      return false;
    const auto parses = [](const Expr* part) { return edits::last_name(part) == "parse_args"; };
    return std::ranges::any_of(edits::expressions_in(value), parses) || is_fixed(value);
  }

  // In any scope, and also through an attribute or an item.
  bool is_written_elsewhere(const Expr* target) const {
    for (const Stmt* statement : source_.statements()) {
      const auto* update = as<syntax::AugmentedAssign>(statement);
      for (const Expr* written : edits::expressions_in(statement)) {
        if (edits::last_name(written) == "setattr") {
          written = edits::argument(written, 0);
        } else if (!edits::is_target(source_, written) && (update == nullptr || update->target != written)) {
          continue;
        }
        while (as<syntax::Attribute>(written) != nullptr || as<syntax::Subscript>(written) != nullptr)
          written = edits::operands(written).front();
        if (written != target && edits::dotted_name(written) == edits::dotted_name(target)) return true;
      }
    }
    return false;
  }

  const edits::Source& source_;
  int names_left_ = 32;  // also ends a circle of definitions
};

}  // namespace

bool may_choose_anew(const edits::Source& source, const Stmt* statement) {
  return std::ranges::any_of(edits::expressions_in(statement), [&](const Expr* expression) {
    const auto* choice = as<syntax::Conditional>(expression);
    return choice != nullptr && !FixedValues(source).is_fixed(choice->condition);
  });
}

bool may_be_skipped_anew(const edits::Source& source, const Stmt* statement) {
  const Stmt* outer = source.parent(statement);
  if (outer == nullptr) return false;
  if (const auto* branch = as<syntax::If>(outer)) return !FixedValues(source).is_fixed(branch->condition);
  const syntax::Block* block = &source.block_of(statement);
  const auto* attempt = as<syntax::Try>(outer);
  if (attempt != nullptr && block == &attempt->finally) return false;
  return as<syntax::Match>(outer) != nullptr || block != edits::blocks(outer).front();
}

}  // namespace whygrad::cli
