#include "importers/keras/writer.hpp"

namespace whygrad::keras {

using json::Kind;

Expr* Writer::tuple(std::vector<Expr*> items) {
  return node(syntax::Display{syntax::Collection::tuple, std::move(items)});
}

Expr* Writer::call(const std::string& path, std::vector<Expr*> arguments, Keywords keywords) {
  return node(syntax::Call{tree.dotted(span, path), std::move(arguments), std::move(keywords)});
}

Expr* Writer::slice(const json::Value& bounds) {
  return call("slice", {literal(bounds.at("start")), literal(bounds.at("stop")), literal(bounds.at("step"))});
}

// Null for a plain object.
Expr* Writer::wrapped(const json::Value& value, const Substitute& substitute) {
  if (value.items.size() == 3 && value.find("start") != nullptr && value.find("step") != nullptr)
    return slice(value);
  const json::Value* type = value.find("class_name");
  if (type == nullptr) return nullptr;
  if (type->string == "__ellipsis__") return node(syntax::EllipsisLiteral{});
  if (type->string == "__slice__") return slice(value.at("config"));
  if (type->string != "__tuple__" && type->string != "__numpy__" && type->string != "__tensor__")
    return nullptr;
  return literal(value.find("items") != nullptr ? value.at("items") : value.at("config").at("value"),
                 substitute);
}

Expr* Writer::literal(const json::Value& value, const Substitute& substitute) {
  if (Expr* replaced = substitute ? substitute(value) : nullptr) return replaced;
  if (value.is(Kind::null)) return node(syntax::NoneLiteral{});
  if (value.is(Kind::boolean)) return node(syntax::BoolLiteral{value.integer != 0});
  if (value.is(Kind::integer)) return node(syntax::IntLiteral{value.integer});
  if (value.is(Kind::real)) return node(syntax::FloatLiteral{value.real});
  if (value.is(Kind::string)) return text(value.string);
  if (value.is(Kind::array)) {
    std::vector<Expr*> items;
    items.reserve(value.items.size());
    for (const json::Value& item : value.items) items.push_back(literal(item, substitute));
    return tuple(std::move(items));
  }
  if (Expr* unwrapped = wrapped(value, substitute)) return unwrapped;
  syntax::DictDisplay dict;
  for (const json::Value& member : value.items)
    dict.entries.push_back({text(member.key), literal(member, substitute)});
  return node(std::move(dict));
}

std::string Writer::keep(Expr* value) {
  std::string id = "value " + std::to_string(names_++);
  tree.body.push_back(tree.stmt(span, syntax::Assign{{name(id)}, value}));
  return id;
}

void Writer::evaluate(Expr* value) { tree.body.push_back(tree.stmt(span, syntax::Evaluate{value})); }

}  // namespace whygrad::keras
