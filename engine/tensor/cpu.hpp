#pragma once

namespace whygrad::tensor {

// While one lives, its thread rounds subnormal results to zero. TensorFlow's kernels do, so that is where
// a vanishing gradient ends, and arithmetic on subnormals is very slow.
class FlushSubnormals {
 public:
  FlushSubnormals();
  ~FlushSubnormals();
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;

 private:
  unsigned outer_mode_ = 0;
};

}  // namespace whygrad::tensor

// Compiles a function once for each instruction set. The loader picks the best that the processor has.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define WHYGRAD_VECTORIZED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define WHYGRAD_VECTORIZED
#endif
