// Numbers to text and back, and everyday work on text.
#include "engine/ops/strings.hpp"
#include "importers/dsl/functions/common.hpp"

namespace whygrad::dsl {

void add_tf_strings(const Table& library) {
  Table(library, "tf tf.strings")
      .add("as_string", "input, precision=-1, scientific=False, shortest=False, width=-1, fill=''",
           ops::as_string);

  const Table strings(library, "tf.strings");
  strings.add("to_number", "input, out_type='float32'", ops::string_to_number);
  strings.add("length", "input", ops::string_length);
  strings.add("lower", "input", ops::string_lower);
  strings.add("upper", "input", ops::string_upper);
  strings.add("strip", "input", ops::string_strip);
  strings.add("join", "inputs, separator=''", ops::string_join);
  strings.add("reduce_join", "inputs, axis=None, keepdims=False, separator=''", [](const Args& args) {
    const Tensor parts = args.tensor("inputs");
    args.require_default("keepdims");
    if (!args.has("axis")) return ops::string_reduce_join(parts, args.text("separator"));
    return ops::string_join(ops::unstack(parts, args.integer("axis")), args.text("separator"));
  });
  strings.add("split", "input, sep=None", [](const Args& args) {
    return ops::string_split(args.tensor("input"), args.has("sep") ? args.text("sep") : "");
  });
}

}  // namespace whygrad::dsl
