#pragma once

#include <string_view>
#include <vector>

#include "engine/edits/names.hpp"

// The functions, methods and classes of a file and its earlier cells, and their calls.
namespace whygrad::edits {

struct Definition {
  const Source* source = nullptr;
  const Stmt* statement = nullptr;  // a `def` or a `class`; null if none was found

  explicit operator bool() const { return statement != nullptr; }
  bool operator==(const Definition&) const = default;
};

// What `f`, `self.f` or `model.f` surely is, or what a call of one of them calls.
Definition definition_of(const Source& source, const Expr* expression);

// The class of `self`, of `Model()`, and of a name that was surely set to that.
Definition class_of(const Source& source, const Expr* instance);
// Only that of `Model()`.
Definition class_made_by(const Source& source, const Expr* call);
// The class, then those of its bases that are defined here.
std::vector<Definition> with_bases(const Definition& type);
// Its own, or one that it inherits.
Definition method_of(const Definition& type, std::string_view name);

// All that may call it by its name, in order. Those of an `__init__` are those of its class.
std::vector<Place> calls_of(const Source& source, const Definition& definition);
// `model(x)`, where `model` is of this class.
std::vector<Place> calls_of_instances(const Source& source, const Definition& type);
// What a call passes for a parameter of this `def`. Null if it passes nothing, or a `*` hides it.
const Expr* argument_for(const Expr* call, const Definition& function, const syntax::Parameter* parameter);

// The expressions that a name may stand for: those that are assigned to it, or passed for it.
std::vector<Place> origins_of(Place name);

}  // namespace whygrad::edits
