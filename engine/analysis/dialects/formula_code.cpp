#include "engine/analysis/dialects/formula_code.hpp"

#include <algorithm>

#include "engine/analysis/dialects/cut_code.hpp"
#include "engine/edits/imports.hpp"

namespace whygrad::analysis {
namespace {

constexpr FormulaCode tensorflow_formula_code{
    .library = "tensorflow",
    .axis = "axis",
    .keep_axes = "keepdims",
    .where = "$tensorflow.where",
    .log = "$tensorflow.math.log",
    .softmax = "$tensorflow.nn.softmax",
    .log_softmax = "$tensorflow.nn.log_softmax",
    .sigmoid = "$tensorflow.sigmoid",
    .log_sigmoid = "$tensorflow.math.log_sigmoid",
    .softplus = "$tensorflow.nn.softplus",
    .logsumexp = "$tensorflow.reduce_logsumexp",
    .normalize = "$tensorflow.math.l2_normalize",
    .variance = "$tensorflow.math.reduce_variance",
    .at_least = "$tensorflow.maximum($0, {})",
    .between = "$tensorflow.clip_by_value($0, {}, {})",
    .root = "$tensorflow.sqrt({})",
    .sum_of_squares = "$tensorflow.reduce_sum($tensorflow.square($0){})",
    .without_nan = "$tensorflow.where($tensorflow.math.is_nan($0), 0.0, $0)",
    .mean_or_zero =
        "$tensorflow.reduce_sum($0) / $tensorflow.cast($tensorflow.maximum($tensorflow.size($0), 1), "
        "$0.dtype)",
    .squeeze = "$tensorflow.squeeze($0, axis={})",
    .unsqueeze = "$tensorflow.expand_dims($0, axis={})",
    .reshape = "$tensorflow.reshape($0, [{}])",
    .pick_by_index = "$tensorflow.gather($0, $1, batch_dims=1)",
    .pick_by_column = "$tensorflow.gather($0, $1[:, 0], batch_dims=1)",
    .takes_labels_first = true};

constexpr FormulaCode pytorch_formula_code{.library = "pytorch",
                                           .axis = "dim",
                                           .keep_axes = "keepdim",
                                           .where = "$torch.where",
                                           .log = "$torch.log",
                                           .softmax = "$torch.nn.functional.softmax",
                                           .log_softmax = "$torch.nn.functional.log_softmax",
                                           .sigmoid = "$torch.sigmoid",
                                           .log_sigmoid = "$torch.nn.functional.logsigmoid",
                                           .softplus = "$torch.nn.functional.softplus",
                                           .logsumexp = "$torch.logsumexp",
                                           .normalize = "$torch.nn.functional.normalize",
                                           .variance = "$torch.var",
                                           .at_least = "$0.clamp(min={})",
                                           .between = "$0.clamp({}, {})",
                                           .root = "$torch.sqrt({})",
                                           .sum_of_squares = "$torch.sum($0.square(){})",
                                           .without_nan = "$0.nan_to_num()",
                                           .mean_or_zero = "$0.sum() / max($0.numel(), 1)",
                                           .squeeze = "$0.squeeze({})",
                                           .unsqueeze = "$0.unsqueeze({})",
                                           .to_second_axis = "$0.movedim({}, 1)",
                                           .reshape = "$0.reshape({})",
                                           .pick_by_index = "$0.gather(1, $1.unsqueeze(1)).squeeze(1)",
                                           .pick_by_column = "$0.gather(1, $1).squeeze(1)",
                                           .sigmoid_layer = "$torch.nn.Sigmoid()",
                                           .softmax_layer = "$torch.nn.Softmax(dim=-1)",
                                           .log_softmax_layer = "$torch.nn.LogSoftmax({})"};

constexpr FormulaCode keras_formula_code{
    .library = "keras",
    .axis = "axis",
    .keep_axes = "keepdims",
    .where = "$keras.ops.where",
    .log = "$keras.ops.log",
    .softmax = "$keras.ops.softmax",
    .log_softmax = "$keras.ops.log_softmax",
    .sigmoid = "$keras.ops.sigmoid",
    .log_sigmoid = "$keras.ops.log_sigmoid",
    .softplus = "$keras.ops.softplus",
    .logsumexp = "$keras.ops.logsumexp",
    .normalize = "",  // on the PyTorch backend, its gradient at 0 is NaN
    .variance = "$keras.ops.var",
    .at_least = "$keras.ops.maximum($0, {})",
    .between = "$keras.ops.clip($0, {}, {})",
    .root = "$keras.ops.sqrt({})",
    .sum_of_squares = "$keras.ops.sum($keras.ops.square($0){})",
    .without_nan = "$keras.ops.where($keras.ops.isnan($0), 0.0, $0)",
    .mean_or_zero =
        "$keras.ops.sum($0) / $keras.ops.cast($keras.ops.maximum($keras.ops.size($0), 1), $0.dtype)",
    .squeeze = "$keras.ops.squeeze($0, axis={})",
    .unsqueeze = "$keras.ops.expand_dims($0, axis={})",
    .reshape = "$keras.ops.reshape($0, [{}])",
    .pick_by_index = "$keras.ops.take_along_axis($0, $1[:, None], axis=1)[:, 0]",
    .pick_by_column = "$keras.ops.take_along_axis($0, $1, axis=1)[:, 0]",
    .sigmoid_layer = "$keras.layers.Activation(\"sigmoid\")",
    .softmax_layer = "$keras.layers.Softmax()",
    .takes_labels_first = true};

struct Package {
  std::string_view prefix;
  const FormulaCode* code;
};

constexpr Package formula_packages[] = {{"keras.", &keras_formula_code},
                                        {"tensorflow.", &tensorflow_formula_code},
                                        {"torch.", &pytorch_formula_code}};

const FormulaCode* code_of_name(std::string_view qualified) {
  for (const Package& package : formula_packages) {
    if (qualified.starts_with(package.prefix)) return package.code;
  }
  return nullptr;
}

struct SiblingLoss {
  std::string_view name;
  LossChange change;
  std::string_view sibling;
};

constexpr SiblingLoss sibling_losses[] = {
    {"nll_loss", LossChange::to_logits, "torch.nn.functional.cross_entropy"},
    {"NLLLoss", LossChange::to_logits, "torch.nn.CrossEntropyLoss"},
    {"binary_cross_entropy", LossChange::to_logits, "torch.nn.functional.binary_cross_entropy_with_logits"},
    {"BCELoss", LossChange::to_logits, "torch.nn.BCEWithLogitsLoss"},
    {"binary_cross_entropy_with_logits", LossChange::to_probabilities,
     "torch.nn.functional.binary_cross_entropy"},
    {"BCEWithLogitsLoss", LossChange::to_probabilities, "torch.nn.BCELoss"},
    {"cross_entropy", LossChange::to_binary, "torch.nn.functional.binary_cross_entropy_with_logits"},
    {"CrossEntropyLoss", LossChange::to_binary, "torch.nn.BCEWithLogitsLoss"},
    {"softmax_cross_entropy_with_logits", LossChange::to_binary,
     "tensorflow.nn.sigmoid_cross_entropy_with_logits"},
    {"categorical_crossentropy", LossChange::to_binary, "keras.losses.binary_crossentropy"},
    {"CategoricalCrossentropy", LossChange::to_binary, "keras.losses.BinaryCrossentropy"},
};

struct KerasLoss {
  std::string_view names;
  std::string_view type;
};

constexpr KerasLoss keras_losses[] = {
    {"binary_crossentropy BinaryCrossentropy bce BCE", "BinaryCrossentropy"},
    {"categorical_crossentropy CategoricalCrossentropy", "CategoricalCrossentropy"},
    {"sparse_categorical_crossentropy SparseCategoricalCrossentropy", "SparseCategoricalCrossentropy"},
    {"binary_focal_crossentropy BinaryFocalCrossentropy", "BinaryFocalCrossentropy"},
    {"categorical_focal_crossentropy CategoricalFocalCrossentropy", "CategoricalFocalCrossentropy"},
};

}  // namespace

const FormulaCode& formula_code(const trace::Trace& trace, const edits::Source& source,
                                const edits::Stmt* statement) {
  const std::string_view library = cut_code(trace, source, statement).library;
  return *std::ranges::find(formula_packages, library, [](const Package& one) {
            return one.code->library;
          })->code;
}

const FormulaCode& formula_code(const trace::Trace& trace, const edits::Source& source,
                                const edits::Expr* beside) {
  const std::string name = edits::qualified_name(source, beside);
  // `keras.backend` belongs to Keras 2, which has no `ops`.
  if (name.find("keras.backend.") != std::string::npos) return tensorflow_formula_code;
  const FormulaCode* own = code_of_name(name);
  const bool is_op = own != &keras_formula_code || name.find("keras.ops.") != std::string::npos ||
                     name.find("keras.layers.") != std::string::npos;
  return own != nullptr && is_op ? *own : formula_code(trace, source, source.statement_of(beside));
}

std::string_view sibling_loss(std::string_view name, LossChange change) {
  for (const SiblingLoss& row : sibling_losses) {
    if (row.name == name && row.change == change) return row.sibling;
  }
  return {};
}

std::string_view keras_loss_class(std::string_view name) {
  for (const KerasLoss& row : keras_losses) {
    if (edits::is_one_of(name, row.names)) return row.type;
  }
  return {};
}

}  // namespace whygrad::analysis
