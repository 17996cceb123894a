#include "engine/tensor/assignment.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

namespace whygrad::tensor {
namespace {

// The search starts where the last write did, since a fill that goes in order has left the rest as it was.
bool still_holds(const Array& x, double value, std::int64_t start) {
  return visit_arithmetic(x.dtype(), [&]<typename T>(T) {
    const T* first = x.data<T>();
    const auto matches = [value](T element) { return static_cast<double>(element) == value; };
    return std::any_of(first + start, first + x.size(), matches) ||
           std::any_of(first, first + start, matches);
  });
}

// Nothing where rounding or a lost extreme would make it inexact.
std::optional<Summary> summary_after(const Array& x, Summary whole, const Array& removed, const Array& added,
                                     std::int64_t start) {
  const Summary out = removed.summary();
  const Summary in = added.summary();
  const bool finite = whole.nans + whole.infinities + in.nans + in.infinities == 0;
  if (!finite || out.norm > whole.norm / 2 || std::max(whole.norm, in.norm) > 1e150) return std::nullopt;
  whole.zeros += in.zeros - out.zeros;
  const auto remains = [&](double extreme) {
    return extreme == 0 ? whole.zeros > 0 : still_holds(x, extreme, start);
  };
  if (out.min == whole.min && in.min > whole.min && !remains(whole.min)) return std::nullopt;
  if (out.max == whole.max && in.max < whole.max && !remains(whole.max)) return std::nullopt;
  whole.min = std::min(whole.min, in.min);
  whole.max = std::max(whole.max, in.max);
  whole.mean += (in.mean - out.mean) * static_cast<double>(added.size()) / static_cast<double>(x.size());
  whole.norm = std::hypot(std::sqrt(whole.norm * whole.norm - out.norm * out.norm), in.norm);
  return whole;
}

// `read` gives each element that `write` changes, once.
template <typename Read, typename Write>
void assign_part(Array& target, std::int64_t count, std::int64_t start, const Read& read,
                 const Write& write) {
  if (count == 0) return;
  if (!target.is_exclusive()) target = target.clone();
  std::optional<Summary>* const kept = target.kept_summary();
  const std::optional<Summary> before = kept != nullptr ? std::exchange(*kept, std::nullopt) : std::nullopt;
  if (!before || target.dtype() == DType::string || count > target.size() / 16) return write();
  const Array removed = read();
  write();
  *kept = summary_after(target, *before, removed, read(), start);
}

}  // namespace

void assign_window(Array& target, const Window& window, const Array& values) {
  assign_part(
      target, values.size(), window.offset, [&] { return read_window(target, window); },
      [&] { write_window(target, window, values); });
}

void assign_blocks(Array& target, const Blocks& blocks, const Array& values) {
  std::vector<std::int64_t> numbers = blocks.numbers.to_integers();
  if (numbers.empty()) return;
  std::sort(numbers.begin(), numbers.end());
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
  const Blocks distinct{Array::from_integers(DType::int64, {std::ssize(numbers)}, numbers), blocks.length};
  assign_part(
      target, values.size(), numbers.front() * blocks.length,
      [&] {
        return read_blocks(target, distinct, {std::ssize(numbers), blocks.length});
      },
      [&] { write_blocks(target, blocks, values, Scatter::replace); });
}

}  // namespace whygrad::tensor
