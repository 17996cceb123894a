#include "importers/json/expressions.hpp"

#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include "engine/trace/text.hpp"

namespace whygrad::json {
namespace {

using trace::InputError;

// The lowered program calls these, so a model must not hide them.
constexpr std::string_view reserved_names[] = {"tf",    "np",  "keras", "range", "print",
                                               "float", "int", "iter",  "next"};
constexpr std::string_view tensor_methods[] = {"assign", "assign_add", "assign_sub", "numpy"};
// Everyday ops that TensorFlow keeps only in a submodule.
constexpr std::string_view math_ops[] = {"log", "log1p", "expm1", "rsqrt", "reciprocal", "softplus", "ceil"};
constexpr std::string_view nn_ops[] = {"relu",    "leaky_relu",  "elu",   "gelu",
                                       "softmax", "log_softmax", "conv2d"};

template <typename Names>
bool is_among(const Names& names, std::string_view name) {
  return std::find(std::begin(names), std::end(names), name) != std::end(names);
}

std::string function_path(const std::string& op) {
  const bool builtin = op == "float" || op == "int" || op == "iter" || op == "next";
  if (builtin || op.starts_with("tf.") || op.starts_with("np.") || op.starts_with("keras.")) return op;
  if (is_among(math_ops, op)) return "tf.math." + op;
  return (is_among(nn_ops, op) ? "tf.nn." : "tf.") + op;
}

bool is_operator(const std::string& op) { return op.find_first_not_of("+-*/%@<>=!") == std::string::npos; }

double special_number(const Value& value) {
  if (value.string == "nan") return std::numeric_limits<double>::quiet_NaN();
  if (value.string == "inf") return std::numeric_limits<double>::infinity();
  if (value.string == "-inf") return -std::numeric_limits<double>::infinity();
  throw InputError(fmt::format("expected a number, found the string `{}`", value.string), value.span,
                   R"(for another value write `{"ref": "NAME"}`, and for text add `"dtype": "string"`)");
}

const Value& first_leaf(const Value& value) {
  const Value* leaf = &value;
  while (leaf->is(Kind::array) && !leaf->items.empty()) leaf = &leaf->items.front();
  return *leaf;
}

std::string dtype_of(const Value* dtype) {
  if (dtype == nullptr) return "float32";
  return dtype->as_one_of(
      {"float16", "bfloat16", "float32", "float64", "int32", "int64", "uint8", "bool", "string"});
}

}  // namespace

Expr* Expressions::define(const std::string& name, trace::Span span) {
  if (name.empty()) throw InputError("a name cannot be empty", span);
  if (is_among(reserved_names, name))
    throw InputError(fmt::format("the name `{}` is reserved", name), span, "choose another");
  names_.insert(name);
  return tree_.expr(span, syntax::Name{name});
}

Expr* Expressions::define(const Value& names) {
  if (names.is(Kind::string)) return define(names.string, names.span);
  if (!names.is(Kind::array) || names.items.empty()) names.expected("a name or a list of names");
  syntax::Display targets{syntax::Collection::tuple};
  for (const Value& name : names.items) targets.items.push_back(define(name.as_string(), name.span));
  return tree_.expr(names.span, std::move(targets));
}

Expr* Expressions::reference(const std::string& name, trace::Span span) {
  if (names_.contains(name)) return tree_.expr(span, syntax::Name{name});
  const std::size_t dot = name.rfind('.');
  if (dot != std::string::npos && names_.contains(name.substr(0, dot))) {
    return attribute(tree_.expr(span, syntax::Name{name.substr(0, dot)}), name.substr(dot + 1), span);
  }
  const auto closest = trace::closest_spelling(name, {names_.begin(), names_.end()});
  throw InputError(fmt::format("no variable, constant or earlier step is named `{}`", name), span,
                   closest ? fmt::format("did you mean `{}`?", *closest)
                           : R"(among inputs a string is a name; for text write `{"text": "..."}`)");
}

Expr* Expressions::operand(const Value& value, Strings strings) {
  switch (value.kind) {
    case Kind::null:
      return tree_.expr(value.span, syntax::NoneLiteral{});
    case Kind::boolean:
      return boolean(value);
    case Kind::integer:
      return tree_.expr(value.span, syntax::IntLiteral{value.integer});
    case Kind::real:
      return tree_.expr(value.span, syntax::FloatLiteral{value.real});
    case Kind::object:
      return object_operand(value);
    case Kind::string:
      if (strings == Strings::special_numbers)
        return tree_.expr(value.span, syntax::FloatLiteral{special_number(value)});
      return strings == Strings::names ? reference(value.string, value.span) : text(value.string, value.span);
    case Kind::array:
      break;
  }
  syntax::Display list{syntax::Collection::list};
  for (const Value& item : value.items) list.items.push_back(operand(item, strings));
  return tree_.expr(value.span, std::move(list));
}

Expr* Expressions::object_operand(const Value& value) {
  if (const Value* name = value.find("ref")) {
    value.allow_keys({"ref", "comment"}, "a reference");
    return reference(name->as_string(), name->span);
  }
  if (const Value* literal = value.find("text")) {
    value.allow_keys({"text", "comment"}, "a text");
    return text(literal->as_string(), literal->span);
  }
  value.allow_keys({"op", "inputs", "options", "comment", "ref", "text"}, "an input");
  return operation(value);
}

Expr* Expressions::operation(const Value& step) {
  const Value& op = step.at("op");
  const std::string& name = op.as_string();
  if (name.empty()) throw InputError("an op's name cannot be empty", op.span);
  const Value* options = step.find("options");
  if (options != nullptr && (name == "index" || is_operator(name))) {
    throw InputError(fmt::format("`{}` takes no options", name), options->key_span);
  }
  if (name == "index") return subscript(step);

  Arguments inputs;
  if (const Value* given = step.find("inputs")) {
    for (const Value& value : given->as_array()) inputs.push_back(input(value));
  }
  if (is_operator(name)) return operator_use(op, inputs);

  Keywords keywords;
  if (options != nullptr) {
    for (const Value& option : options->as_object()) {
      if (option.key.empty()) throw InputError("an option's name cannot be empty", option.key_span);
      keywords.push_back({option.key, operand(option, Strings::texts)});
    }
  }
  const bool method = name.starts_with('.') || is_among(tensor_methods, name);
  if (!method && name != "call") return call(op.span, function_path(name), inputs, keywords);

  if (inputs.empty())
    throw InputError(fmt::format("`{}` acts on its first input, and there is none", name), op.span);
  Expr* callee = method ? attribute(inputs.front(), name.substr(name.starts_with('.') ? 1 : 0), op.span)
                        : inputs.front();
  return tree_.expr(op.span, syntax::Call{callee, {inputs.begin() + 1, inputs.end()}, keywords});
}

Expr* Expressions::operator_use(const Value& op, const Arguments& inputs) {
  using syntax::BinaryOp;
  using syntax::CompareOp;
  if (op.string == "-" && inputs.size() == 1)
    return tree_.expr(op.span, syntax::Unary{syntax::UnaryOp::negate, inputs[0]});
  if (inputs.size() != 2) {
    throw InputError(
        fmt::format("`{}` takes two inputs, not {}", op.string, inputs.size()), op.span,
        op.string == "+" ? R"(to sum several, write `"op": "add_n", "inputs": [["a", "b", "c"]]`)" : "");
  }
  std::vector<std::string> known;
  for (const BinaryOp binary :
       {BinaryOp::add, BinaryOp::subtract, BinaryOp::multiply, BinaryOp::divide, BinaryOp::floor_divide,
        BinaryOp::modulo, BinaryOp::power, BinaryOp::matmul}) {
    if (op.string == known.emplace_back(spelling(binary)))
      return tree_.expr(op.span, syntax::Binary{binary, inputs[0], inputs[1]});
  }
  for (const CompareOp compare : {CompareOp::equal, CompareOp::not_equal, CompareOp::less,
                                  CompareOp::less_equal, CompareOp::greater, CompareOp::greater_equal}) {
    if (op.string == known.emplace_back(spelling(compare)))
      return tree_.expr(op.span, syntax::Compare{inputs[0], {{compare, inputs[1]}}});
  }
  throw InputError(fmt::format("unknown operator `{}`", op.string), op.span, suggest(op.string, known));
}

Expr* Expressions::subscript(const Value& step) {
  const Value& inputs = step.at("inputs");
  if (inputs.as_array().size() < 2) inputs.expected("a value and at least one index");
  Expr* object = input(inputs.items.front());
  syntax::Display axes{syntax::Collection::tuple};
  for (std::size_t axis = 1; axis < inputs.items.size(); ++axis)
    axes.items.push_back(index(inputs.items[axis]));
  Expr* key = axes.items.size() == 1 ? axes.items.front() : tree_.expr(inputs.span, std::move(axes));
  return tree_.expr(step.at("op").span, syntax::Subscript{object, key});
}

Expr* Expressions::index(const Value& value) {
  const Value* slice = value.find("slice");
  if (slice == nullptr) return input(value);
  value.allow_keys({"slice", "comment"}, "a slice");
  const std::vector<Value>& bounds = slice->as_array();
  if (bounds.size() > 3) slice->expected("at most a start, a stop and a step");
  const auto bound = [&](std::size_t position) {
    return position < bounds.size() ? input(bounds[position]) : nullptr;
  };
  return tree_.expr(value.span, syntax::Slice{bound(0), bound(1), bound(2)});
}

Expr* Expressions::tensor(const Value& description, bool variable, trace::Span span) {
  const Value* dtype = description.find("dtype");
  Keywords keywords;
  if (const Value* trainable = description.find("trainable"))
    keywords.push_back({"trainable", boolean(*trainable)});
  if (const Value* value = description.find("value")) {
    for (const char* rival : {"shape", "init", "scale"}) {
      const Value* given = description.find(rival);
      if (given != nullptr)
        throw InputError(fmt::format("`{}` cannot go with `value`", rival), given->key_span,
                         "keep one of them");
    }
    return tensor_from(*value, dtype, variable, std::move(keywords), span);
  }
  if (description.find("shape") == nullptr)
    throw InputError("a tensor needs a `value`, or a `shape` and an `init`", span);
  Expr* initial = initializer(description, dtype_of(dtype), span);
  return variable ? call(span, "tf.Variable", {initial}, std::move(keywords)) : initial;
}

Expr* Expressions::literal_tensor(const Value& value, bool variable, trace::Span span) {
  return tensor_from(value, nullptr, variable, {}, span);
}

// Numbers are floats unless the model says otherwise, since many writers of JSON turn `1.0` into `1`.
Expr* Expressions::tensor_from(const Value& value, const Value* dtype, bool variable, Keywords keywords,
                               trace::Span span) {
  const std::string type = dtype_of(dtype);
  const Value& leaf = first_leaf(value);
  if (dtype != nullptr || (!leaf.is(Kind::object) && !leaf.is(Kind::boolean)))
    keywords.push_back({"dtype", text(type, span)});
  Expr* initial = operand(value, type == "string" ? Strings::texts : Strings::special_numbers);
  return call(span, variable ? "tf.Variable" : "tf.constant", {initial}, std::move(keywords));
}

Expr* Expressions::initializer(const Value& description, const std::string& dtype, trace::Span span) {
  syntax::Display shape{syntax::Collection::list};
  for (const Value& extent : description.at("shape").as_array()) shape.items.push_back(count(extent));
  const Arguments arguments = {tree_.expr(span, std::move(shape))};
  Keywords keywords = {{"dtype", text(dtype, span)}};

  const std::string& init = description.at("init").as_one_of({"zeros", "ones", "normal", "uniform"});
  const Value* given_scale = description.find("scale");
  if (init == "zeros" || init == "ones") {
    if (given_scale != nullptr)
      throw InputError("only `normal` and `uniform` have a `scale`", given_scale->key_span);
    return call(span, "tf." + init, arguments, keywords);
  }
  const double scale = given_scale != nullptr ? given_scale->as_number() : 1.0;
  if (init == "uniform") keywords.push_back({"minval", tree_.expr(span, syntax::FloatLiteral{-scale})});
  keywords.push_back(
      {init == "uniform" ? "maxval" : "stddev", tree_.expr(span, syntax::FloatLiteral{scale})});
  return call(span, "tf.random." + init, arguments, keywords);
}

Expr* Expressions::call(Expr* callee, Arguments arguments, Keywords keywords) {
  return tree_.expr(callee->span, syntax::Call{callee, std::move(arguments), std::move(keywords)});
}

Expr* Expressions::call(trace::Span span, const std::string& path, Arguments arguments, Keywords keywords) {
  return call(tree_.dotted(span, path), std::move(arguments), std::move(keywords));
}

Expr* Expressions::attribute(Expr* object, const std::string& name, trace::Span span) {
  return tree_.expr(span, syntax::Attribute{object, name});
}

Expr* Expressions::text(const std::string& value, trace::Span span) {
  return tree_.expr(span, syntax::StringLiteral{value});
}

Expr* Expressions::boolean(const Value& value) {
  return tree_.expr(value.span, syntax::BoolLiteral{value.as_bool()});
}

Expr* Expressions::count(const Value& value) {
  if (value.as_integer() < 0) value.expected("a whole number from 0 up");
  return tree_.expr(value.span, syntax::IntLiteral{value.as_integer()});
}

}  // namespace whygrad::json
