#include <algorithm>
#include <cctype>
#include <map>

#include <fmt/core.h>

#include "engine/autodiff/primitives.hpp"
#include "engine/ops/contraction.hpp"
#include "engine/ops/products.hpp"

namespace whygrad::ops {
namespace {

// A letter is its own label. The axes under `...` are -1, -2 and so on from the last.
class Equation {
 public:
  Equation(std::string_view text, const Tensors& operands) : text_(text) {
    std::erase(text_, ' ');
    const std::size_t arrow = std::min(text_.find("->"), text_.size());
    std::size_t start = 0;
    for (const Tensor& operand : operands) {
      if (start > arrow) throw error("has fewer terms than there are operands");
      const std::size_t end = std::min(text_.find(',', start), arrow);
      add_input(text_.substr(start, end - start), operand.shape());
      start = end + 1;
    }
    if (start <= arrow) throw error("has more terms than there are operands");
    output = arrow < text_.size() ? parse_term(text_.substr(arrow + 2), ellipsis_rank_) : implicit_output();
    for (const std::int64_t label : output) {
      if (!uses_.contains(label) || std::count(output.begin(), output.end(), label) > 1)
        throw error("has an output label that is repeated or in no input");
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) free_broadcast_axes(inputs[i], operands[i].shape());
  }

  std::vector<Labels> inputs;
  Labels output;

 private:
  struct Use {
    std::int64_t extent = 1;
    int count = 0;
  };

  tensor::Error error(std::string_view problem) const {
    return tensor::invalid_argument(fmt::format("`Einsum`: the equation `{}` {}", text_, problem));
  }

  Labels parse_term(std::string_view term, std::int64_t ellipsis_rank) const {
    const std::size_t dots = term.find("...");
    Labels labels;
    for (std::size_t at = 0; at < term.size(); at += at == dots ? 3 : 1) {
      for (std::int64_t label = -ellipsis_rank; at == dots && label < 0; ++label) labels.push_back(label);
      if (at == dots) continue;
      if (std::isalpha(static_cast<unsigned char>(term[at])) == 0)
        throw error("may hold only letters, commas, `...` and `->`");
      labels.push_back(term[at]);
    }
    return labels;
  }

  void add_input(const std::string& term, const Shape& shape) {
    const Labels labels = parse_term(term, std::ssize(shape) - std::ssize(parse_term(term, 0)));
    if (labels.size() != shape.size())
      throw error(fmt::format("has the term `{}` for shape {}", term, tensor::describe(shape)));
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const std::int64_t label = labels[axis];
      Use& use = uses_[label];
      const bool broadcasts = label < 0 && (use.extent == 1 || shape[axis] == 1);
      if (use.count > 0 && use.extent != shape[axis] && !broadcasts) {
        throw error(fmt::format("gives one label the extents {} and {}, the latter in shape {}", use.extent,
                                shape[axis], tensor::describe(shape)));
      }
      if (use.extent == 1) use.extent = shape[axis];
      ++use.count;
      ellipsis_rank_ = std::max(ellipsis_rank_, -label);
    }
    inputs.push_back(labels);
  }

  Labels implicit_output() const {
    Labels labels;
    for (const auto& [label, use] : uses_) {
      if (label < 0 || use.count == 1) labels.push_back(label);
    }
    return labels;
  }

  // An axis of 1 that broadcasts gets a label of its own, and so is summed away.
  void free_broadcast_axes(Labels& labels, const Shape& shape) {
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] != uses_[labels[axis]].extent) labels[axis] = spare_label_++;
    }
  }

  std::string text_;
  std::map<std::int64_t, Use> uses_;
  std::int64_t ellipsis_rank_ = 0;
  std::int64_t spare_label_ = 256;
};

// A label that a term repeats stands for a diagonal.
void take_diagonals(Tensor& operand, Labels& labels) {
  const Shape strides = tensor::strides_of(operand.shape());
  tensor::Window diagonal;
  Labels distinct;
  for (std::size_t axis = 0; axis < labels.size(); ++axis) {
    const std::size_t place = std::find(distinct.begin(), distinct.end(), labels[axis]) - distinct.begin();
    if (place == distinct.size()) {
      distinct.push_back(labels[axis]);
      diagonal.shape.push_back(operand.shape()[axis]);
      diagonal.strides.push_back(0);
    }
    diagonal.strides[place] += strides[axis];
  }
  if (distinct != labels)
    operand = autodiff::primitives::read_window("StridedSlice", operand, diagonal, diagonal.shape);
  labels = distinct;
}

}  // namespace

Tensor einsum(std::string_view equation, const Tensors& operands) {
  Equation parsed(equation, operands);
  Tensors factors = operands;
  for (std::size_t i = 0; i < factors.size(); ++i) take_diagonals(factors[i], parsed.inputs[i]);
  return contract(factors, parsed.inputs, parsed.output);
}

}  // namespace whygrad::ops
