#pragma once

#include "importers/dsl/interpreter/evaluator.hpp"
#include "importers/dsl/runtime/signature.hpp"

namespace whygrad::dsl {

// A `def` or a lambda of the model.
class Function final : public Object {
 public:
  // `defaults` has one value for each parameter, unset where there is none.
  Function(Module& module, const syntax::Expr& definition, Values defaults, Values captured);

  std::string_view class_path() const override { return "types.function"; }
  std::string repr() const override { return "<function " + syntax_.qualified_name + ">"; }
  Value attribute(const std::string& name) override;
  void set_attribute(const std::string& name, const Value& value) override;
  Value bound_to(const Value& instance, const Value& owner) override;
  const Signature* call_signature() override { return &signature_; }
  bool callable() const override { return true; }
  Value call(Arguments arguments) override;

 private:
  Value defaults(bool of_keyword_only) const;

  Module& module_;
  const syntax::Expr& definition_;
  const syntax::Function& syntax_;
  Signature signature_;
  Values defaults_;
  Values captured_;
  std::string name_;  // in the Trace and in messages: `Model.call`, `inner`
};

}  // namespace whygrad::dsl
