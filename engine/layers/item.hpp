#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/autodiff/tensor.hpp"

namespace whygrad::layers {

using autodiff::Tensor;
using autodiff::Tensors;
using tensor::Array;
using tensor::Axes;
using tensor::DType;
using tensor::Shape;

class Layer;
struct Placeholder;
struct Item;

// The members of a list or a dict, or the arguments of a call, where those with a key are keywords.
using Items = std::vector<Item>;
// An activation, an initializer, a loss: ours, or one that the model wrote.
using Function = std::function<Item(const Items& arguments)>;

// Anything that configures a layer, enters it or leaves it.
struct Item {
  enum class Kind : std::uint8_t {
    none,
    boolean,
    integer,
    real,
    text,
    list,
    dict,
    tensor,
    placeholder,
    layer,
    function
  };

  Item();
  Item(bool flag);
  Item(int integer);
  Item(std::int64_t integer);
  Item(double real);
  Item(std::string words);
  Item(const char* words);
  Item(Tensor value);  // None if it is empty
  Item(const Tensors& values);
  Item(const Placeholder* value);
  Item(Layer* value);
  explicit Item(Function value);
  static Item list(Items members);
  static Item dict(Items members);
  static Item of_shape(const Shape& shape);  // -1 is None

  // Defined out of line, as nearly every statement of this folder makes one.
  Item(const Item& other);
  Item(Item&& other) noexcept;
  Item& operator=(const Item& other);
  Item& operator=(Item&& other) noexcept;
  ~Item();

  bool is(Kind wanted) const { return kind == wanted; }
  bool is_none() const { return kind == Kind::none; }
  bool is_number() const { return kind >= Kind::boolean && kind <= Kind::real; }
  bool is_nested() const { return kind == Kind::list || kind == Kind::dict; }
  Item named(std::string name) const;
  // None if there is no such member.
  const Item& operator[](std::string_view name) const;
  // For messages.
  std::string describe() const;

  Kind kind = Kind::none;
  std::string key;
  double number = 0;
  std::string text;
  Items items;
  Tensor tensor;
  const Placeholder* placeholder = nullptr;
  Layer* layer = nullptr;
  Function function;
};

// Dicts are gone through by sorted key, as Keras does.
Items leaves(const Item& nest);
Item map_leaves(const Item& nest, const std::function<Item(const Item&)>& change);
Tensors tensors_in(const Item& nest);

// A tensor, cast to `dtype`, or a constant made of a number or of nested lists.
Tensor as_tensor(const Item& item, DType dtype);
// Calls a function that gives one tensor.
Tensor tensor_from(const Function& function, const Items& arguments);

}  // namespace whygrad::layers
