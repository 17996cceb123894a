#include "engine/layers/item.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "engine/ops/conversion.hpp"

namespace whygrad::layers {
namespace {

std::vector<std::size_t> visiting_order(const Item& nest) {
  std::vector<std::size_t> order(nest.items.size());
  for (std::size_t index = 0; index < order.size(); ++index) order[index] = index;
  if (nest.is(Item::Kind::dict)) {
    std::sort(order.begin(), order.end(),
              [&](std::size_t a, std::size_t b) { return nest.items[a].key < nest.items[b].key; });
  }
  return order;
}

}  // namespace

Item::Item() = default;
Item::Item(bool flag) : kind(Kind::boolean), number(flag ? 1 : 0) {}
Item::Item(int integer) : kind(Kind::integer), number(integer) {}
Item::Item(std::int64_t integer) : kind(Kind::integer), number(static_cast<double>(integer)) {}
Item::Item(double real) : kind(Kind::real), number(real) {}
Item::Item(std::string words) : kind(Kind::text), text(std::move(words)) {}
Item::Item(const char* words) : Item(std::string(words)) {}
Item::Item(Tensor value) : kind(value ? Kind::tensor : Kind::none), tensor(std::move(value)) {}
Item::Item(const Tensors& values) : kind(Kind::list), items(values.begin(), values.end()) {}
Item::Item(const Placeholder* value) : kind(Kind::placeholder), placeholder(value) {}
Item::Item(Layer* value) : kind(Kind::layer), layer(value) {}
Item::Item(Function value) : kind(Kind::function), function(std::move(value)) {}
Item::Item(const Item& other) = default;
Item::Item(Item&& other) noexcept = default;
Item& Item::operator=(const Item& other) = default;
Item& Item::operator=(Item&& other) noexcept = default;
Item::~Item() = default;

Item Item::list(Items members) {
  Item made = dict(std::move(members));
  made.kind = Kind::list;
  return made;
}

Item Item::dict(Items members) {
  Item made;
  made.kind = Kind::dict;
  made.items = std::move(members);
  return made;
}

Item Item::of_shape(const Shape& shape) {
  Items extents;
  for (const std::int64_t extent : shape) extents.push_back(extent < 0 ? Item() : Item(extent));
  return list(std::move(extents));
}

Item Item::named(std::string name) const {
  Item copy = *this;
  copy.key = std::move(name);
  return copy;
}

const Item& Item::operator[](std::string_view name) const {
  static const Item none;
  for (const Item& member : items) {
    if (member.key == name) return member;
  }
  return none;
}

std::string Item::describe() const {
  switch (kind) {
    case Kind::none:
      return "None";
    case Kind::boolean:
      return number != 0 ? "True" : "False";
    case Kind::integer:
    case Kind::real:
      return fmt::format("{}", number);
    case Kind::text:
      return fmt::format("'{}'", text);
    case Kind::list:
      return fmt::format("a list of {}", items.size());
    case Kind::dict:
      return "a dict";
    case Kind::tensor:
      return "a tensor of shape " + tensor::describe(tensor.shape());
    case Kind::placeholder:
      return "a KerasTensor";
    case Kind::layer:
      return "a layer";
    default:
      return "a function";
  }
}

Item map_leaves(const Item& nest, const std::function<Item(const Item&)>& change) {
  if (!nest.is_nested()) return change(nest).named(nest.key);
  Item mapped = Item::list(Items(nest.items.size())).named(nest.key);
  mapped.kind = nest.kind;
  for (const std::size_t index : visiting_order(nest))
    mapped.items[index] = map_leaves(nest.items[index], change);
  return mapped;
}

Items leaves(const Item& nest) {
  Items found;
  map_leaves(nest, [&](const Item& leaf) {
    found.push_back(leaf.named(""));
    return Item();
  });
  return found;
}

Tensors tensors_in(const Item& nest) {
  Tensors found;
  for (const Item& leaf : leaves(nest)) {
    if (leaf.tensor) found.push_back(leaf.tensor);
  }
  return found;
}

Tensor as_tensor(const Item& item, DType dtype) {
  if (item.tensor) return ops::cast(item.tensor, dtype);
  Shape shape;
  for (const Item* level = &item; level->is(Item::Kind::list); level = &level->items.front()) {
    shape.push_back(std::ssize(level->items));
    if (level->items.empty()) break;
  }
  std::vector<double> elements;
  for (const Item& leaf : leaves(item)) {
    if (!leaf.is_number())
      throw tensor::value_error("expected a tensor or numbers, but got " + leaf.describe());
    elements.push_back(leaf.number);
  }
  if (std::ssize(elements) != tensor::element_count(shape))
    throw tensor::value_error("the nested lists differ in length");
  return ops::constant(Array::from_doubles(dtype, shape, elements));
}

Tensor tensor_from(const Function& function, const Items& arguments) {
  const Item result = function(arguments);
  return result.tensor ? result.tensor : as_tensor(result, DType::float32);
}

}  // namespace whygrad::layers
