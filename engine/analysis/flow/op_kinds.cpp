#include "engine/analysis/flow/op_kinds.hpp"

#include <cctype>

namespace whygrad::analysis {
namespace {

struct OpFamily {
  OpKind kind;
  std::string_view names;  // plain names, each between spaces
};

constexpr OpFamily op_families[] = {
    {OpKind::move,
     " identity identityn readvariableop const converttotensor copy clone contiguous cpu cuda to tocopy cast "
     "type typeas float double half bfloat16 reshape reshapeas view viewas flatten ravel squeeze unsqueeze "
     "expanddims transpose permute t mt ensureshape pos "},
    {OpKind::slice, " stridedslice slice getitem narrow unpack unbind split splitv chunk "},
    {OpKind::collect, " pack stack concat cat hstack vstack "},
    {OpKind::broadcast, " broadcastto expand expandas tile repeat "},
    {OpKind::negate, " neg negative "},
    {OpKind::add, " add radd iadd addn biasadd "},
    {OpKind::subtract, " sub rsub isub subtract "},
    {OpKind::reduce, " sum mean "},
    {OpKind::multiply, " mul rmul imul multiply mulnonan "},
    {OpKind::divide,
     " div realdiv truediv rtruediv itruediv rdiv idiv divide truedivide divnonan reciprocal "},
    {OpKind::product,
     " matmul rmatmul batchmatmul mm bmm mv dot addmm linear bilinear einsum tensordot conv1d conv2d conv3d "
     "convolution convtranspose1d convtranspose2d conv2dbackpropinput depthwiseconv2dnative rnntanhcell "
     "rnnrelucell "},
    {OpKind::select,
     " select where gather gathernd resourcegather indexselect maskedselect embedding dropout "},
    {OpKind::fill, " fill full fulllike maskedfill setitem indexput indexfill tensor astensor pad "},
    {OpKind::compare,
     " greater greaterequal less lessequal equal notequal gt ge lt le eq ne isnan isinf isfinite bool "},
    {OpKind::rank, " argmax argmin argsort topk sort max min multinomial bucketize searchsorted nonzero "},
    {OpKind::round, " round rint floor ceil trunc fix floordiv floordivide truncatediv "},
    {OpKind::sign, " sign sgn heaviside "},
    {OpKind::rectify, " relu threshold "},
    {OpKind::clip,
     " relu6 clipbyvalue clip clamp clampmin clampmax maximum minimum hardtanh hardsigmoid hardshrink "
     "softshrink "},
    {OpKind::squash, " sigmoid tanh softplus softsign erf "},
    {OpKind::softmax, " softmax logsoftmax "},
    {OpKind::normalise, " layernorm nativelayernorm groupnorm instancenorm batchnorm rmsnorm normalize "},
    {OpKind::root, " sqrt rsqrt "},
    {OpKind::power, " pow rpow ipow square squareddifference "},
    {OpKind::norm, " norm vectornorm linalgnorm linalgvectornorm euclideannorm std cdist "},
    {OpKind::logarithm, " log log2 log10 log1p xlogy "},
    {OpKind::exponential, " exp exp2 expm1 sinh cosh "},
    {OpKind::arc, " asin acos atanh arcsin arccos arctanh "},
};

}  // namespace

std::string plain_op_name(std::string_view op) {
  if (const std::size_t qualifier = op.find_last_of(".:"); qualifier != std::string_view::npos) {
    op.remove_prefix(qualifier + 1);
  }
  const bool versioned = op.size() > 2 && op[op.size() - 2] == 'V' && op.back() >= '2' && op.back() <= '9';
  if (versioned) op.remove_suffix(2);
  std::string plain;
  for (const char letter : op) {
    if (letter != '_') plain += static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return plain;
}

OpKind classify_op(std::string_view op) {
  const std::string word = " " + plain_op_name(op) + " ";
  for (const OpFamily& family : op_families) {
    if (family.names.find(word) != std::string_view::npos) return family.kind;
  }
  return OpKind::other;
}

}  // namespace whygrad::analysis
