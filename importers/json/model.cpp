#include "importers/json/model.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "importers/json/expressions.hpp"

namespace whygrad::json {
namespace {

using syntax::Block;
using syntax::Stmt;
using trace::InputError;

void check_header(const Value& document) {
  const std::string header =
      fmt::format(R"(a model begins `{{"format": "{}", "version": {}, ...`)", model_format, model_version);
  if (!document.is(Kind::object))
    throw InputError("this JSON is not a model: it is no object", document.span, header);
  const Value* format = document.find("format");
  if (format == nullptr && document.find("steps") == nullptr) {
    throw InputError("this JSON is not a model: it has no `format`", document.span, header);
  }
  if (format != nullptr) format->as_one_of({std::string(model_format)});
  const Value* version = document.find("version");
  if (version != nullptr && version->as_integer() > model_version) {
    throw InputError(fmt::format("this model has version {}, and this whygrad reads up to version {}",
                                 version->as_integer(), model_version),
                     version->span, "install a newer whygrad");
  }
  document.allow_keys(
      {"format", "version", "description", "seed", "variables", "constants", "steps", "comment", "$schema"},
      "a model");
  if (format == nullptr || version == nullptr || version->as_integer() < 1) {
    throw InputError("a model must state its `format` and its `version`", document.span, header);
  }
  if (const Value* description = document.find("description")) description->as_string();
}

std::vector<std::string> tensor_keys(bool variable) {
  std::vector<std::string> keys = {"value", "shape", "init", "scale", "dtype"};
  if (variable) keys.emplace_back("trainable");
  return keys;
}

class ModelLowering {
 public:
  syntax::Tree lower(const Value& document) && {
    const Value no_seed{.kind = Kind::integer, .span = document.at("format").span};
    const Value& seed = document.find("seed") != nullptr ? document.at("seed") : no_seed;
    tree_.body.push_back(evaluate(values_.call(seed.span, "tf.random.set_seed", {values_.count(seed)})));
    for (const Value& section : document.items) {
      if (section.key == "variables" || section.key == "constants") declare_all(section);
    }
    for (Stmt* statement : steps_of(document)) tree_.body.push_back(statement);
    return std::move(tree_);
  }

 private:
  // A step is of the first kind whose key it has.
  struct StepKind {
    std::string key;
    std::vector<std::string> other_keys;
    Stmt* (ModelLowering::*lower)(const Value& step, const Value& head);
  };

  static const std::vector<StepKind>& step_kinds() {
    static const std::vector<StepKind> kinds = {
        {"op", {"name", "inputs", "options"}, &ModelLowering::operation},
        {"gradient", {"sources", "name", "tape", "unconnected", "output_gradients"}, &ModelLowering::query},
        {"jacobian", {"sources", "name", "tape", "unconnected"}, &ModelLowering::query},
        {"variable", tensor_keys(true), &ModelLowering::declaration},
        {"constant", tensor_keys(false), &ModelLowering::declaration},
        {"scope", {"steps"}, &ModelLowering::scope},
        {"repeat", {"steps", "index"}, &ModelLowering::repeat},
        {"pause", {"steps"}, &ModelLowering::pause},
        {"watch", {"tape"}, &ModelLowering::watch},
        {"tape", {"steps", "watch", "persistent", "watch_accessed_variables"}, &ModelLowering::tape},
        {"no_gradient", {}, &ModelLowering::no_gradient},
        {"print", {}, &ModelLowering::print},
    };
    return kinds;
  }

  static const StepKind& kind_of(const Value& step) {
    for (const StepKind& kind : step_kinds()) {
      const bool watch_of_a_new_tape = kind.key == "watch" && step.find("steps") != nullptr;
      if (step.find(kind.key) != nullptr && !watch_of_a_new_tape) return kind;
    }
    std::vector<std::string> heads;
    std::vector<std::string> all_keys = {"comment"};
    for (const StepKind& kind : step_kinds()) {
      heads.push_back(kind.key);
      all_keys.insert(all_keys.end(), kind.other_keys.begin(), kind.other_keys.end());
    }
    for (const Value& member : step.as_object()) {
      if (std::find(all_keys.begin(), all_keys.end(), member.key) != all_keys.end()) continue;
      throw InputError(fmt::format("unknown key `{}` in a step", member.key), member.key_span,
                       suggest(member.key, heads));
    }
    throw InputError("this step has no key that says what it does", step.span, suggest("", heads));
  }

  Block steps_of(const Value& parent) {
    Block block;
    for (const Value& step : parent.at("steps").as_array()) {
      const StepKind& kind = kind_of(step);
      std::vector<std::string> keys = kind.other_keys;
      keys.insert(keys.end(), {kind.key, "comment"});
      // A misspelt `gradient` leaves its `tape` to name the kind, so suggest among the kinds too.
      for (const StepKind& other : step_kinds()) {
        if (step.find(other.key) == nullptr && kind.key == "tape") keys.push_back(other.key);
      }
      step.allow_keys(keys, fmt::format("this `{}` step", kind.key));
      block.push_back((this->*kind.lower)(step, step.at(kind.key)));
    }
    return block;
  }

