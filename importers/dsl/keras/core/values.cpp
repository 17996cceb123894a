#include "importers/dsl/keras/core/values.hpp"

#include <algorithm>

#include "engine/ops/conversion.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl::keras {

Arguments collected(const Args& args) { return {args["args"].items(), entries_of(args["kwargs"])}; }

std::vector<Keyword> entries_of(const Value& dict) {
  std::vector<Keyword> entries;
  if (!dict.is(Kind::dict)) return entries;
  for (const Value& key : dict_of(dict).keys()) entries.push_back({str(key), dict_of(dict).get(key)});
  return entries;
}

Value member(const Value& dict, const Value& key) {
  const Value found = dict.is(Kind::dict) ? dict_of(dict).get(key) : Value();
  return found.is_set() ? found : Value();
}

void set_keyword(Arguments& arguments, const std::string& name, const Value& value) {
  std::erase_if(arguments.keywords, [&](const Keyword& keyword) { return keyword.name == name; });
  arguments.keywords.push_back({name, value});
}

Values leaves_of(const Arguments& arguments) {
  Values all = arguments.positional;
  for (const Keyword& keyword : arguments.keywords) all.push_back(keyword.value);
  return nest::flatten(Value(std::move(all)));
}

Arguments map_leaves_of(const Arguments& arguments, const std::function<Value(const Value&)>& change) {
  Arguments mapped = arguments;
  for (Value& argument : mapped.positional) argument = nest::map(argument, change);
  for (Keyword& keyword : mapped.keywords) keyword.value = nest::map(keyword.value, change);
  return mapped;
}

Tensor tensor_in(const Value& value) { return value.is_tensor() ? to_tensor(value) : Tensor(); }

Tensors tensors_in(const Value& nest) {
  Tensors found;
  for (const Value& leaf : nest::flatten(nest)) {
    if (leaf.is_tensor()) found.push_back(to_tensor(leaf));
  }
  return found;
}

Tensor as_tensor(const Value& value, DType dtype) {
  return ops::cast(value.is_tensor() ? to_tensor(value) : to_tensor(value, dtype), dtype);
}

Value shape_tuple(const Shape& shape) {
  Values extents;
  for (const std::int64_t extent : shape) extents.push_back(extent < 0 ? Value() : Value(extent));
  return make_tuple(std::move(extents));
}

bool is_shape(const Value& value) {
  return value.is_sequence() &&
         std::all_of(value.items().begin(), value.items().end(), [](const Value& extent) {
           return extent.is_none() || extent.is_integer() || extent.is_tensor();
         });
}

Value map_shapes(const Value& nest, const std::function<Value(const Shape&)>& change) {
  if (is_shape(nest)) return change(to_integers(nest));
  if (nest.is_none()) return nest;
  if (!nest::is_nested(nest))
    throw error("ValueError", "Cannot convert '{}' to a shape.", clipped(str(nest)));
  const DepthGuard depth;
  if (nest.is(Kind::dict)) {
    Value mapped = make_dict();
    for (const Value& key : nest::sorted_keys(nest))
      dict_of(mapped).put(key, map_shapes(dict_of(nest).get(key), change));
    return mapped;
  }
  Values items = nest.items();
  for (Value& item : items) item = map_shapes(item, change);
  return nest.is(Kind::tuple) ? make_tuple(std::move(items)) : Value(std::move(items));
}

Shapes shapes_in(const Value& nest) {
  Shapes found;
  map_shapes(nest, [&](const Shape& shape) {
    found.push_back(shape);
    return Value();
  });
  return found;
}

std::string describe_shape(const Shape& shape) {
  std::string text;
  for (const std::int64_t extent : shape)
    text += (text.empty() ? "" : ", ") + (extent < 0 ? "None" : std::to_string(extent));
  return "(" + text + (shape.size() == 1 ? ",)" : ")");
}

std::string describe_value(const Value& value) {
  if (value.is_tensor()) return "a tensor of shape " + tensor::describe(value.tensor().shape());
  if (value.is_sequence()) return fmt::format("a list of {}", value.items().size());
  return value.object() == nullptr || value.is_text() ? clipped(repr(value)) : "a " + type_name(value);
}

std::string snake_case(std::string_view name) {
  const auto lower_at = [&](std::size_t at) {
    return at < name.size() && name[at] >= 'a' && name[at] <= 'z';
  };
  std::string result;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const bool upper = name[at] >= 'A' && name[at] <= 'Z';
    if (upper && at > 0 && (lower_at(at - 1) || lower_at(at + 1))) result += '_';
    result += upper ? static_cast<char>(name[at] - 'A' + 'a') : name[at];
  }
  return result;
}

}  // namespace whygrad::dsl::keras
