#include "importers/dsl/keras/datasets/word_lists.hpp"

#include <algorithm>
#include <optional>

#include "engine/ops/core.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/library_object.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"

namespace whygrad::dsl {
namespace {

const Value& list_of(WordLists::Document& document) {
  if (!document.list.is_set()) document.list = Value(values_of(std::exchange(document.words, {})));
  return document.list;
}

// One of the sequences, without the cost of making a list of a document.
struct PaddedRow {
  std::int64_t size() const { return document != nullptr ? std::ssize(document->words) : array.extent(0); }

  const WordLists::Document* document = nullptr;
  Tensor array;
};

std::vector<PaddedRow> rows_to_pad(const Value& sequences, DType dtype) {
  std::vector<PaddedRow> rows;
  const auto add = [&](const Value& row) {
    if (row.object() == nullptr || !row.object()->length())
      throw error("ValueError", "`sequences` must be a list of iterables. Found non-iterable: {}",
                  clipped(str(row)));
    rows.push_back({.array = to_array(row, dtype)});
  };
  if (const auto* lists = sequences.as<WordLists>()) {
    for (const auto& document : lists->documents)
      document->list.is_set() ? add(document->list) : rows.push_back({.document = document.get()});
  } else {
    for (const Value& row : collect(sequences)) add(row);
  }
  return rows;
}

bool at_front(const Args& args, const char* key, const char* what) {
  const std::string& side = args.text(key);
  if (side != "pre" && side != "post") throw error("ValueError", "{} type \"{}\" not understood", what, side);
  return side == "pre";
}

Value pad_sequences(const Args& args) {
  const autodiff::HomeGuard host(trace::Home::host);
  const DType dtype = to_dtype(args["dtype"], true);
  if (dtype == DType::string) throw unsupported("`keras.utils.pad_sequences` of strings");
  const std::vector<PaddedRow> rows = rows_to_pad(args["sequences"], dtype);
  const bool pads_front = at_front(args, "padding", "Padding");
  const bool cuts_front = at_front(args, "truncating", "Truncating");

  std::int64_t longest = 0;
  std::optional<Shape> sample;
  Tensors inputs;
  for (const PaddedRow& row : rows) {
    longest = std::max(longest, row.size());
    if (row.size() == 0) continue;
    const Shape own = row.array ? Shape(row.array.shape().begin() + 1, row.array.shape().end()) : Shape{};
    if (sample.value_or(own) != own) {
      throw error("ValueError", "Shape of sample {} is different from expected shape {}",
                  tensor::describe(own), tensor::describe(*sample));
    }
    sample = own;
    if (row.array) inputs.push_back(row.array);
  }
  const std::int64_t steps = args.has("maxlen") ? args.integer("maxlen") : longest;
  Shape shape = sample.value_or(Shape{});
  const std::int64_t width = tensor::element_count(shape);
  shape.insert(shape.begin(), {std::ssize(rows), steps});

  // Integers are gathered as int64 and floats as float64, either of which holds them exactly.
  const auto gather = [&]<typename T>(T, DType wide) {
    Array padded = Array::full(wide, shape, args.number("value"));
    T* out = padded.mutable_data<T>();
    for (const PaddedRow& row : rows) {
      const std::int64_t kept = std::min(row.size(), steps);
      const std::int64_t from = (cuts_front ? row.size() - kept : 0) * width;
      T* to = out + (pads_front ? steps - kept : 0) * width;
      if (row.document != nullptr) std::copy_n(row.document->words.begin() + from, kept, to);
      if (row.array) std::copy_n(tensor::cast(row.array.array(), wide).data<T>() + from, kept * width, to);
      out += steps * width;
    }
    return tensor::cast(padded, dtype);
  };
  return ops::record_without_gradient(
      "Pack", inputs,
      tensor::is_floating(dtype) ? gather(0.0, DType::float64) : gather(std::int64_t{0}, DType::int64));
}

}  // namespace

std::string WordLists::repr() const {
  constexpr std::size_t edge = 3;
  std::string text;
  for (std::size_t index = 0; index < documents.size(); ++index) {
    if (index == edge && documents.size() > 1000) {
      text += "...,\n       ";
      index = documents.size() - edge;
    }
    const DepthGuard depth;
    text += fmt::format("list({}),\n       ", dsl::repr(list_of(*documents[index])));
  }
  return fmt::format("array([{}],\n      dtype=object)", text.substr(0, text.rfind(",\n")));
}

Value WordLists::attribute(const std::string& name) {
  if (name == "shape") return make_tuple({documents.size()});
  if (name == "size") return documents.size();
  if (name == "ndim") return 1;
  if (name != "tolist" && find_member(standard_library().find("np.ndarray"), name) != nullptr)
    throw unsupported(fmt::format("`.{}` of an array of objects", name));
  return Value::unset();
}

Value WordLists::item(const Value& index) {
  const std::int64_t size = std::ssize(documents);
  if (index.is_integer()) return list_of(*documents[position_in(index, size, "array")]);
  // Any other index picks as it would from the numbers of the documents.
  const Array positions = dsl::item(dsl::call(library_value("np.arange"), {size}), index).tensor().array();
  if (positions.rank() == 0) return item(positions.integer());
  if (positions.rank() > 1) throw unsupported("an array of objects with several axes");
  Documents picked;
  for (const std::int64_t position : positions.to_integers()) picked.push_back(documents[position]);
  return make<WordLists>(std::move(picked));
}

void WordLists::set_item(const Value&, const Value&) {
  throw unsupported("assignment into an array of objects");
}

Stream WordLists::iterate() {
  return [this, at = std::size_t{0}]() mutable {
    return at < documents.size() ? list_of(*documents[at++]) : Value::unset();
  };
}

void add_word_lists(const Table& library) {
  library.add_class("types.object_array", "", "numpy.ndarray");
  library.add("types.object_array.tolist", "self", [](const Args& args) { return Value(collect(args[0])); });
  library.add("keras.utils.pad_sequences keras.preprocessing.sequence.pad_sequences",
              "sequences, maxlen=None, dtype='int32', padding='pre', truncating='pre', value=0.0",
              pad_sequences);
}

}  // namespace whygrad::dsl
