#include "importers/dsl/tensors/dtypes.hpp"

#include <array>
#include <cfloat>
#include <utility>

#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/library_object.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl {
namespace {

struct DTypeFacts {
  DType dtype;
  const char* numpy_path;
  int bytes;
  double lowest;
  double highest;
  double tiny;
};

constexpr std::array<DTypeFacts, tensor::dtype_count> dtype_facts{{
    {DType::float16, "np.float16", 2, -65504, 65504, 0x1p-14},
    {DType::bfloat16, "np.bfloat16", 2, -0x1.FEp127, 0x1.FEp127, FLT_MIN},
    {DType::float32, "np.float32", 4, -FLT_MAX, FLT_MAX, FLT_MIN},
    {DType::float64, "np.float64", 8, -DBL_MAX, DBL_MAX, DBL_MIN},
    {DType::uint8, "np.uint8", 1, 0, UINT8_MAX},
    {DType::int8, "np.int8", 1, INT8_MIN, INT8_MAX},
    {DType::uint16, "np.uint16", 2, 0, UINT16_MAX},
    {DType::int16, "np.int16", 2, INT16_MIN, INT16_MAX},
    {DType::int32, "np.int32", 4, INT32_MIN, INT32_MAX},
    {DType::int64, "np.int64", 8, -0x1p63, 0x1p63},
    {DType::boolean, "np.bool_", 1, 0, 1},
    {DType::string, "np.bytes_", 8},
}};

const DTypeFacts& facts_of(DType dtype) { return dtype_facts[static_cast<std::size_t>(dtype)]; }

// NumPy's short spellings: `f4`, `<f4`, `f`.
std::optional<DType> dtype_of_code(std::string_view code) {
  constexpr std::pair<std::string_view, DType> codes[] = {
      {"e", DType::float16}, {"f2", DType::float16}, {"f", DType::float32}, {"f4", DType::float32},
      {"d", DType::float64}, {"f8", DType::float64}, {"b", DType::int8},    {"i1", DType::int8},
      {"h", DType::int16},   {"i2", DType::int16},   {"i", DType::int32},   {"i4", DType::int32},
      {"l", DType::int64},   {"i8", DType::int64},   {"B", DType::uint8},   {"u1", DType::uint8},
      {"H", DType::uint16},  {"u2", DType::uint16},  {"?", DType::boolean}};
  if (code.starts_with('<') || code.starts_with('=')) code.remove_prefix(1);
  for (const auto& known : codes) {
    if (known.first == code) return known.second;
  }
  return std::nullopt;
}

// Whether it may be a dtype that the engine lacks, and not a misspelling.
bool names_other_dtype(std::string_view name, bool for_numpy) {
  for (const std::string_view family : {"complex", "datetime", "float8", "float128", "long", "object", "qint",
                                        "quint", "resource", "timedelta", "uint32", "uint64", "variant"}) {
    if (name.starts_with(family)) return true;
  }
  constexpr std::size_t longest_code = 6;  // `>U10`, `single`
  return for_numpy && name.size() <= longest_code;
}

std::optional<DType> dtype_of_name(std::string_view name, bool for_numpy) {
  if (const std::optional<DType> coded = for_numpy ? dtype_of_code(name) : std::nullopt) return coded;
  if (name == "float") return for_numpy ? DType::float64 : DType::float32;
  if (name == "int") return for_numpy ? DType::int64 : DType::int32;
  if (name == "double") return DType::float64;
  if (name == "half") return DType::float16;
  if (name == "bool_") return DType::boolean;
  if (name == "str" || name == "bytes_") return DType::string;
  return tensor::dtype_named(name);
}

std::optional<DType> find_dtype(const Value& value, bool for_numpy);

Value limit_of(DType dtype, bool highest) {
  if (dtype == DType::int64) return highest ? INT64_MAX : INT64_MIN;
  const double limit = highest ? facts_of(dtype).highest : facts_of(dtype).lowest;
  return tensor::is_floating(dtype) ? Value(limit) : Value(static_cast<std::int64_t>(limit));
}

class DTypeObject final : public Object {
 public:
  DTypeObject(DType dtype, bool numpy) : dtype(dtype), numpy_(numpy) {}

  std::string_view class_path() const override { return numpy_ ? "np.dtype" : "tf.DType"; }
  std::string repr() const override { return numpy_ ? "dtype('" + name() + "')" : "tf." + name(); }
  std::string str() const override { return numpy_ ? name() : "<dtype: '" + name() + "'>"; }
  bool equals(const Value& other) const override { return find_dtype(other, numpy_) == dtype; }
  std::size_t hash() const override { return static_cast<std::size_t>(dtype); }

