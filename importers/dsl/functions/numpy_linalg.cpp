// NumPy's products, norms and factorizations.
#include <algorithm>
#include <cmath>

#include "engine/ops/diagonals.hpp"
#include "engine/ops/linalg.hpp"
#include "importers/dsl/functions/numpy_common.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/operators.hpp"

namespace whygrad::dsl {
namespace {

Tensor np_dot(const Tensor& a, const Tensor& b) {
  if (a.rank() == 0 || b.rank() == 0) return a * b;
  return ops::tensordot(a, b, {a.rank() - 1}, {std::max<std::int64_t>(b.rank() - 2, 0)});
}

Tensor np_inner(const Tensor& a, const Tensor& b) {
  return a.rank() == 0 || b.rank() == 0 ? a * b : ops::tensordot(a, b, {a.rank() - 1}, {b.rank() - 1});
}

Tensor np_kron(const Tensor& a, const Tensor& b) {
  const Shape outer = with_rank_at_least(a, b.rank()).shape();
  const Shape inner = with_rank_at_least(b, a.rank()).shape();
  Shape spread_a;
  Shape spread_b;
  Shape shape;
  for (std::size_t axis = 0; axis < outer.size(); ++axis) {
    spread_a.insert(spread_a.end(), {outer[axis], 1});
    spread_b.insert(spread_b.end(), {1, inner[axis]});
    shape.push_back(outer[axis] * inner[axis]);
  }
  return ops::reshape(ops::reshape(a, spread_a) * ops::reshape(b, spread_b), shape);
}

Tensor diagonal_between(const Tensor& x, std::int64_t offset, std::int64_t first, std::int64_t second) {
  const std::int64_t rows = tensor::resolve_axis("np.diagonal", first, x.rank());
  const std::int64_t columns = tensor::resolve_axis("np.diagonal", second, x.rank());
  if (rows == columns) throw tensor::value_error("a diagonal needs two different axes");
  const Tensor matrices = move_axis(move_axis(x, rows, -1), columns > rows ? columns - 1 : columns, -1);
  return ops::matrix_diag_part(matrices, offset);
}

Value np_diagonal(const Args& args) {
  return view_of<Sharing::read_only>(args, diagonal_between, args.integer("offset"), args.integer("axis1"),
                                     args.integer("axis2"));
}

Tensor np_vector_norm(const Tensor& x, double order, const ops::ReducedAxes& axes, bool keepdims) {
  if (order > 0) return ops::norm(x, order, axes, keepdims);
  if (order == 0) return ops::cast(ops::count_nonzero(x, axes, keepdims), x.dtype());
  return 1 / ops::norm(1 / x, -order, axes, keepdims);
}

Tensor np_norm(const Args& args) {
  const Tensor x = args.tensor("x");
  const bool keepdims = args.flag("keepdims");
  if (!args.has("ord")) return ops::norm(x, 2, args.axes("axis"), keepdims);
  const Axes axes = integers_or(args, "axis", axes_in_order(x.rank()));
  if (axes.size() == 1) return np_vector_norm(x, args.number("ord"), axes, keepdims);
  if (axes.size() != 2) throw bad_value(args, "an order needs a vector or a matrix");
  if (!args["ord"].is_text()) return ops::matrix_norm(x, args.number("ord"), axes[0], axes[1], keepdims);
  if (choice_of(args, "ord", {"fro", "nuc"}) == 0) return ops::norm(x, 2, axes, keepdims);
  args.require_default("axis");
  return ops::reduce_sum(ops::expand_dims(ops::singular_values(x), 0), {}, keepdims);
}

Tensor np_solve(const Tensor& a, const Tensor& b) {
  return raising("LinAlgError", [&] {
    return b.rank() == 1 ? ops::squeeze(ops::solve(a, ops::expand_dims(b, -1)), {-1}) : ops::solve(a, b);
  });
}

Tensor np_inv(const Tensor& x) {
  return raising("LinAlgError", [&] { return ops::matrix_inverse(x); });
}

Tensor np_cholesky(const Tensor& x) {
  Tensor factor = ops::cholesky(x);
  if (factor.array().summary().nans > 0)
    throw Error("LinAlgError", "the matrix is not positive definite")
        .provoked_by(tensor::Provocation::invalid_values);
  return factor;
}

Value np_svd(const Args& args) {
  if (!args.flag("compute_uv")) return ops::singular_values(args.tensor("a"));
  const Tensors factors = ops::svd(args.tensor("a"), args.flag("full_matrices"));
  return make_named_tuple("SVDResult", {"U", "S", "Vh"},
                          {factors[1], factors[0], ops::matrix_transpose(factors[2])});
}

Value np_lstsq(const Args& args) {
  const Tensor a = args.tensor("a");
  const Tensor b = args.tensor("b");
  const double rounding =
      static_cast<double>(std::max(a.extent(0), a.extent(1))) * tensor::epsilon(a.dtype());
  const double cutoff = args.has("rcond") && args.number("rcond") >= 0 ? args.number("rcond") : rounding;
  const Tensor solution = np_dot(ops::pseudo_inverse(a, cutoff), b);
  const Tensor values = ops::singular_values(a);
  const Tensor rank = ops::cast(ops::matrix_rank(a, ops::reduce_max(values) * cutoff), DType::int32);
  const bool overdetermined = rank.array().integer() == a.extent(1) && a.extent(0) > a.extent(1);
  const Tensor residuals = overdetermined
                               ? flattened(ops::reduce_sum(ops::square(np_dot(a, solution) - b), Axes{0}))
                               : ops::zeros({0}, a.dtype());
  return tuple_of({solution, residuals, rank, values});
}

Tensor np_matrix_power(const Tensor& x, std::int64_t power) {
  Tensor base = power < 0 ? np_inv(as_floats(x)) : x;
  Tensor result = ops::eye(x.extent(-1), x.extent(-1), base.dtype());
  for (; power != 0; power /= 2) {
    if (power % 2 != 0) result = ops::matmul(result, base);
    base = ops::matmul(base, base);
  }
  return result;
}

Tensor condition_number(const Tensor& x) {
  const Tensor values = ops::singular_values(x);
  return ops::reduce_max(values, Axes{-1}) / ops::reduce_min(values, Axes{-1});
}

}  // namespace

void add_numpy_linalg(const Table& library) {
  constexpr std::string_view pair = "a: T, b: T";
  constexpr std::string_view diagonal = "a, offset=0, axis1=0, axis2=1";

  const Table np(library, "np");
  np.add("dot ndarray.dot", pair, np_dot);
  np.add("matmul", pair,
         [](const Args& args) { return binary(syntax::BinaryOp::matmul, args.tensor(0), args.tensor(1)); });
  np.add("inner", pair, np_inner);
  np.add("vdot", pair, [](const Tensor& a, const Tensor& b) { return np_dot(flattened(a), flattened(b)); });
  np.add("outer", pair, [](const Tensor& a, const Tensor& b) {
    return ops::reshape(a, {a.size(), 1}) * flattened(b);
  });
  np.add("kron", pair, np_kron);
  np.add("cross", pair, ops::cross);
  np.add("tensordot", "a: T, b: T, axes=2", tensordot_of);
  np.add("einsum", "subscripts, *operands, optimize=False", einsum_of);
  np.add("diagonal ndarray.diagonal", diagonal, np_diagonal);
  np.add("trace ndarray.trace", diagonal,
         [](const Args& args) { return ops::reduce_sum(as_summable(np_diagonal(args).tensor()), Axes{-1}); });

  const Table linalg(library, "np.linalg");
  linalg.add("norm", "x: F, ord=None, axis=None, keepdims=False", np_norm);
  linalg.add("inv", "a: F", np_inv);
  linalg.add("pinv", "a: F, rcond=1e-15", ops::pseudo_inverse);
  linalg.add("solve", "a: F, b: F", np_solve);
  linalg.add("lstsq", "a: F, b: F, rcond=None", np_lstsq);
  linalg.add("det", "a: F", ops::determinant);
  linalg.add("slogdet", "a: F", [](const Args& args) {
    return make_named_tuple("SlogdetResult", {"sign", "logabsdet"},
                            values_of(ops::log_determinant(args.tensor(0))));
  });
  linalg.add("matrix_rank", "A: F, tol=None", ops::matrix_rank);
  linalg.add("matrix_power", "a, n", np_matrix_power);
  linalg.add("cond", "x: F", condition_number);
  linalg.add("cholesky", "a: F", np_cholesky);
  linalg.add("eigvalsh", "a: F", ops::symmetric_eigenvalues);
  linalg.add("eigh", "a: F", [](const Args& args) {
    return make_named_tuple("EighResult", {"eigenvalues", "eigenvectors"},
                            values_of(ops::symmetric_eigen(args.tensor(0))));
  });
  linalg.add("qr", "a: F, mode='reduced'", [](const Args& args) {
    const bool full = choice_of(args, "mode", {"reduced", "complete"}) == 1;
    return make_named_tuple("QRResult", {"Q", "R"}, values_of(ops::qr(args.tensor(0), full)));
  });
  linalg.add("svd", "a: F, full_matrices=True, compute_uv=True", np_svd);
}

}  // namespace whygrad::dsl
