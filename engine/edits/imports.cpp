#include "engine/edits/imports.hpp"

namespace whygrad::edits {
namespace {

struct ImportedName {
  std::string name;
  std::string qualified;
};

// Those of the file itself come first.
std::vector<ImportedName> imported_names(const Source& source) {
  std::vector<ImportedName> names;
  for (const Source* file = &source; file != nullptr; file = file->earlier()) {
    for (const Stmt* statement : file->statements()) {
      const auto* import = as<syntax::Import>(statement);
      if (import == nullptr || import->target == nullptr) continue;
      const std::string name(last_name(import->target));
      names.push_back({name, import->binds_root ? name : import->path});
    }
  }
  return names;
}

}  // namespace

std::string qualified_name(const Source& source, const Expr* expression) {
  if (const auto* call = as<syntax::Call>(expression)) expression = call->callee;
  std::string attributes;
  while (const auto* attribute = as<syntax::Attribute>(expression)) {
    attributes.insert(0, "." + attribute->name);
    expression = attribute->object;
  }
  const auto* root = as<syntax::Name>(expression);
  if (root == nullptr) return {};
  for (const ImportedName& imported : imported_names(source)) {
    if (imported.name == root->id) return imported.qualified + attributes;
  }
  return {};
}

std::optional<std::string> spelling_in(const Source& source, std::string_view qualified) {
  std::optional<std::string> best;
  std::size_t longest = 0;
  for (const ImportedName& imported : imported_names(source)) {
    const std::size_t length = imported.qualified.size();
    if (length <= longest || !qualified.starts_with(imported.qualified)) continue;
    if (qualified.size() > length && qualified[length] != '.') continue;
    longest = length;
    best = imported.name + std::string(qualified.substr(length));
  }
  return best;
}

}  // namespace whygrad::edits
