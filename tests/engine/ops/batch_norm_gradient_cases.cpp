#include "engine/ops/batch_norm.hpp"
#include "tests/support/gradient_check.hpp"

namespace whygrad::testing {
namespace {

Tensor normalized_batch(const Tensors& x) { return ops::fused_batch_norm(x[0], x[1], x[2], 0.01).result; }

const GradientCases batch_norm_cases{
    {"fused_batch_norm", {{2, 3, 2}, {2}, {2}}, normalized_batch},
    {"fused_batch_norm of rows", {{4, 3}, {3}, {3}}, normalized_batch},
};

}  // namespace
}  // namespace whygrad::testing
