#include "importers/dsl/tensors/array_view.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "engine/autodiff/backstage.hpp"
#include "engine/ops/core.hpp"
#include "engine/tensor/movement.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/tensors/tensor_object.hpp"

namespace whygrad::dsl {
namespace {

// `a = a[1:]` in a loop makes a chain of views. Past this length, one is hung directly below the array.
constexpr int longest_view_chain = 32;

TensorObject& array_of(const Value& value) { return static_cast<TensorObject&>(*value.object()); }

// Where `rearrange` puts each of `positions`, out of the Trace's sight.
Array rearranged_positions(const Rearrangement& rearrange, const Array& positions) {
  Array result;
  autodiff::untraced([&] { result = rearrange(autodiff::constant(positions)).array(); });
  return result;
}

Array numbered_elements(const Shape& shape) {
  Array numbers = Array::uninitialized(DType::int64, shape);
  std::iota(numbers.mutable_data<std::int64_t>(), numbers.mutable_data<std::int64_t>() + numbers.size(), 0);
  return numbers;
}

// Whether each step along an axis moves as far as the first does.
bool has_strides(const Array& positions) {
  const auto* at = positions.data<std::int64_t>();
  const Shape steps = tensor::strides_of(positions.shape());
  for (std::int64_t axis = 0; axis < positions.rank(); ++axis) {
    const std::int64_t step = steps[axis];
    for (std::int64_t i = 0; i < positions.size(); ++i) {
      if (i / step % positions.shape()[axis] > 0 && at[i] - at[i - step] != at[step] - at[0]) return false;
    }
  }
  return true;
}

bool is_one_run(const Array& positions) {
  const auto* at = positions.data<std::int64_t>();
  const auto* end = at + positions.size();
  return std::adjacent_find(at, end, [](std::int64_t a, std::int64_t b) { return b != a + 1; }) == end;
}

// `a[2]`, `a[2, 5:9]`
bool keeps_contiguity(const std::vector<ops::Index>& indices) {
  const auto other = std::find_if(indices.begin(), indices.end(), [](const ops::Index& index) {
    return index.kind != ops::Index::Kind::element;
  });
  return other == indices.end() || (other + 1 == indices.end() && other->step == 1);
}

class ArrayView final : public TensorObject {
 public:
  ArrayView(Tensor elements, const Value& base, Rearrangement rearrange, Sharing sharing,
            std::optional<std::vector<ops::Index>> slice = {})
      : TensorObject(std::move(elements)),
        base_(base),
        rearrange_(std::move(rearrange)),
        slice_(std::move(slice)),
        sharing_(sharing),
        base_key_(base.tensor().key()) {
    const ArrayView* parent = base_view();
    root_ = parent != nullptr ? parent->root_ : &array_of(base);
    writes_seen_ = root_->writes;
    depth_ = parent != nullptr ? parent->depth_ + 1 : 1;
    const bool from_contiguous = parent == nullptr || parent->contiguous_;
    if (from_contiguous || !reshapes()) shares_ = true;
    contiguous_ = from_contiguous && (reshapes() || (slice_ && keeps_contiguity(*slice_)));
    if (depth_ > longest_view_chain) shorten_chain();
  }

  Tensor current() const override {
    if (writes_seen_ == root_->writes) return tensor_;
    const Tensor base = base_.tensor();
    Tensor elements = tensor_;
    if (base.key() != base_key_ && shares()) {
      const OpGuard op("[]");
      const autodiff::HomeGuard host(trace::Home::host);
      elements = rearrange_(base);
    }
    // What a rehearsal computes has no place in the Trace, so it is not kept.
    if (!Execution::current().context.rehearsing()) catch_up(elements, base.key());
    return elements;
  }

  void edit(const Edit& change) override {
    if (sharing_ == Sharing::read_only) throw Error("ValueError", "assignment destination is read-only");
    before_change();
    Tensor elements = current();
    if (!shares()) {
      tensor_ = std::exchange(elements, {});
      change(tensor_);
      ++root_->writes;
      return;
    }
    change(elements);
    const autodiff::HomeGuard host(trace::Home::host);
    array_of(base_).edit([&](Tensor& whole) { write_back(whole, elements); });
    catch_up(elements, base_.tensor().key());
  }

 private:
  const ArrayView* base_view() const { return base_.as<ArrayView>(); }
  bool reshapes() const { return sharing_ >= Sharing::if_strided; }

  void catch_up(const Tensor& elements, autodiff::Key base_key) const {
    tensor_ = elements;
    base_key_ = base_key;
    writes_seen_ = root_->writes;
  }

  void write_back(Tensor& whole, const Tensor& elements) const {
    if (slice_) return ops::strided_assign(whole, *slice_, elements);
    const Shape shape = whole.shape();
    if (reshapes()) {
      whole = ops::reshape(elements, shape);
      return;
    }
    const Array places =
        rearranged_positions(rearrange_, numbered_elements(shape)).reshaped({elements.size(), 1});
    whole = ops::reshape(
        ops::tensor_scatter_nd_update(ops::reshape(whole, {whole.size()}), autodiff::constant(places),
                                      ops::reshape(elements, {elements.size()})),
        shape);
  }

  // Of its elements, within the nearest array above it that has its own.
  Array positions() const {
    const ArrayView* parent = base_view();
    return rearranged_positions(rearrange_, parent != nullptr && parent->shares()
                                                ? parent->positions()
                                                : numbered_elements(base_.tensor().shape()));
  }

  // It matters only once something is written, which is when it is worked out.
  bool shares() const {
    if (!shares_)
      shares_ = sharing_ == Sharing::if_strided ? has_strides(positions()) : is_one_run(positions());
    return *shares_;
  }

  void shorten_chain() {
    const bool shared = shares();
    const Array places = shared ? positions() : Array();
    Value owner = base_;
    for (const ArrayView* above = base_view(); above != nullptr && above->shares();
         above = above->base_view()) {
      if (above->sharing_ == Sharing::read_only && shared) sharing_ = Sharing::read_only;
      owner = above->base_;
    }
    base_ = shared ? owner : Value(root_);
    depth_ = base_view() != nullptr ? base_view()->depth_ + 1 : 1;
    if (!shared) return;
    base_key_ = base_.tensor().key();
    slice_.reset();
    if (reshapes()) sharing_ = Sharing::always;
    rearrange_ = [places](const Tensor& whole) {
      return ops::gather(ops::reshape(whole, {whole.size()}), autodiff::constant(places));
    };
  }

  Value base_;
  TensorObject* root_;  // the array that the family began with, which `base_` keeps alive
  Rearrangement rearrange_;
  std::optional<std::vector<ops::Index>> slice_;
  Sharing sharing_;
  int depth_;
  bool contiguous_;  // false if it is not known
  mutable std::optional<bool> shares_;
  mutable autodiff::Key base_key_;
  mutable std::uint32_t writes_seen_;
};

}  // namespace

Value array_view(const Value& base, Rearrangement rearrange, Sharing sharing) {
  const Tensor whole = to_array(base);
  Tensor elements = rearrange(whole);
  if (!base.is(Kind::array) || whole.rank() == 0 || elements.rank() == 0) return elements;
  return make<ArrayView>(std::move(elements), base, std::move(rearrange), sharing);
}

Value array_slice(const Value& base, Tensor slice, std::vector<ops::Index> indices) {
  Rearrangement rearrange = [indices](const Tensor& whole) { return ops::strided_slice(whole, indices); };
  return make<ArrayView>(std::move(slice), base, std::move(rearrange), Sharing::always, std::move(indices));
}

}  // namespace whygrad::dsl
