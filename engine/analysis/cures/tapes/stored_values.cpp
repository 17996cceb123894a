// `self.scaled = self.kernel * gain` in `build` becomes a local of the method that reads it.
#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "engine/analysis/cures/tapes/recomputing.hpp"

namespace whygrad::analysis::cures {
namespace {

const Stmt* method_around(const edits::Source& source, const Stmt* statement) {
  const Stmt* function = source.function_of(statement);
  const auto* defined = edits::defined_by<syntax::Function>(function);
  const bool is_method = defined != nullptr &&
                         edits::defined_by<syntax::Class>(source.parent(function)) != nullptr &&
                         !defined->parameters.empty() && defined->parameters.front().name == "self";
  return is_method ? function : nullptr;
}

bool mentions(const Stmt* statement, const std::string& name) {
  return any_expression({statement}, [&](const Expr* each) { return edits::dotted_name(each) == name; });
}

// Assignments of one method, on their way into another.
class Transplant {
 public:
  Transplant(const edits::Source& source, const Stmt* method, Statements moved, std::vector<const Expr*> ops)
      : source_(source), method_(method), moved_(std::move(moved)), ops_(std::move(ops)), rewrite_(source) {}

  // Empty if some other code needs them where they are.
  std::vector<edits::Edit> edits() {
    std::vector<const Expr*> reads;
    for (const Stmt* statement : moved_) {
      const Expr* target = assigned_by(statement);
      if (as<syntax::Assign>(statement) == nullptr || edits::dotted_name(target).empty()) return {};
      if (!collect_reads(target, reads)) return {};
    }
    if (reads.empty()) return {};
    const Stmt* reader = method_around(source_, source_.statement_of(reads.front()));
    const bool has_one_reader = std::ranges::all_of(reads, [&](const Expr* read) {
      return edits::dotted_name(edits::receiver(read)) == "self" &&
             source_.function_of(source_.statement_of(read)) == reader;
    });
    if (has_one_reader && reader != nullptr && reader != method_ &&
        source_.parent(reader) == source_.parent(method_)) {
      make_locals(reader, reads);
    } else if (!make_property(reads)) {
      return {};
    }
    return is_possible_ ? rewrite_.edits() : std::vector<edits::Edit>();
  }

 private:
  bool is_moved(const Expr* expression) const { return contains(moved_, source_.statement_of(expression)); }

  // False if it is a local that other statements read, or an attribute that others set.
  bool collect_reads(const Expr* target, std::vector<const Expr*>& reads) {
    if (as<syntax::Name>(target) != nullptr) {
      return std::ranges::all_of(edits::reads_of(source_, source_.statement_of(target)),
                                 [&](Place read) { return is_moved(read.expression); });
    }
    if (edits::dotted_name(edits::receiver(target)) != "self") return false;
    const auto is_same = [&](const Expr* each) {
      if (as<syntax::Attribute>(each) == nullptr || edits::last_name(each) != edits::last_name(target))
        return false;
      return edits::dotted_name(edits::receiver(each)) != "self" ||
             source_.encloses(source_.parent(method_), source_.statement_of(each));
    };
    for (const Expr* use : find_expressions(top_level(source_), is_same)) {
      if (is_moved(use)) continue;
      const auto* assign = as<syntax::Assign>(source_.statement_of(use));
      if (!edits::is_target(source_, use)) {
        reads.push_back(use);
      } else if (assign != nullptr && as<syntax::NoneLiteral>(assign->value) != nullptr) {
        rewrite_.remove(source_.statement_of(use));
      } else {
        return false;
      }
    }
    return true;
  }

  void make_locals(const Stmt* reader, const std::vector<const Expr*>& reads) {
    const Statements body = body_of(reader);
    const Stmt* anchor = *std::ranges::find_if(body, [&](const Stmt* statement) {
      return std::ranges::any_of(
          reads, [&](const Expr* read) { return source_.encloses(statement, source_.statement_of(read)); });
    });
    for (const Stmt* statement : moved_)
      rewrite_.insert_before(anchor, as_pattern(as_local(statement, reader)));
    for (const Expr* read : reads)
      rewrite_.replace(read, names_["self." + std::string(edits::last_name(read))]);
  }

