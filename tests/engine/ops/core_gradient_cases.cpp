#include <cmath>

#include "tests/support/gradient_check.hpp"

namespace whygrad::testing {
namespace {

using namespace ops;
using Inputs = const Tensors&;

GradientCase unary(const std::string& name, Tensor (*op)(const Tensor&), double low = -2, double high = 2) {
  return {name, {{2, 3}}, [op](Inputs x) { return op(x[0]); }, low, high};
}

// Each input is broadcast.
GradientCase binary(const std::string& name, Tensor (*op)(const Tensor&, const Tensor&), double low = -2,
                    double high = 2) {
  return {name, {{2, 1}, {3}}, [op](Inputs x) { return op(x[0], x[1]); }, low, high};
}

GradientCase product(const Shape& a, const Shape& b, bool transpose_a, bool transpose_b) {
  return {"matmul", {a, b}, [=](Inputs x) { return matmul(x[0], x[1], transpose_a, transpose_b); }};
}

GradientCase equation(const std::string& text, const std::vector<Shape>& shapes) {
  return {text, shapes, [text](Inputs x) { return einsum(text, x); }};
}

const GradientCases elementwise_cases{
    unary("negative", negative),
    unary("identity", identity),
    unary("abs", abs),
    unary("sign", sign),
    unary("square", square),
    unary("exp", exp),
    unary("expm1", expm1),
    unary("erf", erf),
    unary("erfc", erfc),
    unary("erfinv", [](const Tensor& x) { return erfinv(0.9 * tanh(x)); }),
    unary("sin", sin),
    unary("cos", cos),
    unary("atan", atan),
    unary("sinh", sinh),
    unary("cosh", cosh),
    unary("asinh", asinh),
    unary("tanh", tanh),
    unary("sigmoid", sigmoid),
    unary("log_sigmoid", log_sigmoid),
    unary("relu", relu),
    unary("elu", elu),
    unary("selu", selu),
    unary("softplus", softplus),
    unary("softsign", softsign),
    unary("silu", silu),
    unary("relu6", relu6, -4, 10),
    unary("sqrt", sqrt, 0.3, 2),
    unary("rsqrt", rsqrt, 0.3, 2),
    unary("reciprocal", reciprocal, 0.3, 2),
    unary("log", log, 0.3, 2),
    unary("log1p", log1p, 0.3, 2),
    unary("lgamma", lgamma, 0.3, 2),
    unary("digamma", digamma, 0.3, 2),
    unary("tan", tan, -0.8, 0.8),
    unary("asin", asin, -0.8, 0.8),
    unary("acos", acos, -0.8, 0.8),
    unary("atanh", atanh, -0.8, 0.8),
    unary("acosh", acosh, 1.2, 3),
    binary("add", add),
    binary("subtract", subtract),
    binary("multiply", multiply),
    binary("maximum", maximum),
    binary("minimum", minimum),
    binary("squared_difference", squared_difference),
    binary("multiply_no_nan", multiply_no_nan),
    binary("divide", divide, 0.3, 2),
    binary("floor_mod", floor_mod, 0.3, 2),
    binary("pow", pow, 0.3, 2),
    binary("divide_no_nan", divide_no_nan, 0.3, 2),
    binary("xlogy", xlogy, 0.3, 2),
    binary("xlog1py", xlog1py, 0.3, 2),
    binary("xdivy", xdivy, 0.3, 2),
    binary("atan2", atan2, 0.3, 2),
    {"leaky_relu", {{6}}, [](Inputs x) { return leaky_relu(x[0], 0.1); }},
    {"gelu", {{6}}, [](Inputs x) { return gelu(x[0]) + gelu(x[0], true); }},
    {"add_n",
     {{2}, {2}},
     [](Inputs x) {
       return add_n({x[0], x[1], x[0]});
     }},
    {"clip", {{8}, {}}, [](Inputs x) { return clip_by_value(x[0], x[1] - 0.5, x[1] + 0.5); }},
    {"where", {{2, 3}, {3}}, [](Inputs x) { return where(greater(x[0], x[1]), x[0], x[1]); }},
    {"check_numerics", {{2}}, [](Inputs x) { return check_numerics(x[0], "x"); }},
    {"cast", {{3}}, [](Inputs x) { return cast(x[0], DType::float32); }, -1, 1, 1e-2, 1e-3},
    {"fill",
     {{}},
     [](Inputs x) {
       return fill({2, 2}, x[0]);
     }},
    {"linspace", {{2}, {}}, [](Inputs x) { return linspace(x[0], x[1], 4, -1); }},
};

const GradientCases reduction_cases{
    {"reduce_sum",
     {{2, 3, 2}},
     [](Inputs x) {
       return reduce_sum(x[0], Axes{0, -1}) + reduce_sum(x[0]) + reduce_sum(x[0], Axes{1, 2}, true);
     }},
    {"reduce_mean",
     {{2, 3, 2}},
     [](Inputs x) {
       return reduce_mean(x[0], Axes{0, -1}) + reduce_mean(x[0]) + reduce_mean(x[0], Axes{1, 2}, true);
     }},
    {"reduce_prod",
     {{2, 3, 2}},
     [](Inputs x) {
       return reduce_prod(x[0], Axes{0, -1}) + reduce_prod(x[0]) + reduce_prod(x[0], Axes{1, 2}, true);
     }},
    {"reduce_max",
     {{2, 3, 2}},
     [](Inputs x) {
       return reduce_max(x[0], Axes{0, -1}) + reduce_max(x[0]) + reduce_max(x[0], Axes{1, 2}, true);
     }},
    {"reduce_min",
     {{2, 3, 2}},
     [](Inputs x) {
       return reduce_min(x[0], Axes{0, -1}) + reduce_min(x[0]) + reduce_min(x[0], Axes{1, 2}, true);
     }},
    {"reduce_logsumexp",
     {{2, 3, 2}},
     [](Inputs x) {
       return reduce_logsumexp(x[0], Axes{0, -1}) + reduce_logsumexp(x[0]) +
              reduce_logsumexp(x[0], Axes{1, 2}, true);
     }},
    {"reduce_std",
     {{2, 3, 2}},
     [](Inputs x) {
       return reduce_std(x[0], Axes{0, -1}) + reduce_std(x[0]) + reduce_std(x[0], Axes{1, 2}, true);
     }},
    {"norm",
     {{2, 3}},
     [](Inputs x) { return norm(x[0]) + norm(x[0], 1) + norm(x[0], 3, Axes{1}) + norm(x[0], HUGE_VAL); }},
    {"cumsum", {{2, 3, 2}}, [](Inputs x) { return cumsum(x[0], 1) * cumsum(x[0], -1, true, true); }},
    {"cumprod", {{2, 3, 2}}, [](Inputs x) { return cumprod(x[0], 1) + cumprod(x[0], 1, true, true); }},
    {"sort", {{3, 2}}, [](Inputs x) { return sort(x[0], 0); }},
    {"top_k", {{2, 4}}, [](Inputs x) { return top_k(x[0], 2)[0]; }},
};

const GradientCases shape_cases{
    {"reshape",
     {{2, 3}},
     [](Inputs x) {
       return squeeze(expand_dims(reshape(x[0], {-1, 2}), 1));
     }},
    {"transpose",
     {{2, 3, 2}},
     [](Inputs x) {
       return transpose(x[0], {1, 2, 0});
     }},
    {"broadcast_to",
     {{3, 1}},
     [](Inputs x) {
       return broadcast_to(x[0], {2, 3, 2});
     }},
    {"concat",
     {{2, 1}, {2, 3}},
     [](Inputs x) {
       return concat({x[0], x[1], x[0]}, -1);
     }},
    {"stack", {{2}, {2}}, [](Inputs x) { return stack(x, 1); }},
    {"unstack", {{2, 3}}, [](Inputs x) { return unstack(x[0], 1)[2]; }},
    {"split",
     {{2, 4}},
     [](Inputs x) {
       return split(x[0], 2, 1)[1] * split_sizes(x[0], {1, -1, 1}, 1)[1];
     }},
    {"tile",
     {{2, 3}},
     [](Inputs x) {
       return tile(x[0], {2, 2});
     }},
    {"repeat",
     {{2, 3}},
     [](Inputs x) {
       return repeat(x[0], {2, 0, 1}, 1);
     }},
    {"reverse", {{2, 3}}, [](Inputs x) { return reverse(x[0], {1}); }},
    {"roll",
     {{2, 3}},
     [](Inputs x) {
       return roll(x[0], {1, -1}, {0, 1});
     }},
    {"pad",
     {{2, 3}},
     [](Inputs x) {
       return pad(x[0], {{1, 0}, {2, 1}});
     }},
    {"pad with a value",
     {{2, 3}},
     [](Inputs x) {
       return pad(x[0], {{1, 0}, {0, 1}}, PadMode::constant, scalar_like(x[0], 2));
     }},
    {"mirror pad",
     {{2, 3}},
     [](Inputs x) {
       return pad(x[0], {{1, 1}, {2, 0}}, PadMode::reflect);
     }},
};

const GradientCases indexing_cases{
    {"strided_slice",
     {{2, 3, 2}},
     [](Inputs x) {
       return strided_slice(x[0], {Index::at(1), {.step = -2}});
     }},
    {"strided_update", {{3, 2}, {}}, [](Inputs x) { return strided_update(x[0], {{.start = 1}}, x[1]); }},
    {"slice",
     {{2, 3}},
     [](Inputs x) {
       return slice(x[0], {0, 1}, {-1, 2});
     }},
    {"gather",
     {{2, 3, 2}},
     [](Inputs x) {
       return gather(x[0], integers({3}, {2, 0, 2}), 1);
     }},
    {"gather_nd",
     {{3, 2}},
     [](Inputs x) {
       return gather_nd(x[0], integers({2, 1}, {2, 0}));
     }},
    {"take_along_axis",
     {{2, 3}},
     [](Inputs x) {
       return take_along_axis(x[0], integers({2, 1}, {2, 0}), 1);
     }},
    {"boolean_mask", {{2, 3}}, [](Inputs x) { return boolean_mask(x[0], greater(x[0], zeros_like(x[0]))); }},
    {"scatter_nd",
     {{2, 2}},
     [](Inputs x) {
       return scatter_nd(integers({2, 1}, {2, 0}), x[0], {3, 2});
     }},
    {"scatter update",
     {{3, 2}, {2, 2}},
     [](Inputs x) {
       return tensor_scatter_nd_update(x[0], integers({2, 1}, {2, 0}), x[1]);
     }},
    {"scatter add",
     {{3, 2}, {2, 2}},
     [](Inputs x) {
       return tensor_scatter_nd_add(x[0], integers({2, 1}, {2, 0}), x[1]);
     }},
    {"scatter sub",
     {{3, 2}, {2, 2}},
     [](Inputs x) {
       return tensor_scatter_nd_sub(x[0], integers({2, 1}, {2, 0}), x[1]);
     }},
    {"segment mean",
     {{4, 2}},
     [](Inputs x) {
       return unsorted_segment_mean(x[0], integers({4}, {2, 0, 2, -1}), 3);
     }},
    {"segment max",
     {{4, 2}},
     [](Inputs x) {
       return unsorted_segment_max(x[0], integers({4}, {1, 0, 1, -1}), 2);
     }},
    {"segment min",
     {{4, 2}},
     [](Inputs x) {
       return segment_min(x[0], integers({4}, {0, 0, 2, 2}));
     }},
};

const GradientCases product_cases{
    product({2, 3}, {3, 2}, false, false),
    product({3, 2}, {3, 4}, true, false),
    product({2, 2, 3}, {4, 3}, false, true),
    product({2, 3, 2}, {3, 4}, true, false),
    product({2, 1, 3, 2}, {2, 4, 3}, true, true),
    {"matvec", {{2, 3}, {3}}, [](Inputs x) { return matvec(x[0], x[1]); }},
    {"tensordot",
     {{2, 3, 2}, {2, 2}},
     [](Inputs x) {
       return tensordot(x[0], x[1], {2, 0}, {0, 1});
     }},
    equation("bij,bkj->bki", {{2, 2, 3}, {2, 1, 3}}),
    equation("ij,k->i", {{2, 3}, {2}}),
    equation("iij", {{2, 2, 3}}),
    equation("...i,...i,i->...", {{2, 1, 3}, {2, 3}, {3}}),
};

const GradientCases variable_cases{
    {"read",
     {{2}},
     [](Inputs x) {
       const autodiff::Variable weight(tensor_of({2}, {3, 4}, DType::float64));
       return weight.read() * x[0];
     }},
};

}  // namespace
}  // namespace whygrad::testing
