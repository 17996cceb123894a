#include "engine/autodiff/records.hpp"

#include <algorithm>
#include <utility>

namespace whygrad::autodiff {

void Records::add(HeardOp op) {
  const bool has_user_op = op.user_op != nullptr;
  if (has_user_op) user_ops_[ops_.size()] = std::move(op.user_op);
  ops_.push_back({std::move(op.rule), op.node, static_cast<std::uint32_t>(operands_.size()),
                  static_cast<std::uint32_t>(op.inputs.size()), op.flow, op.home, op.junction, has_user_op});
  keep(op.inputs, op.reads == Reads::everything || op.reads == Reads::inputs);
  keep(op.results, op.reads == Reads::everything || op.reads == Reads::results);
}

void Records::keep(std::span<const Tensor> tensors, bool with_elements) {
  for (const Tensor& x : tensors) {
    const std::size_t slot = with_elements ? arrays_.size() : outline_slot(x.array());
    if (with_elements) arrays_.push_back(x.array());
    operands_.push_back({x.key(), x.id(), static_cast<std::uint32_t>(slot), with_elements ? 0U : 1U,
                         static_cast<std::uint32_t>(x.home())});
  }
}

// A loop goes through the same few shapes again and again.
std::size_t Records::outline_slot(const Array& array) {
  constexpr std::size_t most_searched = 8;
  for (std::size_t back = 1; back <= std::min(most_searched, outlines_.size()); ++back) {
    const Array& known = outlines_[outlines_.size() - back];
    if (known.dtype() == array.dtype() && known.shape() == array.shape()) return outlines_.size() - back;
  }
  outlines_.push_back(array.outline());
  return outlines_.size() - 1;
}

void Records::read(std::size_t position, Record& record) const {
  const Op& op = ops_[position];
  record.node = op.node;
  record.flow = op.flow;
  record.home = op.home;
  record.junction = op.junction;
  record.input_count = op.input_count;
  record.rule = &op.rule;
  record.user_op = op.has_user_op ? user_ops_.at(position) : nullptr;
  record.tensors.clear();
  const std::size_t end = position + 1 < ops_.size() ? ops_[position + 1].first_operand : operands_.size();
  for (std::size_t at = op.first_operand; at < end; ++at) {
    const Operand& x = operands_[at];
    record.tensors.emplace_back(x.is_outline != 0 ? outlines_[x.slot] : arrays_[x.slot], x.key, x.id,
                                static_cast<Home>(x.home));
  }
}

void Records::drop_from(std::size_t position) {
  for (; ops_.size() > position; ops_.pop_back()) {
    for (; operands_.size() > ops_.back().first_operand; operands_.pop_back()) {
      if (operands_.back().is_outline == 0) arrays_.pop_back();
    }
    if (ops_.back().has_user_op) user_ops_.erase(ops_.size() - 1);
  }
}

}  // namespace whygrad::autodiff
