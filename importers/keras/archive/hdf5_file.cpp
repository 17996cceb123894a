#include "importers/keras/archive/hdf5_file.hpp"

#include <cstring>

#include <fmt/core.h>
#include <hdf5.h>

#include "importers/keras/archive/damage.hpp"
#include "importers/keras/archive/shared_library.hpp"

#define H5(name) FROM_LIBRARY(hdf5(), name)

namespace whygrad::keras {
namespace {

constexpr std::size_t most_links = 1'000'000;

const SharedLibrary& hdf5() {
  static const SharedLibrary library(WHYGRAD_LIBHDF5);
  return library;
}

template <typename Result>
Result checked(Result result) {
  if (static_cast<std::int64_t>(result) < 0) throw damaged_archive("HDF5 cannot read `model.weights.h5`");
  return result;
}

// An open object of any type.
class Handle {
 public:
  explicit Handle(hid_t opened) : id(checked(opened)) {}
  ~Handle() { H5(H5Idec_ref)(id); }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;

  const hid_t id;
};

trace::InputError not_from_keras(const std::string& path, const char* trait) {
  return trace::InputError(
      fmt::format("`{}` in `model.weights.h5` {}, which Keras never writes and whygrad does not read", path,
                  trait),
      {}, "save the model with `model.save(\"model.keras\")`");
}

struct Link {
  std::string path;
  bool is_hard = false;
};

// The visit follows only hard links, which stay within the file, and enters each group once.
std::vector<Link> links_in(hid_t file) {
  std::vector<Link> links;
  const H5L_iterate_t note = [](hid_t /*group*/, const char* path, const H5L_info_t* info,
                                void* list) -> herr_t {
    auto& found = *static_cast<std::vector<Link>*>(list);
    found.push_back({path, info->type == H5L_TYPE_HARD});
    return found.size() > most_links ? -1 : 0;
  };
  checked(H5(H5Lvisit)(file, H5_INDEX_NAME, H5_ITER_NATIVE, note, &links));
  return links;
}

void require_plain_storage(hid_t dataset, const std::string& path) {
  const Handle creation(H5(H5Dget_create_plist)(dataset));
  if (checked(H5(H5Pget_external_count)(creation.id)) > 0 || H5(H5Pget_layout)(creation.id) == H5D_VIRTUAL)
    throw not_from_keras(path, "keeps its values in another file");
  if (checked(H5(H5Pget_nfilters)(creation.id)) > 0) throw not_from_keras(path, "passes through a filter");
}

// A bfloat16 is the upper half of a float.
std::string widened_bfloat16(const std::string& halves) {
  std::string floats(2 * halves.size(), '\0');
  for (std::size_t at = 0; at < halves.size(); at += 2) {
    const std::uint32_t bits = std::uint32_t{static_cast<unsigned char>(halves[at + 1])} << 24 |
                               std::uint32_t{static_cast<unsigned char>(halves[at])} << 16;
    std::memcpy(&floats[2 * at], &bits, sizeof bits);
  }
  return floats;
}

class DatasetReader {
 public:
  explicit DatasetReader(std::size_t file_bytes) : unread_bytes_(file_bytes) {}

  // False if it holds no numbers.
  bool read(hid_t object, Dataset& dataset) {
    require_plain_storage(object, dataset.path);
    const Handle type(H5(H5Dget_type)(object));
    const H5T_class_t kind = H5(H5Tget_class)(type.id);
    const std::size_t width = H5(H5Tget_size)(type.id);
    // HDF5 has no bfloat16, so Keras stores opaque pairs of bytes and names their type in an attribute.
    const bool is_bfloat16 = kind == H5T_OPAQUE && width == 2 && H5(H5Aexists)(object, "dtype") > 0;
    if ((kind != H5T_FLOAT && kind != H5T_INTEGER && !is_bfloat16) || width == 0) return false;

    const std::size_t count = take_shape(object, width, dataset);
    dataset.is_double = kind == H5T_INTEGER || width > sizeof(float);
    const hid_t wanted = is_bfloat16         ? type.id
                         : dataset.is_double ? H5(H5T_NATIVE_DOUBLE_g)
                                             : H5(H5T_NATIVE_FLOAT_g);
    dataset.elements.resize(count * H5(H5Tget_size)(wanted));
    if (count > 0)
      checked(H5(H5Dread)(object, wanted, H5S_ALL, H5S_ALL, H5P_DEFAULT, dataset.elements.data()));
    if (is_bfloat16) dataset.elements = widened_bfloat16(dataset.elements);
    return true;
  }

 private:
  // Gives the number of elements. All datasets together cannot hold more than the file does.
  std::size_t take_shape(hid_t object, std::size_t width, Dataset& dataset) {
    const Handle space(H5(H5Dget_space)(object));
    std::vector<hsize_t> extents(checked(H5(H5Sget_simple_extent_ndims)(space.id)));
    checked(H5(H5Sget_simple_extent_dims)(space.id, extents.data(), nullptr));
    std::size_t bytes = width;
    bool overflows = false;
    for (const hsize_t extent : extents) {
      overflows |= __builtin_mul_overflow(bytes, extent, &bytes) || extent > INT32_MAX;
      dataset.shape.push_back(static_cast<std::int64_t>(extent));
    }
    if (overflows || bytes > unread_bytes_ || bytes > H5(H5Dget_storage_size)(object))
      throw damaged_archive(
          fmt::format("`{}` declares more values than `model.weights.h5` holds", dataset.path));
    unread_bytes_ -= bytes;
    return bytes / width;
  }

  std::size_t unread_bytes_;
};

}  // namespace

void load_hdf5() { hdf5(); }

void read_datasets(std::string_view image, bool (*wanted)(std::string_view path),
                   const std::function<void(const Dataset&)>& take) {
  checked(H5(H5open)());
  checked(H5(H5Eset_auto2)(H5E_DEFAULT, nullptr, nullptr));
  checked(H5(H5PLset_loading_state)(0));
  const Handle access(H5(H5Pcreate)(H5(H5P_CLS_FILE_ACCESS_ID_g)));
  checked(H5(H5Pset_fapl_core)(access.id, 1 << 16, false));
  checked(H5(H5Pset_file_image)(access.id, const_cast<char*>(image.data()), image.size()));
  // The macro for "read only" calls into the library, and its value is 0.
  const Handle file(H5(H5Fopen)("weights in memory", 0, access.id));

  DatasetReader reader(image.size());
  for (const Link& link : links_in(file.id)) {
    if (!link.is_hard) throw not_from_keras(link.path, "is a link to somewhere else");
    if (!wanted(link.path)) continue;
    const Handle object(H5(H5Oopen)(file.id, link.path.c_str(), H5P_DEFAULT));
    Dataset dataset{link.path};
    if (H5(H5Iget_type)(object.id) == H5I_DATASET && reader.read(object.id, dataset)) take(dataset);
  }
}

}  // namespace whygrad::keras

#undef H5
