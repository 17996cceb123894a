#include "importers/dsl/interpreter/housekeeping.hpp"

#include <algorithm>
#include <span>
#include <string_view>

#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/library_object.hpp"
#include "importers/dsl/runtime/unknown.hpp"

namespace whygrad::dsl {
namespace {

constexpr std::string_view disk_questions[] = {"exists", "isdir", "isfile", "is_dir", "is_file"};
constexpr std::string_view disk_chores[] = {"makedirs", "mkdir", "remove", "rmdir", "rmtree", "unlink"};
constexpr std::string_view path_functions[] = {"join", "dirname", "Path"};

class Housekeeping {
 public:
  explicit Housekeeping(const std::function<Value(const syntax::Expr&)>& look_up) : look_up_(look_up) {}

  bool calls_one_of(const syntax::Expr* expr, std::span<const std::string_view> functions) const {
    const auto* call = syntax::as<syntax::Call>(expr);
    if (call == nullptr) return false;
    const auto* method = syntax::as<syntax::Attribute>(call->callee);
    const auto* function = syntax::as<syntax::Name>(call->callee);
    const std::string_view name = method != nullptr     ? std::string_view(method->name)
                                  : function != nullptr ? std::string_view(function->id)
                                                        : std::string_view();
    if (std::find(functions.begin(), functions.end(), name) == functions.end()) return false;
    const auto is_passive_keyword = [&](const syntax::KeywordArgument& keyword) {
      return is_passive(keyword.value);
    };
    return is_passive(call->callee) && are_passive(call->arguments) &&
           std::all_of(call->keywords.begin(), call->keywords.end(), is_passive_keyword) &&
           belongs_to_disk(look_up_(*call->callee));
  }

  bool only_tidies(const syntax::Block& block) const {
    return std::all_of(block.begin(), block.end(), [&](const syntax::Stmt* statement) {
      const auto* evaluated = std::get_if<syntax::Evaluate>(&statement->node);
      return evaluated != nullptr && calls_one_of(evaluated->value, disk_chores);
    });
  }

 private:
  // `list.remove` has the name of a chore too. A method of an unknown path is unknown itself.
  static bool belongs_to_disk(const Value& function) {
    if (const auto* unknown = function.as<Unknown>()) return unknown->is_available();
    const auto* named = function.as<LibraryObject>();
    const std::string_view path = named != nullptr ? std::string_view(named->entry.path) : std::string_view();
    return path.starts_with("modules.os.") || path.starts_with("modules.pathlib.") ||
           path.starts_with("modules.shutil.") || path.starts_with("tf.io.gfile.");
  }

  bool are_passive(const std::vector<syntax::Expr*>& parts) const {
    return std::all_of(parts.begin(), parts.end(),
                       [&](const syntax::Expr* part) { return is_passive(part); });
  }

  // Whether it only spells a path or a setting.
  bool is_passive(const syntax::Expr* expr) const {
    const DepthGuard depth;
    if (const auto* member = syntax::as<syntax::Attribute>(expr)) return is_passive(member->object);
    if (const auto* pair = syntax::as<syntax::Binary>(expr)) return are_passive({pair->left, pair->right});
    if (const auto* text = syntax::as<syntax::JoinedString>(expr)) return are_passive(text->parts);
    if (const auto* field = syntax::as<syntax::FormattedValue>(expr)) return is_passive(field->value);
    return syntax::as<syntax::Name>(expr) != nullptr || syntax::as<syntax::StringLiteral>(expr) != nullptr ||
           syntax::as<syntax::BoolLiteral>(expr) != nullptr || calls_one_of(expr, path_functions);
  }

  const std::function<Value(const syntax::Expr&)>& look_up_;
};

}  // namespace

bool is_housekeeping(const syntax::If& statement, const std::function<Value(const syntax::Expr&)>& look_up) {
  const auto* negation = syntax::as<syntax::Unary>(statement.condition);
  const Housekeeping reading(look_up);
  return reading.calls_one_of(negation != nullptr ? negation->operand : statement.condition,
                              disk_questions) &&
         reading.only_tidies(statement.body) && reading.only_tidies(statement.otherwise);
}

}  // namespace whygrad::dsl
