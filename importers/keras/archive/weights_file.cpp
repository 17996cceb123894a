#include "importers/keras/archive/weights_file.hpp"

#include <algorithm>
#include <cstring>
#include <optional>

#include "engine/syntax/utf8.hpp"
#include "importers/keras/archive/confined.hpp"
#include "importers/keras/archive/damage.hpp"
#include "importers/keras/archive/hdf5_file.hpp"

namespace whygrad::keras {
namespace {

// The confined process sends fields, each after its length. A dataset is its kind, path, shape and elements,
// and an error is its kind, message and help.
constexpr std::string_view float_kind = "f";
constexpr std::string_view double_kind = "d";
constexpr std::string_view error_kind = "e";

// Keras 2 on Windows joins names by backslashes, and its first versions had another name for `layers`.
// Which of a layer's inner layers have private names differs between versions.
std::string canonical_path(std::string_view saved) {
  std::string path;
  while (!saved.empty()) {
    std::string_view name = saved.substr(0, saved.find_first_of("/\\"));
    saved.remove_prefix(std::min(name.size() + 1, saved.size()));
    if (name.starts_with('_')) name.remove_prefix(1);
    path.append(path.empty() ? "" : "/").append(name == "layer_checkpoint_dependencies" ? "layers" : name);
  }
  return path;
}

bool belongs_to_a_layer(std::string_view path) { return canonical_path(path).starts_with("layers/"); }

void send_datasets(std::string_view image, const Send& send) {
  const auto send_fields = [&](std::initializer_list<std::string_view> fields) {
    for (const std::string_view field : fields) {
      const std::size_t size = field.size();
      send({reinterpret_cast<const char*>(&size), sizeof size});
      send(field);
    }
  };
  try {
    read_datasets(image, belongs_to_a_layer, [&](const Dataset& dataset) {
      const std::string_view shape(reinterpret_cast<const char*>(dataset.shape.data()),
                                   dataset.shape.size() * sizeof(std::int64_t));
      send_fields({dataset.is_double ? double_kind : float_kind, dataset.path, shape, dataset.elements});
    });
  } catch (const trace::InputError& error) {
    send_fields({error_kind, error.what(), error.help});
  }
}

trace::InputError unreadable_weights() { return damaged_archive("HDF5 cannot read `model.weights.h5`"); }

// A damaged file may have corrupted the sender's memory, so nothing that it sent is taken on trust.
class Received {
 public:
  explicit Received(std::string_view bytes) : rest_(bytes) {}

  bool is_over() const { return rest_.empty(); }

  std::string_view field() {
    std::size_t size = 0;
    std::memcpy(&size, take(sizeof size).data(), sizeof size);
    return take(size);
  }

  std::string text() {
    const std::string_view bytes = field();
    if (!utf8::is_valid(bytes)) throw unreadable_weights();
    return std::string(bytes);
  }

  template <typename Element>
  tensor::Array array(tensor::DType dtype) {
    tensor::Shape shape;
    std::size_t bytes = sizeof(Element);
    for (std::string_view extents = field(); extents.size() >= sizeof(std::int64_t);
         extents.remove_prefix(sizeof(std::int64_t))) {
      std::int64_t extent = 0;
      std::memcpy(&extent, extents.data(), sizeof extent);
      if (extent < 1 || __builtin_mul_overflow(bytes, extent, &bytes)) throw unreadable_weights();
      shape.push_back(extent);
    }
    const std::string_view elements = field();
    if (elements.size() != bytes) throw unreadable_weights();
    tensor::Array array = tensor::Array::uninitialized(dtype, std::move(shape));
    std::memcpy(array.mutable_data<Element>(), elements.data(), bytes);
    return array;
  }

 private:
  std::string_view take(std::size_t size) {
    if (size > rest_.size()) throw unreadable_weights();
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::string_view rest_;
};

Confinement confinement_for(std::int64_t file_bytes) {
  constexpr std::int64_t spare_bytes = std::int64_t{1} << 30;
  constexpr std::int64_t slowest_bytes_per_second = 4 << 20;  // HDF5 converts float16 bit by bit
  // An element of one byte becomes a double.
  const std::int64_t widened = 8 * file_bytes;
  return {.memory_bytes = spare_bytes + 2 * widened,
          .seconds = 2 + file_bytes / slowest_bytes_per_second,
          .output_bytes = (1 << 20) + widened};
}

}  // namespace

SavedArrays read_weights_file(std::string_view image) {
  load_hdf5();
  const std::optional<std::string> sent =
      run_confined([&](const Send& send) { send_datasets(image, send); }, confinement_for(std::ssize(image)));
  if (!sent) throw unreadable_weights();
  SavedArrays arrays;
  for (Received received(*sent); !received.is_over();) {
    const std::string_view kind = received.field();
    const std::string text = received.text();
    if (kind == error_kind) throw trace::InputError(text, {}, received.text());
    arrays[canonical_path(text)] = kind == double_kind ? received.array<double>(tensor::DType::float64)
                                                       : received.array<float>(tensor::DType::float32);
  }
  return arrays;
}

}  // namespace whygrad::keras
