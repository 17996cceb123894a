// Makes a Keras model count among its weights what it computes with.
#include <algorithm>

#include <fmt/core.h>
#include <fmt/format.h>

#include "engine/analysis/cures/editing.hpp"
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