  bool make_property(const std::vector<const Expr*>& reads) {
    const std::string_view name = edits::last_name(assigned_by(moved_.back()));
    if (!std::ranges::all_of(reads, [&](const Expr* read) { return edits::last_name(read) == name; }))
      return false;
    const std::string_view outer = source_.text().indentation(method_->extent.line);
    const std::string_view inner = source_.text().indentation(moved_.front()->extent.line);
    std::string lines = fmt::format("\n\n{0}@property\n{0}def {1}(self):", outer, name);
    for (const Stmt* statement : moved_) {
      const std::string code =
          statement == moved_.back() ? "return " + take_value(statement) : as_local(statement, method_);
      lines += fmt::format("\n{}{}", inner, code);
    }
    // Before the next line, since the method's last statement may be one that goes.
    const int next = method_->extent.end_line + 1;
    rewrite_.replace_text({next, 1, next, 1}, lines.substr(1) + "\n");
    return true;
  }

  std::string as_local(const Stmt* statement, const Stmt* home) {
    const std::string value = take_value(statement);
    const Expr* target = assigned_by(statement);
    std::string name(edits::last_name(target));
    name.erase(0, std::min(name.find_first_not_of('_'), name.size() - 1));
    const auto& parameters = edits::defined_by<syntax::Function>(home)->parameters;
    const bool is_taken = (home != method_ && mentions(home, name)) ||
                          std::ranges::count(parameters, name, &syntax::Parameter::name) > 0 ||
                          (as<syntax::Name>(target) == nullptr && mentions(statement, name) &&
                           value.find("self." + name) == std::string::npos);
    if (is_taken) name = edits::fresh_name(source_, name);
    names_[edits::dotted_name(target)] = name;
    return fmt::format("{} = {}", name, value);
  }

  // Removes the statement, but for the parts that only its own method can compute, which become attributes.
  std::string take_value(const Stmt* statement) {
    std::string kept;
    std::string code = spelt_elsewhere(as<syntax::Assign>(statement)->value, kept);
    if (kept.empty()) {
      rewrite_.remove(statement);
    } else {
      rewrite_.replace(statement, as_pattern(kept.substr(1)));
    }

    return code;
  }

  bool is_local_of_method(const Expr* expression) const {
    const std::string name = edits::dotted_name(expression);
    if (as<syntax::Name>(expression) == nullptr || name == "self" || names_.contains(name)) return false;
    return std::ranges::any_of(edits::bindings_of(source_, expression), [&](const edits::Binding& binding) {
      return binding.statement == method_ ||
             (binding.source == &source_ && binding.statement != source_.statement_of(expression) &&
              source_.function_of(binding.statement) == method_);
    });
  }

  std::string spelt_elsewhere(const Expr* expression, std::string& kept) {
    if (const auto renamed = names_.find(edits::dotted_name(expression)); renamed != names_.end())
      return renamed->second;
    const std::vector<const Expr*> parts = edits::expressions_in(expression);
    const auto trains = [&](const Expr* part) {
      const std::string name = edits::dotted_name(part);
      return name == "self" || names_.contains(name) || contains(ops_, part);
    };
    const auto* call = as<syntax::Call>(source_.parent(expression));
    const bool is_value =
        as<syntax::Slice>(expression) == nullptr && as<syntax::Starred>(expression) == nullptr &&
        (call == nullptr || call->callee != expression || as<syntax::Name>(expression) != nullptr);
    if (is_value && std::ranges::none_of(parts, trains) &&
        std::ranges::any_of(parts, [&](const Expr* part) { return is_local_of_method(part); }))
      return attribute_for(expression, kept);

    std::vector<const Expr*> operands = edits::operands(expression);
    std::ranges::sort(operands, {}, &Expr::extent);
    const edits::Text& text = source_.text();
    std::string code;
    std::size_t done = text.begin(expression->extent);
    for (const Expr* operand : operands) {
      const std::string own = spelt_elsewhere(operand, kept);
      if (own == source_.text(operand)) continue;
      const Span& place = own.find(' ') == std::string::npos && edits::operands(operand).size() > 1
                              ? operand->bracketed
                              : operand->extent;
      code += text.whole().substr(done, text.begin(place) - done) + own;
      done = text.end(place);
    }
    return code + text.whole().substr(done, text.end(expression->extent) - done);
  }

