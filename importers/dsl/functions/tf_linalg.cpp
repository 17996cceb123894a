// Products, norms, diagonals and factorizations.
#include <algorithm>

#include "engine/ops/diagonals.hpp"
#include "engine/ops/linalg.hpp"
#include "engine/ops/nn.hpp"
#include "importers/dsl/functions/common.hpp"

namespace whygrad::dsl {
namespace {

Tensor tf_matmul(const Args& args) {
  args.require_default("output_type");
  return ops::matmul(args.tensor("a"), args.tensor("b"), args.flag("transpose_a") || args.flag("adjoint_a"),
                     args.flag("transpose_b") || args.flag("adjoint_b"));
}

Tensor tf_norm_of(const Args& args, const Tensor& x, bool keepdims) {
  const std::optional<Axes> axes = args.axes("axis");
  const bool of_matrices = axes && axes->size() == 2;
  if (axes && !of_matrices && axes->size() != 1)
    throw bad_value(args, "`axis` must be None, one axis or two");
  if (args["ord"].is_text()) {
    if (choice_of(args, "ord", {"euclidean", "fro"}) == 1 && !of_matrices) {
      throw bad_value(args, "the order 'fro' needs two axes");
    }
    return ops::norm(x, 2, axes, keepdims);
  }
  const double order = args.number("ord");
  if (of_matrices) return ops::matrix_norm(x, order, axes->front(), axes->back(), keepdims);
  if (!(order > 0)) throw bad_value(args, "`ord` must be positive");
  return ops::norm(x, order, axes, keepdims);
}

Value tf_normalize(const Args& args) {
  const Tensor x = args.tensor("tensor");
  const Tensor norm = tf_norm_of(args, x, true);
  return tuple_of({x / norm, norm});
}

Tensor tf_diag(const Args& args) {
  const Tensor diagonal = args.tensor("diagonal");
  const std::int64_t offset = args.integer("k");
  const Tensor plain = ops::matrix_diag(diagonal, offset);
  const std::int64_t least_rows = diagonal.extent(-1) + std::max<std::int64_t>(-offset, 0);
  const std::int64_t least_columns = diagonal.extent(-1) + std::max<std::int64_t>(offset, 0);
  std::int64_t rows = args.integer("num_rows");
  std::int64_t columns = args.integer("num_cols");
  const auto shaped = [&](const Tensor& square) {
    if (rows < 0 && columns < 0) return square;
    if (rows < 0) rows = least_rows;
    if (columns < 0) columns = least_columns;
    if (rows < least_rows || columns < least_columns || (rows > least_rows && columns > least_columns))
      throw tensor::invalid_argument("`MatrixDiagV3`: the diagonal does not span a matrix of that size");
    ops::Paddings paddings(square.rank());
    paddings[square.rank() - 2].second = rows - least_rows;
    paddings[square.rank() - 1].second = columns - least_columns;
    return ops::pad(slice_along(slice_along(square, -2, 0, least_rows), -1, 0, least_columns), paddings);
  };
  Tensor matrix = shaped(plain);
  const double padding = args.number("padding_value");
  if (padding == 0) return matrix;
  return matrix + padding * (1 - shaped(ops::matrix_diag(ops::ones_like(diagonal), offset)));
}

// The diagonal of a tensor of rank 2k has rank k.
Tensor tensor_diag(const Tensor& diagonal) {
  Shape shape = diagonal.shape();
  shape.insert(shape.end(), diagonal.shape().begin(), diagonal.shape().end());
  return ops::reshape(ops::matrix_diag(flattened(diagonal)), shape);
}

Tensor tensor_diag_part(const Tensor& x) {
  const Shape half(x.shape().begin(), x.shape().begin() + x.rank() / 2);
  const std::int64_t side = tensor::element_count(half);
  return ops::reshape(ops::matrix_diag_part(ops::reshape(x, {side, side})), half);
}

// TensorFlow's is for positive definite matrices only.
Tensor logdet(const Tensor& x) {
  return 2 * ops::reduce_sum(ops::log(ops::matrix_diag_part(ops::cholesky(x))), Axes{-1});
}

Value tf_svd(const Args& args) {
  if (!args.flag("compute_uv")) return ops::singular_values(args.tensor(0));
  return tuple_of(ops::svd(args.tensor(0), args.flag("full_matrices")));
}

Tensor tf_pinv(const Args& args) {
  const Tensor x = args.tensor("a");
  const double usual =
      10 * static_cast<double>(std::max(x.extent(-1), x.extent(-2))) * tensor::epsilon(x.dtype());
  return ops::pseudo_inverse(x, args.has("rcond") ? args.number("rcond") : usual);
}

}  // namespace

void add_tf_linalg(const Table& library) {
  const Table both(library, "tf tf.linalg");
  both.add("matmul",
           "a: T, b: T, transpose_a=False, transpose_b=False, adjoint_a=False, adjoint_b=False, "
           "a_is_sparse=False, b_is_sparse=False, output_type=None, grad_a=False, grad_b=False",
           tf_matmul);
  both.add("tensordot", "a: T, b: T, axes", tensordot_of);
  both.add("einsum", "equation, *inputs, optimize='greedy'", einsum_of);
  both.add("norm", "tensor, ord='euclidean', axis=None, keepdims=None",
           [](const Args& args) { return tf_norm_of(args, args.tensor("tensor"), args.flag("keepdims")); });

  const Table linalg(library, "tf.linalg");
  linalg.add("matvec", "a: T, b: T, transpose_a=False, adjoint_a=False, a_is_sparse=False, b_is_sparse=False",
             [](const Args& args) {
               return ops::matvec(args.tensor(0), args.tensor(1), args.flag(2) || args.flag(3));
             });
  linalg.add("cross", "a: T, b: T", ops::cross);
  linalg.add("matrix_transpose", "a, conjugate=False", ops::matrix_transpose);
  linalg.add("adjoint", "matrix", ops::matrix_transpose);
  linalg.add("normalize", "tensor, ord='euclidean', axis=None", tf_normalize);

  linalg.add("trace", "x", ops::matrix_trace);
  linalg.add("diag",
             "diagonal, name=None, k=0, num_rows=-1, num_cols=-1, padding_value=0, align='RIGHT_LEFT'",
             tf_diag);
  linalg.add("diag_part", "input, *, k=0, padding_value=0, align='RIGHT_LEFT'", ops::matrix_diag_part);
  linalg.add("set_diag", "input: T, diagonal: T, *, k=0, align='RIGHT_LEFT'", ops::matrix_set_diag);
  linalg.add("tensor_diag", "diagonal", tensor_diag);
  linalg.add("tensor_diag_part", "input", tensor_diag_part);
  linalg.add("band_part", "input, num_lower, num_upper", ops::band_part);

  linalg.add("inv", "input, adjoint=False", ops::matrix_inverse);
  linalg.add("pinv", "a, rcond=None, validate_args=False", tf_pinv);
  linalg.add("det", "input", ops::determinant);
  linalg.add("logdet", "matrix", logdet);
  linalg.add("slogdet", "input", [](const Args& args) {
    return make_named_tuple("LogMatrixDeterminant", {"sign", "log_abs_determinant"},
                            values_of(ops::log_determinant(args.tensor(0))));
  });
  linalg.add("matrix_rank", "a, tol=None, validate_args=False", [](const Args& args) {
    return ops::cast(ops::matrix_rank(args.tensor(0), args.tensor(1)), DType::int32);
  });
  Table(library, "tf").add("linalg.sqrtm matrix_square_root", "input", ops::matrix_square_root);
  linalg.add("expm", "input", ops::matrix_exponential);

  linalg.add("solve", "matrix: T, rhs: T, adjoint=False", ops::solve);
  linalg.add("triangular_solve", "matrix: T, rhs: T, lower=True, adjoint=False", ops::triangular_solve);
  linalg.add("cholesky_solve", "chol: T, rhs: T", ops::cholesky_solve);
  linalg.add("lstsq", "matrix: T, rhs: T, l2_regularizer=0.0, fast=True", ops::least_squares);

  linalg.add("cholesky", "input", ops::cholesky);
  linalg.add("eigh", "tensor",
             [](const Args& args) { return tuple_of(ops::symmetric_eigen(args.tensor(0))); });
  linalg.add("eigvalsh", "tensor", ops::symmetric_eigenvalues);
  linalg.add("qr", "input, full_matrices=False", [](const Args& args) {
    return make_named_tuple("Qr", {"q", "r"}, values_of(ops::qr(args.tensor(0), args.flag(1))));
  });
  linalg.add("svd", "tensor, full_matrices=False, compute_uv=True", tf_svd);
}

}  // namespace whygrad::dsl
