// Makes a Keras model count among its weights what it computes with.
#include <algorithm>

#include <fmt/core.h>
#include <fmt/format.h>

#include "engine/analysis/cures/statements.hpp"
#include "engine/analysis/cures/updates/cures.hpp"

namespace whygrad::analysis::cures {
namespace {

// `conv2d` for `Conv2D`, `layer_normalization` for `LayerNormalization`.
std::string attribute_for(std::string_view type) {
  std::string name;
  for (std::size_t at = 0; at < type.size(); ++at) {
    const auto letter = static_cast<unsigned char>(type[at]);
    if (at > 0 && std::isupper(letter) != 0 && std::islower(static_cast<unsigned char>(type[at - 1])) != 0)
      name += '_';
    name += static_cast<char>(std::tolower(letter));
  }
  return name;
}

}  // namespace

std::vector<Fix> make_layer_once(const CureSite& site) {
  const Code made = site.code();
  if (as<syntax::Call>(made.expression) == nullptr) return {};
  const edits::Source& source = *made.source;
  const Stmt* method = source.function_of(made.statement);
  // One layer cannot stand in for those of a loop.
  if (method == nullptr || loop_around(source, made.statement) != nullptr) return {};
  const edits::Definition constructor = edits::method_of({&source, source.parent(method)}, "__init__");
  if (!constructor || constructor.source != &source ||
      source.parent(constructor.statement) != source.parent(method))
    return {};
  for (const Expr* part : edits::expressions_in(made.expression)) {
    if (as<syntax::Name>(part) == nullptr || edits::last_name(part) == "self") continue;
    for (const edits::Binding& binding : edits::bindings_of(source, part)) {
      if (binding.source == &source && source.encloses(method, binding.statement)) return {};
    }
  }
  const std::string name =
      "self." + edits::fresh_name(source, attribute_for(edits::last_name(made.expression)));
  return {changing_values(fmt::format("construct it once, as `{}` in `__init__`", name),
                          "the layer keeps its weights from call to call, and they are trained",
                          Rewrite(source)
                              .insert_after(edits::blocks(constructor.statement).front()->back(),
                                            name + " = $0", {made.expression})
                              .replace(made.expression, name))};
}

std::vector<Fix> ask_for_layer(const CureSite& site) {
  if (site.finding.query == QueryId::none) return {};
  const Code query = site.code(site.trace.queries[site.finding.query].frame);
  const Expr* asked = edits::argument(query.expression, 1, "sources");
  if (asked == nullptr) return {};
  const edits::Source& source = *query.source;
  std::string layer;
  for (const Code& made : code_stack(site, site.finding.frame)) {
    const std::string name = edits::dotted_name(assigned_by(made.statement));
    const auto is_made_there = [&](const edits::Binding& binding) {
      return binding.statement == made.statement;
    };
    if (layer.empty() && !name.empty() &&
        std::ranges::any_of(edits::bindings_before(source, query.statement, name), is_made_there))
      layer = name;
  }
  if (layer.empty()) return {};

  // The optimizer must get the same list, which is either named or written out a second time.
  const std::optional<edits::Binding> named =
      as<syntax::Name>(asked) != nullptr ? edits::sure_binding(source, asked) : std::nullopt;
  Statements users = statements_after(source, query.statement);
  users.push_back(query.statement);
  const auto is_the_list = [&](const Expr* expression) {
    return source.text(expression) == source.text(asked);
  };
  const std::vector<const Expr*> lists =
      named && named->source == &source ? std::vector{named->value} : find_expressions(users, is_the_list);
  Rewrite rewrite(source);
  for (const Expr* list : lists)
    rewrite.replace(list, fmt::format("$0 + {}.trainable_variables", layer), {list});
  return {changing_updates(fmt::format("ask for the gradients of `{}` too", layer),
                           "its weights are now trained", rewrite)};
}

std::vector<Fix> let_layer_track_variable(const CureSite& site) {
  const Code made = site.code();
  const auto* call = as<syntax::Call>(made.expression);
  if (call == nullptr || edits::qualified_name(*made.source, made.expression) != "tensorflow.Variable" ||
      !edits::dotted_name(assigned_by(made.statement)).starts_with("self.") || call->arguments.size() > 1)
    return {};
  Rewrite rewrite(*made.source);
  rewrite.replace(call->callee, "$keras.Variable");
  if (const syntax::KeywordArgument* initial = edits::keyword_argument(made.expression, "initial_value")) {
    const trace::Span& at = initial->extent;
    rewrite.replace_text({at.line, at.column, at.line, at.column + static_cast<int>(initial->name.size())},
                         "initializer");
  }
  return {
      changing_updates("make it a `keras.Variable`, which a layer tracks", "it is now trained too", rewrite)};
}

}  // namespace whygrad::analysis::cures