  std::string attribute_for(const Expr* expression, std::string& kept) {
    const std::string_view code = source_.text(expression);
    for (const Stmt* statement : body_of(method_)) {
      const auto* assign = as<syntax::Assign>(statement);
      std::string name = edits::dotted_name(assigned_by(statement));
      if (assign != nullptr && name.starts_with("self.") && source_.text(assign->value) == code) return name;
    }
    const auto* operation = as<syntax::Binary>(source_.parent(expression));
    const bool is_factor = operation != nullptr && operation->op == syntax::BinaryOp::multiply;
    std::string name = as<syntax::Name>(expression) != nullptr ? std::string(code)
                       : is_factor                             ? "scale"
                                                               : "constant";
    if (mentions(source_.parent(method_), "self." + name)) name = edits::fresh_name(source_, name);
    const auto [known, is_new] = attributes_.emplace(name, code);
    is_possible_ &= known->second == code;
    if (is_new) kept += fmt::format("\nself.{} = {}", name, code);
    return "self." + name;
  }

  const edits::Source& source_;
  const Stmt* method_;
  Statements moved_;
  std::vector<const Expr*> ops_;  // those that a gradient must pass
  Rewrite rewrite_;
  std::map<std::string, std::string> names_;            // what the moved statements bind, and its new name
  std::map<std::string, std::string_view> attributes_;  // the new ones, with their values
  bool is_possible_ = true;
};

// `if self.cache is None:` around the statements, or null.
const Stmt* cache_test(const edits::Source& source, const Stmt* statement) {
  const Stmt* around = source.parent(statement);
  const auto* test = as<syntax::If>(around);
  const bool tests_own_result =
      test != nullptr && test->otherwise.empty() &&
      overlap(edits::uses_of(source, test->condition).reads, uses_of(source, around).binds);
  return tests_own_result ? around : nullptr;
}

}  // namespace

std::vector<Fix> compute_where_read(const CureSite& site, const TraceIndex& index,
                                    const std::vector<NodeId>& nodes) {
  if (nodes.empty()) return {};
  const std::vector<FrameId> frames = frames_of(site.trace, nodes);
  for (const Code& code : code_stack(site, frames.front())) {
    const edits::Source& source = *code.source;
    const Stmt* method = method_around(source, code.statement);
    if (method == nullptr) continue;
    if (const Stmt* test = cache_test(source, code.statement)) {
      const Statements cached = body_of(test);
      std::string lines;
      for (const Stmt* statement : cached) lines += "\n" + pattern_of(source, statement);

      if (!immovable_among(site, source, cached, TapeId::none).empty()) return {};
      Fix fix = repeating(site, index, source, cached,
                          fmt::format("compute {} in every call", results_of(source, cached)));
      fix.edits = Rewrite(source).replace(test, lines.substr(1)).edits();
      return {fix};
    }
    const std::string_view name = edits::defined_by<syntax::Function>(method)->name;
    if (name != "__init__" && name != "build") continue;
    const Statements moved = running_among(site, source, body_of(method), frames);
    if (moved.empty() || !immovable_among(site, source, moved, TapeId::none).empty()) return {};
    std::vector<const Expr*> ops;
    ops.reserve(frames.size());
    for (const FrameId frame : frames) ops.push_back(code_beside(site, frame, code).expression);
    Fix fix = repeating(
        site, index, source, moved,
        fmt::format("compute {} where it is used, not in `{}`", results_of(source, {moved.back()}), name));
    fix.edits = Transplant(source, method, moved, ops).edits();
    return {fix};
  }
  return {};
}

}  // namespace whygrad::analysis::cures
