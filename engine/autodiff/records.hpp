#pragma once

#include <deque>
#include <map>
#include <vector>

#include "engine/autodiff/record.hpp"

namespace whygrad::autodiff {

// An op as a tape hears it.
struct HeardOp {
  trace::NodeId node = trace::NodeId::none;
  trace::Flow flow = trace::Flow::differentiable;
  Home home = Home::framework;
  std::span<const Tensor> inputs;
  std::span<const Tensor> results;
  Reads reads = Reads::everything;
  Junction junction = Junction::none;
  Rule rule;
  std::shared_ptr<const UserOp> user_op;
};

// The ops that one tape has heard, in order. An unrolled model puts a million on it, so they are packed, with
// no allocation of their own. Tensors do not point back at them, so freeing a tape never recurses.
class Records {
 public:
  std::size_t size() const { return ops_.size(); }
  void add(HeardOp op);
  // Unpacks one op. Its rule stays in place until that op is dropped.
  void read(std::size_t position, Record& record) const;
  void drop_from(std::size_t position);

 private:
  struct Op {
    Rule rule;
    trace::NodeId node;
    std::uint32_t first_operand;
    std::uint32_t input_count;
    trace::Flow flow;
    Home home;
    Junction junction;
    bool has_user_op;
  };

  struct Operand {
    Key key;
    trace::ValueId id;
    std::uint32_t slot : 29;  // in `outlines_` or in `arrays_`
    std::uint32_t is_outline : 1;
    std::uint32_t home : 2;
  };

  void keep(std::span<const Tensor> tensors, bool with_elements);
  std::size_t outline_slot(const Array& array);

  std::deque<Op> ops_;
  std::deque<Operand> operands_;  // each op's inputs, then its results
  std::deque<Array> arrays_;
  std::vector<Array> outlines_;
  std::map<std::size_t, std::shared_ptr<const UserOp>> user_ops_;  // by position
};

}  // namespace whygrad::autodiff
