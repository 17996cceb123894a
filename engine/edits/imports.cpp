#include "engine/edits/imports.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "engine/edits/flow.hpp"

namespace whygrad::edits {
namespace {

struct Synonym {
  std::string_view other;
  std::string_view first;
};

// New code may use the first row's other name, but none of the rest.
constexpr std::array<Synonym, 5> synonyms{{
    {"tensorflow.keras", "keras"},
    {"tensorflow.losses", "keras.losses"},
    {"tensorflow.optimizers", "keras.optimizers"},
    {"tensorflow.metrics", "keras.metrics"},
    {"tensorflow.initializers", "keras.initializers"},
}};

struct UsualAlias {
  std::string_view module;
  std::string_view alias;
};

constexpr std::array<UsualAlias, 4> usual_aliases{
    {{"tensorflow", "tf"}, {"numpy", "np"}, {"torch.nn.functional", "F"}, {"jax.numpy", "jnp"}}};

// Importing these does nothing but bind a name.
constexpr std::array standard_modules = std::to_array<std::string_view>(
    {"contextlib", "copy", "functools", "itertools", "math", "random", "statistics"});
constexpr std::array plain_packages = std::to_array<std::string_view>({"numpy", "scipy"});
// And so does importing a part of these, once the package is loaded.
constexpr std::array frameworks = std::to_array<std::string_view>({"jax", "keras", "tensorflow", "torch"});

bool is_among(const auto& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

std::string first_name(std::string name) {
  for (const Synonym& synonym : synonyms) {
    if (is_below(name, synonym.other)) return name.replace(0, synonym.other.size(), synonym.first);
  }
  return name;
}

// What the statement's name stands for. Empty unless it is an import.
std::string imported_by(const Stmt* statement) {
  const auto* import = as<syntax::Import>(statement);
  if (import == nullptr || import->target == nullptr) return {};
  return import->binds_root ? dotted_name(import->target) : import->path;
}

bool is_implied(const Source& source, const Source* cell) { return cell != &source && cell->path().empty(); }

// `np = None` stands in for an import that failed.
std::vector<Binding> without_placeholders(std::vector<Binding> bindings) {
  std::erase_if(bindings, [](const Binding& one) { return as<syntax::NoneLiteral>(one.value) != nullptr; });
  return bindings;
}

// Following the flow is slow, and most names are settled without it.
std::vector<Binding> bindings_of_root(const Source& source, const Expr* root) {
  const std::string name = dotted_name(root);
  std::vector<const Store*> stores;
  for (const Source* cell = &source; cell != nullptr; cell = cell->earlier()) {
    if (!stores.empty() && is_implied(source, cell)) break;
    for (const Store* store : cell->flow().stores_of(name)) stores.push_back(store);
  }
  const auto is_import = [](const Store* store) { return !imported_by(store->binding.statement).empty(); };
  const auto is_alias = [](const Store* store) { return !dotted_name(store->binding.value).empty(); };
  if (std::ranges::none_of(stores, is_import) && std::ranges::none_of(stores, is_alias)) return {};
  const bool is_plain = stores.size() == 1 && is_import(stores.front()) &&
                        stores.front()->variable.owner ==
                            source.flow().owner(source.scope_of(source.statement_of(root)), name) &&
                        !binding_in_expression(source, root, name);
  return is_plain ? std::vector{stores.front()->binding} : without_placeholders(bindings_of(source, root));
}

std::string resolved(const Source& source, const Expr* expression, int aliases_left) {
  const std::string name = dotted_name(expression);
  if (name.empty() || aliases_left < 0) return {};
  while (as<syntax::Attribute>(expression) != nullptr) expression = receiver(expression);
  const std::vector<Binding> bindings = bindings_of_root(source, expression);
  std::string meaning;
  for (const Binding& binding : bindings) {
    const std::string own = first_name(binding.value != nullptr && bindings.size() == 1
                                           ? resolved(*binding.source, binding.value, aliases_left - 1)
                                           : imported_by(binding.statement));
    if (own.empty() || (!meaning.empty() && own != meaning)) return {};
    meaning = own;
  }
  return meaning.empty() ? meaning : first_name(meaning + name.substr(root_of(name).size()));
}

// Not under `if TYPE_CHECKING:`, nor in a branch that the site is not in.
bool has_surely_run(const Binding& import, const Source& source, const Stmt* site) {
  const Source& cell = *import.source;
  for (const Stmt* inner = import.statement; cell.parent(inner) != cell.scope_of(inner);
       inner = cell.parent(inner)) {
    const Stmt* outer = cell.parent(inner);
    if (as<syntax::Try>(outer) == nullptr && as<syntax::With>(outer) == nullptr)
      return &cell == &source && source.encloses(outer, site);
  }
  return true;
}

bool is_visible(const Source& source, const Binding& import, const Site& site) {
  if (site.statement == nullptr) return true;
  const std::string name = dotted_name(import.target);
  const std::vector<Binding> bindings = without_placeholders(bindings_before(source, site.statement, name));
  const auto is_alike = [&](const Binding& other) {
    return first_name(imported_by(other.statement)) == first_name(imported_by(import.statement));
  };
  return std::ranges::count(bindings, import) > 0 && std::ranges::all_of(bindings, is_alike) &&
         has_surely_run(import, source, site.statement) &&
         !binding_in_expression(source, site.expression, name);
}

std::vector<Binding> imports_of(const Source& source) {
  std::vector<Binding> imports;
  for (const Source* cell = &source; cell != nullptr; cell = cell->earlier()) {
    for (const Store& store : cell->flow().stores()) {
      if (!imported_by(store.binding.statement).empty()) imports.push_back(store.binding);
    }
  }
  return imports;
}

bool mentions_name(const Source& source, const std::string& name) {
  for (const Source* cell = &source; cell != nullptr && !is_implied(source, cell); cell = cell->earlier()) {
    if (cell->flow().mentions(name)) return true;
  }
  return false;
}

// A global of this name would reach the site, and change no other line's meaning.
bool is_free_for(const Source& source, const std::string& name, std::string_view module, const Site& site) {
  for (const Source* cell = &source; cell != nullptr; cell = cell->earlier()) {
    for (const Store* store : cell->flow().stores_of(name)) {
      if (store->variable.owner == nullptr && imported_by(store->binding.statement) != module) return false;
    }
  }
  return source.flow().owner(source.scope_of(site.statement), name) == nullptr &&
         !binding_in_expression(source, site.expression, name);
}

// Beside another import of the package, since what stands above that may set the package up.
void place_import(NewImport& import, const Source& source, std::string_view package, const Stmt* site) {
  while (source.parent(site) != nullptr) site = source.parent(site);
  const Block& body = source.body();
  auto statement = body.begin() + (syntax::docstring(body) != nullptr ? 1 : 0);
  for (; statement != body.end() && is_below(imported_by(*statement), "__future__"); ++statement) {
    import.anchor = *statement;
    import.follows_anchor = true;
  }
  if (import.anchor == nullptr && statement != body.end()) import.anchor = *statement;
  for (; statement != body.end() && *statement != site; ++statement) {
    const auto* other = as<syntax::Import>(*statement);
    if (other == nullptr) continue;
    import.anchor = *statement;
    import.follows_anchor = root_of(other->path) != package && !is_among(standard_modules, package);
    if (!import.follows_anchor) return;
  }
}

// Also in a string, which may be an annotation, a part of `__all__` or code for `eval`.
std::size_t count_word(const Source& source, const std::string& word) {
  std::string code = source.code().whole();
  for (const Span& comment : source.comments())
    std::fill_n(code.begin() + source.code().begin(comment), source.code().at(comment).size(), ' ');
  for (const Stmt* statement : source.statements()) {
    if (as<syntax::Import>(statement) != nullptr)
      std::fill_n(code.begin() + source.code().begin(statement->extent),
                  source.code().at(statement->extent).size(), ' ');
  }
  std::size_t count = 0;
  for (std::size_t at = code.find(word); at != std::string::npos; at = code.find(word, at + 1)) {
    const bool continues = at > 0 && (is_word_character(code[at - 1]) || code[at - 1] == '.');
    if (!continues && !is_word_character(code[at + word.size()])) ++count;
  }
  return count;
}

// A later cell may use a cell's imports, and another file those of a module: `from utils import *`.
bool is_script(const Source& source) {
  if (source.path().find(":cell ") != std::string::npos || source.path().ends_with("__init__.py"))
    return false;
  return std::ranges::any_of(source.body(), [](const Stmt* statement) {
    const auto* evaluated = as<syntax::Evaluate>(statement);
    return (evaluated != nullptr && as<syntax::Call>(evaluated->value) != nullptr) ||
           (as<syntax::Assign>(statement) == nullptr && as<syntax::Try>(statement) == nullptr &&
            !blocks(statement).empty());
  });
}

bool has_no_effect(const Stmt* import, const Source& after) {
  const std::string_view package = root_of(as<syntax::Import>(import)->path);
  if (is_among(standard_modules, package) || is_among(plain_packages, package)) return true;
  return is_among(frameworks, package) && std::ranges::any_of(after.body(), [&](const Stmt* other) {
           const auto* node = as<syntax::Import>(other);
           return node != nullptr && node->target != nullptr && root_of(node->path) == package &&
                  count_word(after, dotted_name(node->target)) > 0;
         });
}

}  // namespace

std::string qualified_name(const Source& source, const Expr* expression) {
  constexpr int most_aliases = 4;
  const auto* call = as<syntax::Call>(expression);
  return resolved(source, call != nullptr ? call->callee : expression, most_aliases);
}

std::optional<std::string> spelling_in(const Source& source, std::string_view qualified, const Site& site) {
  std::vector<std::string> names{first_name(std::string(qualified))};
  if (is_below(names.front(), synonyms.front().first))
    names.push_back(std::string(synonyms.front().other) +
                    names.front().substr(synonyms.front().first.size()));
  const std::vector<Binding> imports = imports_of(source);
  const bool writes_its_imports =
      std::ranges::any_of(imports, [&](const Binding& import) { return !is_implied(source, import.source); });

  // An implied import that the file does not rely on yet would fail in Python itself.
  std::optional<std::string> best;
  std::pair<bool, std::ptrdiff_t> least_cost;
  for (const Binding& import : imports) {
    const std::string module = imported_by(import.statement);
    const std::string alias = dotted_name(import.target);
    for (const std::string& name : names) {
      if (!is_below(name, module)) continue;
      const bool is_new = is_implied(source, import.source) && !mentions_name(source, alias);
      const std::string spelling = alias + name.substr(module.size());
      const std::pair cost(is_new, std::ranges::count(spelling, '.'));
      if ((is_new && writes_its_imports) || (best && cost >= least_cost) || !is_visible(source, import, site))
        continue;
      best = spelling;
      least_cost = cost;
    }
  }
  return best;
}

std::optional<NewImport> import_for(const Source& source, std::string_view qualified, const Site& site) {
  const std::string name = first_name(std::string(qualified));
  std::string package(root_of(name));
  NewImport import;
  for (const UsualAlias& usual : usual_aliases) {
    if (is_below(name, usual.module) && is_free_for(source, std::string(usual.alias), usual.module, site)) {
      import = {fmt::format("import {} as {}", usual.module, usual.alias),
                fmt::format("{}{}", usual.alias, name.substr(usual.module.size()))};
    }
  }
  if (import.statement.empty()) {
    if (!is_free_for(source, package, package, site)) return std::nullopt;
    import = {"import " + package, name};
    const Synonym& inner = synonyms.front();
    const auto is_inner = [&](const Binding& other) {
      return is_below(imported_by(other.statement), inner.other);
    };
    if (package == inner.first && std::ranges::any_of(imports_of(source), is_inner)) {
      package = root_of(inner.other);
      import.statement = fmt::format("from {} import {}", package, inner.first);
    }
  }
  place_import(import, source, package, site.statement);
  return import;
}

std::vector<const Stmt*> imports_left_unused(const Source& before, const Source& after) {
  std::vector<const Stmt*> unused;
  for (const Stmt* statement : before.statements()) {
    if (imported_by(statement).empty()) continue;
    const std::string name = dotted_name(as<syntax::Import>(statement)->target);
    const bool is_local = defined_by<syntax::Function>(before.parent(statement)) != nullptr;
    const bool is_private = is_local || (before.parent(statement) == nullptr && is_script(before));
    // A comment may say why it is there, and would be left alone.
    const bool has_comment = std::ranges::any_of(before.comments(), [&](const Span& comment) {
      return comment.line >= statement->extent.line && comment.line <= statement->extent.end_line;
    });
    if (is_private && !has_comment &&
        after.flow().stores_of(name).size() == before.flow().stores_of(name).size() &&
        !after.flow().mentions(name) && before.flow().mentions(name) && count_word(after, name) == 0 &&
        has_no_effect(statement, after))
      unused.push_back(statement);
  }
  return unused;
}

}  // namespace whygrad::edits
