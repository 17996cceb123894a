#pragma once

#include <map>
#include <set>

#include "importers/dsl/interpreter/autograph/liveness.hpp"
#include "importers/dsl/runtime/execution.hpp"

namespace whygrad::dsl {

// What AutoGraph has converted in this run.
struct Conversions final : Object {
  static Conversions& current() {
    Value& kept = Execution::current().slots["autograph"];
    if (kept.is_none()) kept = make<Conversions>();
    return static_cast<Conversions&>(*kept.object());
  }
  std::string_view class_path() const override { return "object"; }

  std::map<const syntax::Function*, Liveness> functions;
  // What is written inside a converted function is converted with it, whoever calls it.
  std::set<const syntax::Function*> written_inside;
  // It overlooks a conditional expression inside another.
  std::set<const syntax::Expr*> overlooked;
};

}  // namespace whygrad::dsl