  Value attribute(const std::string& wanted) override {
    if (wanted == "name") return name();
    if (wanted == "is_floating") return tensor::is_floating(dtype);
    if (wanted == "is_integer") return tensor::is_integer(dtype);
    if (wanted == "is_bool") return dtype == DType::boolean;
    if (wanted == "is_complex") return false;
    if (wanted == "size" || wanted == "itemsize") return facts_of(dtype).bytes;
    if (wanted == "min" || wanted == "max") return limit_of(dtype, wanted == "max");
    if (wanted == "base_dtype" || wanted == "real_dtype") return Value(this);
    if (wanted == "as_numpy_dtype" || wanted == "type") return library_value(facts_of(dtype).numpy_path);
    return Value::unset();
  }

  const DType dtype;

 private:
  std::string name() const { return std::string(tensor::dtype_name(dtype)); }

  bool numpy_;
};

std::optional<DType> find_dtype(const Value& value, bool for_numpy) {
  if (const auto* object = value.as<DTypeObject>()) return object->dtype;
  if (const auto* named = value.as<LibraryObject>())
    return dtype_of_name(short_name(named->entry), for_numpy);
  return value.is(Kind::string) ? dtype_of_name(value.text(), for_numpy) : std::nullopt;
}

Value number_limits(DType dtype) {
  return make_named_tuple(
      "info", {"min", "max", "eps", "tiny", "bits"},
      {limit_of(dtype, false), limit_of(dtype, true), tensor::is_floating(dtype) ? tensor::epsilon(dtype) : 0,
       facts_of(dtype).tiny, 8 * facts_of(dtype).bytes});
}

}  // namespace

Value make_dtype(DType dtype) { return make<DTypeObject>(dtype, false); }
Value make_numpy_dtype(DType dtype) { return make<DTypeObject>(dtype, true); }
std::string_view numpy_scalar_path(DType dtype) { return facts_of(dtype).numpy_path; }

DType to_dtype(const Value& value, bool for_numpy) {
  if (const std::optional<DType> dtype = find_dtype(value, for_numpy)) return *dtype;
  require_known_type(value);
  const auto* named = value.as<LibraryObject>();
  if ((named != nullptr && names_other_dtype(short_name(named->entry), false)) ||
      (value.is(Kind::string) && names_other_dtype(value.text(), for_numpy)))
    throw unsupported(fmt::format("the dtype {}", clipped(repr(value))));
  throw Error(
      "TypeError", fmt::format("cannot convert {} to a dtype", clipped(repr(value))),
      "whygrad has float16, bfloat16, float32, float64, int8 to int64, uint8, uint16, bool and string");
}

void add_dtypes(const Table& library) {
  library.add_class("tf.DType", "", "tensorflow.python.framework.dtypes.DType");
  library.add_class("np.dtype", "", "numpy.dtype");
  // Scalars have the methods of arrays, so they inherit from that class, though `isinstance` denies it.
  library.add_class("np.generic", "np.ndarray", "numpy.generic");
  library.add_class("np.number", "np.generic", "numpy.number");
  library.add_class("np.floating", "np.number", "numpy.floating");
  library.add_class("np.integer", "np.number", "numpy.integer");
  for (const DTypeFacts& facts : dtype_facts) {
    const DType dtype = facts.dtype;
    const std::string_view name = tensor::dtype_name(dtype);
    library.constant(fmt::format("tf.{0} tf.dtypes.{0}", name),
                     [dtype](const Args&) { return make_dtype(dtype); });
    library.add_class(facts.numpy_path,
                      tensor::is_floating(dtype)  ? "np.floating"
                      : tensor::is_integer(dtype) ? "np.integer"
                                                  : "np.generic",
                      fmt::format("numpy.{}", name));
    library.add(facts.numpy_path, "value=0", [dtype](const Args& args) { return to_array(args[0], dtype); });
  }
  library.constant("tf.double", [](const Args&) { return make_dtype(DType::float64); });
  library.constant("tf.half", [](const Args&) { return make_dtype(DType::float16); });
  library.alias("np.double", "np.float64");
  library.alias("np.half", "np.float16");
  library.alias("np.single", "np.float32");
  library.alias("np.bool", "np.bool_");
  library.alias("np.int_", "np.int64");
  library.add("tf.as_dtype tf.dtypes.as_dtype", "type_value", make_dtype);
  library.add("np.dtype", "dtype", make_numpy_dtype);
  library.add("np.finfo np.iinfo", "dtype", number_limits);
}

}  // namespace whygrad::dsl