  void declare_all(const Value& section) {
    const bool variable = section.key == "variables";
    std::vector<std::string> keys = tensor_keys(variable);
    keys.emplace_back("comment");
    for (const Value& entry : section.as_object()) {
      if (!declared_.insert(entry.key).second) {
        throw InputError(fmt::format("`{}` is both a variable and a constant", entry.key), entry.key_span);
      }
      if (entry.is(Kind::object)) entry.allow_keys(keys, variable ? "a variable" : "a constant");
      Expr* value = entry.is(Kind::object) ? values_.tensor(entry, variable, entry.key_span)
                                           : values_.literal_tensor(entry, variable, entry.key_span);
      tree_.body.push_back(assign(values_.define(entry.key, entry.key_span), value));
    }
  }

  Stmt* evaluate(Expr* value) { return tree_.stmt(value->span, syntax::Evaluate{value}); }
  Stmt* assign(Expr* target, Expr* value) {
    return tree_.stmt(target->span, syntax::Assign{{target}, value});
  }

  Stmt* named(const Value& step, Expr* value) {
    const Value* name = step.find("name");
    return name == nullptr ? evaluate(value) : assign(values_.define(*name), value);
  }

  Expr* tape_method(const Value* tape, const std::string& usual_tape, const std::string& method,
                    const Value& head) {
    if (tape == nullptr && usual_tape.empty()) {
      throw InputError(fmt::format("there is no tape for this `{}`", head.key), head.key_span,
                       R"(put the steps to record inside `{"tape": "tape", "steps": [...]}`)");
    }
    Expr* object = tape != nullptr ? values_.reference(tape->as_string(), tape->span)
                                   : values_.reference(usual_tape, head.span);
    return values_.attribute(object, method, whole(head));
  }

  static trace::Span whole(const Value& member) {
    return {member.key_span.line, member.key_span.column, member.span.end_line, member.span.end_column};
  }

  std::string innermost_tape() const { return open_tapes_.empty() ? "" : open_tapes_.back(); }

  Stmt* operation(const Value& step, const Value& /*head*/) { return named(step, values_.operation(step)); }

  Stmt* query(const Value& step, const Value& head) {
    Expr* method = tape_method(
        step.find("tape"), last_closed_tape_.empty() ? innermost_tape() : last_closed_tape_, head.key, head);
    const Arguments arguments = {values_.input(head), values_.input(step.at("sources"))};
    Keywords keywords;
    if (const Value* seeds = step.find("output_gradients"))
      keywords.push_back({"output_gradients", values_.input(*seeds)});
    if (const Value* mode = step.find("unconnected")) {
      keywords.push_back(
          {"unconnected_gradients", values_.text(mode->as_one_of({"none", "zero"}), mode->span)});
    }
    return named(step, values_.call(method, arguments, keywords));
  }

  Stmt* declaration(const Value& step, const Value& head) {
    Expr* value = values_.tensor(step, head.key == "variable", head.span);
    return assign(values_.define(head.as_string(), head.span), value);
  }

  Stmt* scope(const Value& step, const Value& head) {
    Expr* manager = values_.call(whole(head), "tf.name_scope", {values_.text(head.as_string(), head.span)});
    return tree_.stmt(whole(head), syntax::With{manager, nullptr, steps_of(step)});
  }

  Stmt* repeat(const Value& step, const Value& head) {
    const Value* index = step.find("index");
    // No model can define the empty name.
    Expr* target = index != nullptr ? values_.define(index->as_string(), index->span)
                                    : tree_.expr(head.span, syntax::Name{});
    Expr* range = values_.call(whole(head), "range", {values_.count(head)});
    return tree_.stmt(whole(head), syntax::For{target, range, steps_of(step)});
  }

  Stmt* pause(const Value& step, const Value& head) {
    Expr* manager = values_.call(tape_method(&head, "", "stop_recording", head));
    return tree_.stmt(whole(head), syntax::With{manager, nullptr, steps_of(step)});
  }

  Stmt* watch(const Value& step, const Value& head) {
    return evaluate(
        values_.call(tape_method(step.find("tape"), innermost_tape(), "watch", head), {values_.input(head)}));
  }

  Stmt* tape(const Value& step, const Value& head) {
    Keywords keywords;
    for (const char* flag : {"persistent", "watch_accessed_variables"}) {
      if (const Value* given = step.find(flag)) keywords.push_back({flag, values_.boolean(*given)});
    }
    syntax::With with{values_.call(whole(head), "tf.GradientTape", {}, keywords),
                      values_.define(head.as_string(), head.span)};
    open_tapes_.push_back(head.string);
    if (const Value* watched = step.find("watch")) with.body.push_back(watch(step, *watched));
    for (Stmt* statement : steps_of(step)) with.body.push_back(statement);
    open_tapes_.pop_back();
    last_closed_tape_ = head.string;
    return tree_.stmt(whole(head), std::move(with));
  }

  Stmt* no_gradient(const Value& /*step*/, const Value& head) {
    return evaluate(values_.call(whole(head), "tf.no_gradient", {values_.text(head.as_string(), head.span)}));
  }

  Stmt* print(const Value& /*step*/, const Value& head) {
    Arguments arguments;
    for (const Value& item : head.as_array()) arguments.push_back(values_.input(item));
    return evaluate(values_.call(whole(head), "print", arguments));
  }

  syntax::Tree tree_;
  Expressions values_{tree_};
  std::set<std::string> declared_;
  std::vector<std::string> open_tapes_;
  std::string last_closed_tape_;
};

}  // namespace

dsl::Program lower_model(const Value& document, std::string_view text, const std::string& name) {
  check_header(document);
  return dsl::make_program(ModelLowering().lower(document), text, name);
}

}  // namespace whygrad::json
