#include <algorithm>
#include <numeric>

#include "engine/ops/core.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"
#include "importers/dsl/runtime/stage.hpp"
#include "importers/dsl/tensors/array_view.hpp"
#include "importers/dsl/tensors/tensor_object.hpp"

namespace whygrad::dsl {
namespace {

using ops::Index;
using trace::Home;

// It writes through to its variable: `v[0].assign(1.0)`.
class VariableSlice final : public TensorObject {
 public:
  VariableSlice(Tensor slice, Value variable, std::vector<Index> indices)
      : TensorObject(std::move(slice)), variable_(std::move(variable)), indices_(std::move(indices)) {}

  std::string_view class_path() const override { return "types.VariableSlice"; }
  void store(const Tensor& contents) override {
    const autodiff::HomeGuard home(Home::framework);
    tensor_like(variable_).store(ops::strided_update(variable_.tensor(), indices_, contents));
  }

 private:
  Value variable_;
  std::vector<Index> indices_;
};

Values index_parts(const Value& index, bool numpy) {
  return index.is(Kind::tuple) || (index.is(Kind::list) && !numpy) ? index.items() : Values{index};
}

bool is_mask(const Value& part) { return part.is_tensor() && part.tensor().dtype() == DType::boolean; }

bool is_array_index(const Value& part) {
  return part.is_sequence() || part.as<Range>() != nullptr || (part.is_tensor() && part.tensor().rank() > 0);
}

// `operands` gets the tensors that were read as numbers.
Index basic_index(const Value& part, Tensors& operands) {
  if (part.is_none()) return {Index::Kind::new_axis};
  if (part.is(Kind::ellipsis)) return {Index::Kind::ellipsis};
  const auto position = [&](const Value& value) -> std::optional<std::int64_t> {
    if (value.is_none()) return std::nullopt;
    if (!value.is_integer() &&
        (!value.is_tensor() || is_array_index(value) || !tensor::is_integer(value.tensor().dtype()))) {
      throw Error(
          "TypeError",
          fmt::format(
              "only integers, slices, `...`, `None` and scalar integer tensors are valid indices, got {}",
              clipped(repr(value))),
          is_array_index(value) ? "to pick several positions of a tensor, use `tf.gather`" : "");
    }
    gather_origins(value, operands);
    return to_integer(value);
  };
  const auto* slice = part.as<Slice>();
  if (slice == nullptr) return {Index::Kind::element, position(part)};
  return {Index::Kind::range, position(slice->start), position(slice->stop),
          position(slice->step).value_or(1)};
}

std::vector<Index> basic_indices(const Values& parts, Tensors& operands) {
  std::vector<Index> indices;
  for (const Value& part : parts) indices.push_back(basic_index(part, operands));
  return indices;
}

// NumPy's indexing by arrays and masks: slices first, and then one gather along all the indexed axes.
class ArrayIndex {
 public:
  ArrayIndex(const Values& parts, const Shape& shape) {
    const Values expanded = without_masks(parts);
    const auto takes_axis = [](const Value& part) { return !part.is_none() && !part.is(Kind::ellipsis); };
    const std::int64_t skipped =
        std::ssize(shape) - std::count_if(expanded.begin(), expanded.end(), takes_axis);
    if (skipped < 0)
      throw error("IndexError", "too many indices for an array of shape {}", tensor::describe(shape));
    std::int64_t axis = 0;
    Tensors unused;
    for (const Value& part : expanded) {
      const bool gathers = part.is_integer() || part.is_tensor();
      slices_.push_back(gathers ? Index{} : basic_index(part, unused));
      if (gathers) {
        axes_.push_back(axis);
        positions_.push_back(to_array(part));
      }
      axis += part.is(Kind::ellipsis) ? skipped : 1;
    }
  }

  Tensor select(const Tensor& array) const {
    if (picks_blocks()) return ops::gather_nd(array, coordinates(array));
    const Tensor sliced = ops::strided_slice(array, slices_);
    Axes order = axes_;
    for (std::int64_t axis = 0; axis < sliced.rank(); ++axis) {
      if (std::find(axes_.begin(), axes_.end(), axis) == axes_.end()) order.push_back(axis);
    }
    const Tensor rows = coordinates(sliced);
    Tensor gathered = ops::gather_nd(ops::transpose(sliced, order), rows);
    // Indexed axes that are neighbours stay in their place; others go to the front.
    if (axes_.front() == 0 || axes_.back() - axes_.front() + 1 != std::ssize(axes_)) return gathered;
    Axes back(gathered.rank());
    std::iota(back.begin(), back.end(), 0);
    const auto moved = back.begin() + (rows.rank() - 1);
    std::rotate(back.begin(), moved, moved + axes_.front());
    return ops::transpose(gathered, back);
  }

