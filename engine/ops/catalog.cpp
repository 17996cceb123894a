#include "engine/ops/catalog.hpp"

#include <algorithm>

namespace whygrad::ops {
namespace {

using autodiff::GradientState;

// Op names, separated by spaces.
struct Family {
  std::string_view differentiable;
  std::string_view non_differentiable;
  std::string_view unregistered;
};

constexpr Family families[] = {
    // Variables, datasets and queues
    {.differentiable = "ReadVariableOp",
     .non_differentiable = "AssignAddVariableOp AssignSubVariableOp AssignVariableOp Const IteratorGetNext "
                           "QueueDequeueV2 QueueEnqueueV2 VarHandleOp"},
    // Arithmetic
    {.differentiable = "AddN AddV2 Atan2 DivNoNan FloorMod Maximum Minimum Mul MulNoNan Neg Pow RealDiv "
                       "SquaredDifference Sub Xdivy Xlog1py Xlogy",
     .non_differentiable = "FloorDiv",
     .unregistered = "TruncateMod"},
    // Elementwise functions
    {.differentiable =
         "Abs Acos Acosh Asin Asinh Atan Atanh Cos Cosh Digamma Erf Erfc Erfinv Exp Expm1 Lgamma Log "
         "Log1p Polygamma Reciprocal ReciprocalGrad Rsqrt RsqrtGrad Sign Sin Sinh Sqrt SqrtGrad "
         "Square Tan",
     .non_differentiable = "Ceil Floor Rint Round"},
    // Activations
    {.differentiable = "Elu EluGrad LeakyRelu LeakyReluGrad Relu Relu6 Relu6Grad ReluGrad Selu Sigmoid "
                       "SigmoidGrad Softplus Softsign Tanh TanhGrad"},
    // Comparisons and logic
    {.differentiable = "SelectV2",
     .non_differentiable = "Equal Greater GreaterEqual IsFinite IsInf IsNan Less LessEqual LogicalAnd "
                           "LogicalNot LogicalOr NotEqual Where"},
    // Conversion and creation
    {.differentiable = "Cast CheckNumerics Fill Identity Linspace",
     .non_differentiable = "NoGradient OneHot OnesLike Range Rank Shape Size StopGradient ZerosLike"},
    // Reductions and ordering
    {.differentiable = "Cumprod Cumsum LogSumExp Max Mean Min Prod Sum TopKV2",
     .non_differentiable = "All Any ArgMax ArgMin LowerBound UpperBound",
     .unregistered = "DenseBincount Unique UniqueWithCounts"},
    // Shapes
    {.differentiable =
         "BroadcastTo ConcatV2 ExpandDims MirrorPad Pack Pad PadV2 Reshape ReverseV2 Roll Split "
         "SplitV Squeeze Tile Transpose Unpack"},
    // Indexing
    {.differentiable = "GatherNd GatherV2 ScatterNd Slice StridedSlice StridedSliceGrad TensorScatterAdd "
                       "TensorScatterSub TensorScatterUpdate TensorStridedSliceUpdate UnsortedSegmentMax "
                       "UnsortedSegmentMin UnsortedSegmentSum"},
    // Products
    {.differentiable = "BatchMatMulV2 Einsum MatMul"},
    // Linear algebra
    {.differentiable =
         "Cholesky LogMatrixDeterminant MatrixBandPart MatrixDeterminant MatrixDiagPartV3 MatrixDiagV3 "
         "MatrixInverse MatrixSetDiagV3 MatrixSolve MatrixTriangularSolve Qr SelfAdjointEigV2 Svd"},
    // Losses and normalization
    {.differentiable =
         "BiasAdd FakeQuantWithMinMaxVars FusedBatchNormGradV3 FusedBatchNormV3 L2Loss LogSoftmax Softmax "
         "SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits"},
    // Convolution and pooling
    {.differentiable =
         "AvgPool AvgPool3D AvgPool3DGrad AvgPoolGrad Conv2D Conv2DBackpropFilter Conv2DBackpropInput Conv3D "
         "Conv3DBackpropFilterV2 Conv3DBackpropInputV2 DepthwiseConv2dNative "
         "DepthwiseConv2dNativeBackpropFilter DepthwiseConv2dNativeBackpropInput MaxPool MaxPool3D "
         "MaxPool3DGrad MaxPool3DGradGrad MaxPoolGrad MaxPoolGradGrad"},
    // Images
    {.differentiable =
         "ImageProjectiveTransformV3 ResizeBicubic ResizeBilinear ResizeNearestNeighbor ScaleAndTranslate",
     .non_differentiable = "HSVToRGB NonMaxSuppressionV3 ResizeBilinearGrad",
     .unregistered = "AdjustContrastv2 AdjustHue AdjustSaturation ResizeArea ResizeBicubicGrad "
                     "ResizeNearestNeighborGrad ScaleAndTranslateGrad"},
    // Bits
    {.non_differentiable = "BitwiseAnd BitwiseOr BitwiseXor Invert LeftShift RightShift"},
    // Strings
    {.non_differentiable = "AsString ReduceJoin StringJoin StringLength StringLower StringSplitV2 "
                           "StringStrip StringToNumber StringUpper"},
    // Random numbers
    {.non_differentiable =
         "Multinomial RandomShuffle RandomStandardNormal RandomUniform RandomUniformInt TruncatedNormal",
     .unregistered = "RandomPoissonV2"},
};

void declare_all(autodiff::Registry& registry, std::string_view names, GradientState state) {
  while (!names.empty()) {
    const std::size_t end = std::min(names.find(' '), names.size());
    if (end > 0) registry.declare(names.substr(0, end), state);
    names.remove_prefix(std::min(end + 1, names.size()));
  }
}

}  // namespace

autodiff::Registry standard_registry() {
  autodiff::Registry registry;
  for (const Family& family : families) {
    declare_all(registry, family.differentiable, GradientState::differentiable);
    declare_all(registry, family.non_differentiable, GradientState::non_differentiable);
    declare_all(registry, family.unregistered, GradientState::unregistered);
  }
  return registry;
}

}  // namespace whygrad::ops
