#include "engine/analysis/dialects/cut_code.hpp"

#include <algorithm>

#include "engine/analysis/dialects/phrases.hpp"
#include "engine/edits/imports.hpp"

namespace whygrad::analysis {
namespace {

constexpr CutCode tensorflow_cut_code{
    .library = "tensorflow",
    .module = "tensorflow",
    .stop = "$tensorflow.stop_gradient($0)",
    .dtype = "$tensorflow.{}",
    .cast = "$tensorflow.cast($0, {})",
    .from_array = "$tensorflow.cast($0, {})",
    .constant = "$tensorflow.constant({})",
    .to_array = "$0.numpy()",
    .to_number = "float($0)",
    .size = "$0.shape.num_elements()",
    .sigmoid = "$tensorflow.sigmoid",
    .softmax = "$tensorflow.nn.softmax",
    .axis = "axis",
    .expected_index =
        "$tensorflow.reduce_sum({0} * $tensorflow.range($1.shape[-1], dtype=$1.dtype), axis=-1)",
    .gather = "$tensorflow.gather($0, $1)",
    .gather_each_row = "$tensorflow.gather($0, $1, batch_dims=1)",
    .print = "$tensorflow.print",
    .array_members = "shape ndim",
    .adopts_arrays = true,
    .packs_lists = true};

constexpr CutCode pytorch_cut_code{
    .library = "pytorch",
    .module = "torch",
    .stop = "$0.detach()",
    .dtype = "$torch.{}",
    .cast = "$0.to({})",
    .from_array = "$torch.as_tensor($0, dtype={})",
    .from_array_like = "$1.new_tensor($0)",
    .truncate = "$0.trunc()",
    .to_array = "$0.detach().cpu().numpy()",
    .to_number = "$0.item()",
    .size = "$0.numel()",
    .sigmoid = "$torch.sigmoid",
    .softmax = "$torch.softmax",
    .axis = "dim",
    .expected_index = "({0} * $torch.arange($1.shape[-1], device=$1.device)).sum(dim=-1)",
    .call_with = "$torch.func.functional_call($0, {0}, {1})",
    .array_members = "shape ndim T real imag reshape flatten ravel squeeze swapaxes",
    .has_methods = true,
    .is_mutable = true};

constexpr CutCode keras_cut_code{
    .library = "keras",
    .module = "keras.ops",
    .stop = "$keras.ops.stop_gradient($0)",
    .dtype = "\"{}\"",
    .cast = "$keras.ops.cast($0, {})",
    .from_array = "$keras.ops.convert_to_tensor($0, {})",
    .constant = "$keras.ops.convert_to_tensor({})",
    .to_array = "$keras.ops.convert_to_numpy($0)",
    .to_number = "float($0)",
    .size = "$math.prod($0.shape)",
    .sigmoid = "$keras.ops.sigmoid",
    .softmax = "$keras.ops.softmax",
    .axis = "axis",
    .expected_index = "$keras.ops.sum({0} * $keras.ops.arange($1.shape[-1], dtype=$1.dtype), axis=-1)",
    .gather = "$keras.ops.take($0, $1, axis=0)",
    .gather_each_row = "$keras.ops.take_along_axis($0, $1[:, None], axis=1)[:, 0]",
    .array_members = "shape ndim"};

bool mentions_module(const edits::Source& source, const edits::Block& block, std::string_view module) {
  for (const edits::Stmt* statement : edits::statements_in(block)) {
    for (const edits::Expr* expression : edits::expressions_in(statement)) {
      if (edits::as<syntax::Call>(expression) == nullptr) continue;
      const std::string name = edits::qualified_name(source, expression);
      if (name.starts_with(std::string(module) + '.')) return true;
    }
  }
  return false;
}

}  // namespace

// The nearest code that calls either library decides.
const CutCode& cut_code(const trace::Trace& trace, const edits::Source& source,
                        const edits::Stmt* statement) {
  static constexpr const CutCode* by_dialect[] = {&tensorflow_cut_code, &pytorch_cut_code};
  const CutCode& own = *by_dialect[trace::row(trace.run.dialect)];
  for (; statement != nullptr; statement = source.parent(statement)) {
    const edits::Block& block = source.block_of(statement);
    if (mentions_module(source, block, keras_cut_code.module)) return keras_cut_code;
    if (mentions_module(source, block, own.module)) return own;
  }
  return mentions_module(source, source.body(), "keras") ? keras_cut_code : own;
}

std::string with_dtype(const CutCode& code, std::string_view pattern, std::string_view dtype) {
  return filled(pattern, filled(code.dtype, dtype));
}

}  // namespace whygrad::analysis