  void assign(Tensor& array, const Tensor& value) const {
    if (picks_blocks()) return ops::scatter_assign(array, coordinates(array), value);
    std::vector<std::int64_t> numbering(array.size());
    std::iota(numbering.begin(), numbering.end(), 0);
    const Tensor places =
        select(autodiff::constant(Array::from_integers(DType::int64, array.shape(), numbering)));
    const Tensor flat = ops::reshape(array, {array.size()});
    const Tensor rows = ops::reshape(places, {places.size(), 1});
    const Tensor updates = ops::reshape(ops::broadcast_to(value, places.shape()), {places.size()});
    array = ops::reshape(ops::tensor_scatter_nd_update(flat, rows, updates), array.shape());
  }

 private:
  // `a[rows]`, `a[i, columns, :]`: only leading axes are indexed, so the rest of the array need not be
  // touched.
  bool picks_blocks() const {
    return axes_.back() + 1 == std::ssize(axes_) &&
           std::all_of(slices_.begin(), slices_.end(), [](const Index& index) {
             return index.kind == Index::Kind::range && !index.start && !index.stop && index.step == 1;
           });
  }

  // A mask becomes the coordinates of its true elements, one array for each axis.
  static Values without_masks(const Values& parts) {
    Values expanded;
    for (const Value& given : parts) {
      const Value part = is_array_index(given) ? Value(to_array(given)) : given;
      if (!is_mask(part) || part.tensor().rank() == 0) {
        expanded.push_back(part);
        continue;
      }
      for (const Tensor& column : ops::unstack(ops::where(part.tensor()), 1)) expanded.emplace_back(column);
    }
    return expanded;
  }

  Tensor coordinates(const Tensor& sliced) const {
    Shape common;
    for (const Tensor& positions : positions_) {
      const std::optional<Shape> wider = tensor::broadcast_shapes(common, positions.shape());
      if (!wider) throw Error("IndexError", "the index arrays could not be broadcast together");
      common = *wider;
    }
    Tensors columns;
    for (std::size_t index = 0; index < positions_.size(); ++index) {
      columns.push_back(
          ops::broadcast_to(from_the_front(positions_[index], sliced.extent(axes_[index])), common));
    }
    return ops::stack(columns, -1);
  }

  static Tensor from_the_front(const Tensor& positions, std::int64_t extent) {
    if (positions.size() > 0 && !tensor::is_integer(positions.dtype())) {
      throw Error("IndexError", "arrays used as indices must be of integer or boolean type");
    }
    const Tensor wide = ops::cast(positions, DType::int64);
    for (const std::int64_t position : wide.array().to_integers()) position_in(position, extent, "array");
    return ops::floor_mod(wide,
                          ops::scalar(static_cast<double>(std::max<std::int64_t>(extent, 1)), DType::int64));
  }

  std::vector<Index> slices_;
  Axes axes_;  // of the sliced array
  Tensors positions_;
};

}  // namespace

Value TensorLike::item(const Value& index) {
  if (GraphBuilder* graph = kind() != Kind::array ? graph_builder() : nullptr)
    return graph->operate({Value(this), index},
                          [](const Values& known) { return dsl::item(known[0], known[1]); });
  const Tensor x = current();
  const bool numpy = kind() == Kind::array;
  const OpGuard op("[]");
  const autodiff::HomeGuard home(x.home());
  if (!numpy && is_mask(index)) return ops::boolean_mask(x, to_tensor(index));
  const Values parts = index_parts(index, numpy);
  if (numpy && std::any_of(parts.begin(), parts.end(), is_array_index))
    return ArrayIndex(parts, x.shape()).select(x);

  Tensors operands;
  std::vector<Index> indices = basic_indices(parts, operands);
  const auto take_slice = [&] { return ops::strided_slice(x, indices); };
  Tensor slice = numpy ? raising("IndexError", take_slice) : take_slice();
  if (!operands.empty() && slice.id() != x.id()) autodiff::add_operands(slice, operands);
  if (kind() == Kind::tensor || (numpy && slice.rank() == 0) || slice.is_variable()) return slice;
  if (numpy) return array_slice(Value(this), std::move(slice), std::move(indices));
  return make<VariableSlice>(std::move(slice), Value(this), std::move(indices));
}

void TensorLike::set_item(const Value& index, const Value& value) {
  if (kind() != Kind::array) {
    throw Error(
        "TypeError", fmt::format("'{}' object does not support item assignment", type_name(Value(this))),
        "use `tf.tensor_scatter_nd_update` or `tf.where` to make a changed copy, which keeps the gradient");
  }
  const OpGuard op("[]=");
  const autodiff::HomeGuard home(Home::host);
  const DType dtype = current().dtype();
  const Tensor contents = to_array(value, dtype);
  const Values parts = index_parts(index, true);
  auto& array = static_cast<TensorObject&>(*this);
  if (std::any_of(parts.begin(), parts.end(), is_array_index)) {
    const ArrayIndex places(parts, current().shape());
    return array.edit([&](Tensor& x) { places.assign(x, contents); });
  }
  Tensors operands;
  const std::vector<Index> indices = basic_indices(parts, operands);
  array.edit([&](Tensor& x) {
    ops::strided_assign(x, indices, contents);
    if (!operands.empty()) autodiff::add_operands(x, operands);
  });
}

}  // namespace whygrad::dsl
