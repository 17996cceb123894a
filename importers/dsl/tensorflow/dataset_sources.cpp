// Datasets made from tensors, numbers, a generator or other datasets.

#include <algorithm>

#include "engine/autodiff/backstage.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/nest.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/table.hpp"
#include "importers/dsl/tensorflow/dataset.hpp"
#include "importers/dsl/tensorflow/graphs/leaves.hpp"
#include "importers/dsl/tensorflow/graphs/types.hpp"
#include "importers/dsl/tensorflow/tensorflow.hpp"

namespace whygrad::dsl {
namespace {

Value from_tensor_slices(const Value& tensors) {
  const Value whole = stored_element("TensorSliceDataset", tensors);
  const std::int64_t count = element_row_count(whole);
  return make<Dataset>("TensorSliceDataset", count, row_types(type_of_value(whole)),
                       [whole] { return element_rows(whole); });
}

Value from_tensors(const Value& tensors) {
  const Value only = stored_element("TensorDataset", tensors);
  return make<Dataset>("TensorDataset", 1, type_of_value(only),
                       [only] { return iterate(make_tuple({only})); });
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
  const DType dtype = args.dtype(1);
  const std::int64_t count = length(numbers);
  return make<Dataset>("RangeDataset", count, make<TensorType>(dtype, Shape(), Shape()), [=]() -> Stream {
    return [next = iterate(numbers), dtype, sampled = ElementSampler(count)]() mutable {
      Value number = next();
      if (!number.is_set()) return number;
      return sampled([&] {
        const OpGuard op("tf.data.Dataset.range");
        return stored_element("RangeDataset", to_tensor_of(number, dtype));
      });
    };
  });
}

// From `output_signature`, or else from `output_types` and `output_shapes`.
Value stated_spec(const Args& args) {
  if (!args.has("output_signature") && !args.has("output_types"))
    throw Error("TypeError", "`from_generator` needs an `output_signature`");
  const Value& shapes = args["output_shapes"];
  const auto spec_of = [](const Value& dtype, const Value& shape) {
    const StaticShape known = to_static_shape(shape);
    return call(library_value("tf.TensorSpec"), {known ? make_tensor_shape(*known) : Value(), dtype});
  };
  Value specs = args["output_signature"];
  if (specs.is_none() && shapes.is_none()) {
    specs = nest::map(args["output_types"], [&](const Value& dtype) { return spec_of(dtype, {}); });
  } else if (specs.is_none()) {
    specs = zip_map(args["output_types"], shapes, spec_of);
  }
  for (const Value& spec : nest::flatten(specs)) {
    if (!is_instance(spec, "tf.TensorSpec"))
      throw args.wrong_type("output_signature", "made of `tf.TensorSpec`");
  }
  return type_of_value(specs);
}

// Functions that are traced for the dataset need examples of the sizes that `spec` leaves open. A rehearsal
// of the first element gives them, unless the generator has side effects.
Value with_likely_shapes(const Value& spec, const std::function<Stream()>& begin) {
  const auto is_open = [](const Value& leaf) {
    return leaf.as<TensorType>()->shape != leaf.as<TensorType>()->likely;
  };
  if (!any_leaf(spec, is_open)) return spec;
  Value first = Value::unset();
  try {
    const autodiff::Guard<bool> pure(Execution::current().keeps_python_changes, false);
    autodiff::untraced([&] { first = begin()(); });
  } catch (const Error& error) {
    if (error.provocation == tensor::Provocation::engine_limit) throw;
  }
  if (!first.is_set() || !same_structure(spec, first)) return spec;
  return zip_map(spec, first, [](const Value& leaf, const Value& component) {
    const TensorType& type = *leaf.as<TensorType>();
    return covers(type.shape, component.tensor().shape())
               ? type.reshaped(type.shape, component.tensor().shape())
               : leaf;
  });
}

Value from_generator(const Args& args) {
  const Value spec = stated_spec(args);
  const Value dtypes = nest::map(spec, [](const Value& leaf) { return attribute(leaf, "dtype"); });
  const Values arguments = args.has("args") ? collect(args["args"]) : Values();
  const trace::FrameId frame = Execution::current().context.frame();
  const auto begin = [generator = args[0], arguments, dtypes, frame]() -> Stream {
    return [next = iterate(call(generator, arguments)), dtypes, frame,
            sampled = ElementSampler(Dataset::unknown)]() mutable {
      Value given = next();
      if (!given.is_set()) return given;
      return sampled([&] {
        const OpGuard op("tf.data.Dataset.from_generator");
        const autodiff::FrameGuard at_the_call(frame);
        return stored_element("GeneratorDataset", with_dtypes(given, dtypes));
      });
    };
  };
  return make<Dataset>("FlatMapDataset", Dataset::unknown, with_likely_shapes(spec, begin), begin);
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
  const Value spec =
      nest::map(structure, [](const Value& source) { return source.as<Dataset>()->element_spec; });
  return make<Dataset>("ZipDataset", count, spec, [structure, sources]() -> Stream {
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
