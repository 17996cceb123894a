#include "engine/tensor/cpu.hpp"

#ifdef __SSE__
#include <xmmintrin.h>
#endif

namespace whygrad::tensor {

#ifdef __SSE__
FlushSubnormals::FlushSubnormals() : outer_mode_(_MM_GET_FLUSH_ZERO_MODE()) {
  _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
}
FlushSubnormals::~FlushSubnormals() { _MM_SET_FLUSH_ZERO_MODE(outer_mode_); }
#else
FlushSubnormals::FlushSubnormals() = default;
FlushSubnormals::~FlushSubnormals() = default;
#endif

}  // namespace whygrad::tensor
