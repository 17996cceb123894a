#include "importers/dsl/runtime/library.hpp"

#include <algorithm>
#include <stdexcept>

#include "engine/autodiff/op.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/nest.hpp"
#include "importers/dsl/runtime/stage.hpp"
#include "importers/dsl/runtime/symbolic.hpp"
#include "importers/dsl/runtime/unknown.hpp"

namespace whygrad::dsl {
namespace {

Convention convention_of(std::string_view path) {
  if (path.starts_with("np.")) return Convention::numpy;
  return path.starts_with("tf.") || path.starts_with("keras.") ? Convention::tensorflow : Convention::python;
}

// Only an op that this call ran may gain inputs, and only ones that are older than its result.
void link_operands(const Value& result, Tensors operands, trace::ValueId first_new) {
  if (!result.is(Kind::tensor) && !result.is(Kind::array)) return;
  const Tensor made = result.tensor();
  if (made.id() == trace::ValueId::none || made.id() < first_new) return;
  std::erase_if(operands, [&](const Tensor& operand) { return operand.id() >= made.id(); });
  autodiff::add_operands(made, operands);
}

Symbolic* symbolic_within(const Values& arguments) {
  for (const Value& leaf : nest::flatten(Value(arguments))) {
    if (Symbolic* symbolic = symbolic_among(leaf)) return symbolic;
  }
  return nullptr;
}

}  // namespace

Value Native::call(std::string_view spelling, Convention convention, Arguments arguments) const {
  if (Value unknown = passes_unknown ? unknown_among(arguments) : Value::unset(); unknown.is_set())
    return unknown;
  if (convention == Convention::tensorflow && !arguments.keywords.empty() &&
      !signature.takes_keyword("name")) {
    std::erase_if(arguments.keywords, [](const Keyword& keyword) { return keyword.name == "name"; });
  }
  Values matched = signature.match(spelling, std::move(arguments));
  const auto later = [this, spelling, convention](const Values& known) {
    return run(spelling, convention, known);
  };
  if (Symbolic* symbolic = defers ? symbolic_within(matched) : nullptr)
    return symbolic->defer(matched, later);
  if (GraphBuilder* graph = graph_builder())
    return graph->call_native({*this, spelling, convention, later}, std::move(matched));
  return run(spelling, convention, std::move(matched));
}

Value Native::run(std::string_view spelling, Convention convention, Values matched) const {
  Args args(spelling, signature, convention, std::move(matched));
  if (convention == Convention::python) return body(args);

  const OpGuard op(spelling);
  std::optional<autodiff::HomeGuard> host;
  if (convention == Convention::numpy) host.emplace(trace::Home::host);
  const trace::ValueId first_new = Execution::current().trace.values.next_id();
  args.convert_typed_parameters();
  Value result =
      convention == Convention::numpy ? raising("ValueError", [&] { return body(args); }) : body(args);
  if (!args.operands_.empty()) link_operands(result, std::move(args.operands_), first_new);
  return result;
}

Library::Entry& Library::entry(std::string_view path) {
  if (path.empty()) return root_;
  if (const auto found = by_path_.find(path); found != by_path_.end()) return *found->second;
  return *by_path_.emplace(path, &leaf(path)).first->second;
}

Library::Entry& Library::leaf(std::string_view path) {
  const std::size_t dot = path.rfind('.');
  Entry& parent = entry(dot == std::string_view::npos ? "" : path.substr(0, dot));
  const std::string_view name = path.substr(dot + 1);
  Entry*& member = parent.members[std::string(name)];
  if (member == nullptr) {
    member = &entries_.emplace_back();
    member->path = path;
    member->method_spelling.append(".").append(name);
    member->convention = convention_of(path);
  }
  return *member;
}

void Library::attach(const std::vector<std::string>& paths, Native native, bool computed) {
  natives_.push_back(std::move(native));
  for (const std::string& path : paths) {
    Entry& target = leaf(path);
    if (target.native != nullptr) bound_twice_.emplace_back(path);
    target.native = &natives_.back();
    target.computed = computed;
  }
}

void Library::alias(std::string_view path, std::string_view original) {
  Entry& target = entry(original);
  const std::size_t dot = path.rfind('.');
  Entry& parent = entry(dot == std::string_view::npos ? "" : path.substr(0, dot));
  parent.members[std::string(path.substr(dot + 1))] = &target;
  by_path_[std::string(path)] = &target;
}

const Library::Entry* Library::find(std::string_view path) const {
  if (const auto found = by_path_.find(path); found != by_path_.end()) return found->second;
  const std::size_t dot = path.rfind('.');
  const Entry* parent = dot == std::string_view::npos ? &root_ : find(path.substr(0, dot));
  if (parent == nullptr) return nullptr;
  const auto member = parent->members.find(path.substr(dot + 1));
  return member != parent->members.end() ? member->second : nullptr;
}

}  // namespace whygrad::dsl
