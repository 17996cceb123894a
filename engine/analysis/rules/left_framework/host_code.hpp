#pragma once

#include <cstdint>
#include <optional>

#include "engine/analysis/cures/spellings.hpp"
#include "engine/analysis/ops/counterparts.hpp"

// What the text alone says about code that computes with NumPy and Python's numbers.
namespace whygrad::analysis::cures {

enum class HostKind : std::uint8_t { number, array, listed };  // `listed`: in a list, as from `.tolist()`

// `x.detach().cpu().numpy()`, `float(x)`, or the call of a function that does no more than that.
struct Conversion {
  const Expr* tensor = nullptr;
  HostKind kind = HostKind::array;
};
std::optional<Conversion> conversion_at(Place place);
// `x`, of `x.detach().cpu()`: what PyTorch asks for before it hands out a tensor's numbers.
const Expr* without_preparations(Place place);

// `torch.tensor(x)`, `tf.constant(x)`, or the call of a function that does no more than that.
struct Construction {
  const Expr* data = nullptr;
  std::string dtype;  // empty unless it is given
};
std::optional<Construction> construction_at(Place place);

// The call of a function of NumPy, SciPy, scikit-learn or `math`.
bool is_host_call(Place place);
// The row of that call, or of an array's method or attribute.
const HostFunction* host_function_at(Place place);
// A call of that row gives one number.
bool reduces_to_number(Place place);

// Empty if the text does not tell, and for a tensor.
std::optional<HostKind> host_kind_of(Place place);
// A list or a tuple, or a name that is set to one.
bool is_python_list(Place place);

}  // namespace whygrad::analysis::cures
