#include "engine/ops/elementwise.hpp"

namespace whygrad::ops {

Tensor unary_op(std::string_view op, Unary function, const Tensor& x, Partial for_x) {
  return record(op, {x}, map(op, function, x.array()), [for_x](const Backward& pass) -> Tensors {
    return {for_x({pass.grad(), pass.input(), pass.input(), pass.result()})};
  });
}

Tensor binary_op(std::string_view op, Binary function, const Tensor& x, const Tensor& y, Partial for_x,
                 Partial for_y) {
  return record(op, {x, y}, map(op, function, x.array(), y.array()),
                [for_x, for_y](const Backward& pass) -> Tensors {
                  const Operands at{pass.grad(), pass.input(0), pass.input(1), pass.result()};
                  return {pass.wants(0) ? for_x(at) : Tensor(), pass.wants(1) ? for_y(at) : Tensor()};
                });
}

}  // namespace whygrad::ops
