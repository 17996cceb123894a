// Datasets made from tensors, numbers, a generator or other datasets.

#include <algorithm>

#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/nest.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/table.hpp"
#include "importers/dsl/tensorflow/dataset.hpp"
#include "importers/dsl/tensorflow/tensorflow.hpp"

namespace whygrad::dsl {
namespace {

Value from_tensor_slices(const Value& tensors) {
  const Value whole = stored_element("TensorSliceDataset", tensors);
  return make<Dataset>(element_row_count(whole), [whole] { return element_rows(whole); });
}

Value from_tensors(const Value& tensors) {
  return make<Dataset>(
      1, [only = make_tuple({stored_element("TensorDataset", tensors)})] { return dsl::iterate(only); });
}

Value with_dtypes(const Value& element, const Value& dtypes) {
  if (!nest::is_nested(dtypes)) return to_tensor_of(element, to_dtype(dtypes));
  const DepthGuard depth;
  Values parts = nest::is_nested(element) ? nest::children(element) : Values();
  const Values wanted = nest::children(dtypes);
  if (parts.size() != wanted.size())
    throw Error("TypeError", "an element does not have the structure of `output_signature`");
  for (std::size_t index = 0; index < parts.size(); ++index)
    parts[index] = with_dtypes(parts[index], wanted[index]);
  return nest::pack(dtypes, nest::flatten(make_tuple(std::move(parts))));
}

Value range_dataset(const Args& args) {
  const Value numbers = call(library_value("range"), args[0].items());
  return make<Dataset>(length(numbers), [numbers, dtype = args.dtype(1)]() -> Stream {
    return [next = iterate(numbers), dtype] {
      const Value number = next();
      const OpGuard op("tf.data.Dataset.range");
      return number.is_set() ? stored_element("RangeDataset", to_tensor_of(number, dtype)) : number;
    };
  });
}

Value from_generator(const Args& args) {
  const Value described = nest::map(args["output_signature"], [](const Value& spec) {
    return spec.is_none() ? spec : attribute(spec, "dtype");
  });
  const Value dtypes = args.has("output_types") ? args["output_types"] : described;
  if (dtypes.is_none()) throw Error("TypeError", "`from_generator` needs an `output_signature`");
  const Values arguments = args.has("args") ? collect(args["args"]) : Values();
  const trace::FrameId frame = Execution::current().context.frame();
  return make<Dataset>(Dataset::unknown, [generator = args[0], arguments, dtypes, frame]() -> Stream {
    return [next = iterate(call(generator, arguments)), dtypes, frame] {
      Value given = next();
      if (!given.is_set()) return given;
      const OpGuard op("tf.data.Dataset.from_generator");
      const autodiff::FrameGuard at_the_call(frame);
      return stored_element("GeneratorDataset", with_dtypes(given, dtypes));
    };
  });
}

// Only tuples and dicts are structure.
void require_datasets(const Value& structure) {
  if (structure.as<Dataset>() != nullptr) return;
  if (structure.is(Kind::list) || !nest::is_nested(structure))
    throw error("TypeError", "`tf.data.Dataset.zip` takes datasets, not {}", type_name(structure));
  const DepthGuard depth;
  for (const Value& child : nest::children(structure)) require_datasets(child);
}

Value zip_datasets(const Args& args) {
  Value structure = args[0].items().size() == 1 ? args[0].items()[0] : args[0];
  if (structure.is(Kind::list)) structure = make_tuple(structure.items());
  require_datasets(structure);
  const Values sources = nest::flatten(structure);
  std::int64_t count = Dataset::infinite;
  for (const Value& source : sources) {
    const std::int64_t own = source.as<Dataset>()->count;
    if (own != Dataset::infinite) count = count == Dataset::infinite ? own : std::min(count, own);
  }
  return make<Dataset>(count, [structure, sources]() -> Stream {
    std::vector<Stream> streams;
    for (const Value& source : sources) streams.push_back(source.as<Dataset>()->elements());
    return [structure, streams] {
      Values parts;
      for (const Stream& next : streams) {
        parts.push_back(next());
        if (!parts.back().is_set()) return parts.back();
      }
      return nest::pack(structure, parts);
    };
  });
}

}  // namespace

void add_dataset_sources(const Table& library) {
  const Table dataset(library, "tf.data.Dataset");
  dataset.add("from_tensor_slices", "tensors", from_tensor_slices);
  dataset.add("from_tensors", "tensors", from_tensors);
  dataset.add("from_generator",
              "generator, output_types=None, output_shapes=None, args=None, output_signature=None",
              from_generator);
  dataset.add("range", "*bounds, output_type='int64'", range_dataset);
  dataset.add("zip", "*datasets", zip_datasets);
}

}  // namespace whygrad::dsl
