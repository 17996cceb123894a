#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/edits/place.hpp"

// Where the value of a name comes from, and where it goes. A name here may be dotted: `self.w`.
//
// The answers follow Python's scopes and the control flow of the file and of its earlier cells. They cannot
// see later cells, other files, `import *`, or a second name for the same object. Null gets no answer.
namespace whygrad::edits {

struct Binding {
  const Source* source = nullptr;   // perhaps an earlier cell
  const Stmt* statement = nullptr;  // of a parameter, its `def`
  const Expr* target = nullptr;     // null for a parameter
  // What the name is set to, also in `a, b = x, y`, and by `def` and `class`. Null if no expression says so:
  // for a parameter, a loop, a `with`, an import, `+=`, and unpacking.
  const Expr* value = nullptr;
  const syntax::Parameter* parameter = nullptr;

  bool operator==(const Binding&) const = default;
};

// All that may have bound the name that is read here. `self.w` may be bound by any method of its class, and
// so may `model.w` after `model = Model()`. Otherwise what binds `model` counts for `model.w`, and has no
// value.
std::vector<Binding> bindings_of(const Source& source, const Expr* read);
// The same for a name that would be read just before the statement.
std::vector<Binding> bindings_before(const Source& source, const Stmt* statement, std::string_view name);
// The only one, if it binds this very name.
std::optional<Binding> sure_binding(const Source& source, const Expr* read);

// What the statement binds itself, not in its blocks.
std::vector<Binding> bindings_in(const Source& source, const Stmt* statement);
// Every read that may see it, in `source` and its earlier cells, in order. `x += 1` and `del x` read `x`.
std::vector<Place> reads_of(const Source& source, const Binding& binding);
std::vector<Place> reads_of(const Source& source, const Stmt* statement);
// Those of the name that it is assigned to, if it is the whole value of an `x = ...`.
std::vector<Place> reads_of_result(Place value);

// Whether it is assigned to, and not read.
bool is_target(const Source& source, const Expr* expression);

// `wanted`, or `wanted_2` and so on: a name that the file does not use.
std::string fresh_name(const Source& source, std::string_view wanted);

// The first of them that the file does not use.
std::string unused_name(const Source& source, const std::vector<std::string_view>& names);

// What a name was surely set to, through any further names. Anything else stands for itself.
Place resolved(Place place);

// The call of one of these functions of Python's own, which are separated by spaces.
bool is_builtin_call(Place place, std::string_view names);

}  // namespace whygrad::edits
