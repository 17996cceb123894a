#pragma once

#include <memory>
#include <string>

#include "importers/dsl/tensors/tensor_object.hpp"

// What a program holds, while it is traced, in place of the values that differ from call to call.
namespace whygrad::dsl {

// Tells graphs apart. It outlives its graph, since a program may keep a symbol.
struct GraphLabel {
  enum class Kind : std::uint8_t {
    function,
    closure,  // a function that a step is handed, such as the two halves of a custom gradient
    branch,
    loop,
  };

  Kind kind = Kind::function;
  std::string name;
  std::shared_ptr<const GraphLabel> parent;  // null for a function
};

struct Symbol {
  std::shared_ptr<const GraphLabel> graph;
  std::size_t slot = 0;  // in each Frame of that graph
};

// Null for any other value.
const Symbol* symbol_of(const Value& value);
bool holds_symbol(const Value& structure);

// TensorFlow's `SymbolicTensor`.
class GraphTensor final : public TensorLike, public Symbol {
 public:
  GraphTensor(Symbol symbol, std::string name, const Value& example);

  // Native code that a step runs may find one inside an object, and gets its value. For anyone else, throws.
  Tensor current() const override;
  void store(const Tensor& contents) override;
  bool symbolic() const override { return true; }

  std::string_view class_path() const override { return path_; }
  std::string repr() const override;
  std::string str() const override;
  std::optional<std::string> formatted(std::string_view spec) const override;
  Value attribute(const std::string& wanted) override;
  void set_attribute(const std::string& wanted, const Value& value) override;
  bool is_true() override;
  std::optional<std::int64_t> length() const override;
  Stream iterate() override;
  bool contains(const Value& member) override;

  const std::string name;  // `cond/mul:0`
  const DType dtype;

 private:
  std::string shape_text() const;

  std::string_view path_;
  Shape example_shape_;
};

// A variable that is an argument of a compiled function, whose later calls may pass another.
class GraphVariable final : public VariableObject, public Symbol {
 public:
  GraphVariable(Symbol symbol, const autodiff::Variable& example)
      : VariableObject(example), Symbol(std::move(symbol)) {}
};

// An object that each call makes or is given anew: a tape, a `TensorArray`, a dataset, an iterator.
class GraphObject final : public Object, public Symbol {
 public:
  GraphObject(Symbol symbol, std::string_view path) : Symbol(std::move(symbol)), path_(path) {}

  std::string_view class_path() const override { return path_; }
  Value attribute(const std::string& name) override;
  Stream iterate() override;
  void manage(const std::function<void(const Value&)>& body) override;

 private:
  std::string_view path_;
};

// Python asked for the contents of a tensor that has none yet.
Error value_in_graph(const char* type, const std::string& message);

}  // namespace whygrad::dsl
