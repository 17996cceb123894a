#include "engine/tensor/array.hpp"

#include <algorithm>
#include <cstdlib>

#include <fmt/core.h>

#include "engine/tensor/memory.hpp"
#include "engine/tensor/summary.hpp"
#include "engine/tensor/work.hpp"

namespace whygrad::tensor {

// A tiny array takes one allocation, and is not worth counting.
struct Array::Inline : Header {
  static constexpr std::int64_t capacity = 32;
  alignas(double) std::byte bytes[capacity];
};

struct Array::Allocated : Header {
  Allocated(std::int64_t count, std::int64_t bytes_each, bool holds_strings)
      : reservation(count, bytes_each) {
    WorkBudget::spend(work_per_element * static_cast<double>(count));
    summary = &kept_summary;
    if (holds_strings) {
      strings.resize(count);
      elements = strings.data();
      return;
    }
    bytes.reset(std::malloc(count * bytes_each));
    elements = bytes.get();
    if (!bytes) throw Refusal("ResourceExhaustedError", "there is no memory left for a tensor");
    fault_in(elements, count * bytes_each);
  }

  Reservation reservation;
  std::unique_ptr<void, decltype(&std::free)> bytes{nullptr, &std::free};
  std::vector<std::string> strings;
  std::optional<Summary> kept_summary;
};

struct Array::View : Header {
  std::shared_ptr<Header> owner;  // never another view, so that freeing one does not recurse
};

struct Array::Paletted : Header {
  Coded coded;
  Array decoded;  // takes the place of `coded`
  std::optional<Summary> kept_summary;
};

namespace {

// Below this, an array is quicker to read than to keep small.
constexpr std::int64_t least_coded_size = 1 << 20;

Array look_up(const Array::Coded& coded) {
  Array result = Array::uninitialized(coded.palette.dtype(), coded.codes.shape());
  visit_arithmetic(result.dtype(), [&]<typename T>(T) {
    const Bool* codes = coded.codes.data<Bool>();
    std::transform(codes, codes + result.size(), result.mutable_data<T>(),
                   [palette = coded.palette.data<T>()](Bool code) { return palette[code]; });
  });
  return result;
}

void require_not_string(const Array& x) {
  if (x.dtype() == DType::string) throw type_error("expected a number, got a string tensor");
}

// An empty array takes no memory, but work along its other axes would, so these must fit the budget too.
void require_room_for_extents(Shape shape) {
  std::erase(shape, 0);
  const Reservation trial(element_count(shape), sizeof(float));
}

template <typename T>
Array array_of(DType dtype, Shape shape, std::vector<T> elements) {
  if (element_count(shape) != std::ssize(elements)) {
    throw invalid_argument(fmt::format("{} elements do not fill shape {}", elements.size(), describe(shape)));
  }
  Array result = Array::uninitialized(dtype, std::move(shape));
  std::move(elements.begin(), elements.end(), result.mutable_data<T>());
  return result;
}

template <typename T>
std::vector<T> elements_as(const Array& x, DType dtype) {
  require_not_string(x);
  const Array converted = cast(x, dtype);
  return {converted.data<T>(), converted.data<T>() + converted.size()};
}

void require_kind(bool holds, std::string_view op, const Array& x, std::string_view kind) {
  if (holds) return;
  throw invalid_argument(fmt::format("`{}` needs {} tensor, got {}", op, kind, dtype_name(x.dtype())),
                         "convert it with `tf.cast`");
}

}  // namespace

Array Array::uninitialized(DType dtype, Shape shape) {
  const std::int64_t size = element_count(shape);
  if (size == 0) require_room_for_extents(shape);
  const std::int64_t bytes_each = visit_any(dtype, []<typename T>(const T&) { return sizeof(T); });
  std::shared_ptr<Header> header;
  if (dtype != DType::string && size <= Inline::capacity && size * bytes_each <= Inline::capacity) {
    auto tiny = std::make_shared<Inline>();
    tiny->elements = tiny->bytes;
    header = std::move(tiny);
  } else {
    header = std::make_shared<Allocated>(size, bytes_each, dtype == DType::string);
  }
  header->shape = std::move(shape);
  header->size = size;
  header->dtype = dtype;
  return Array(std::move(header));
}

Array Array::zeros(DType dtype, Shape shape) {
  return dtype == DType::string ? uninitialized(dtype, std::move(shape)) : full(dtype, std::move(shape), 0);
}

Array Array::full(DType dtype, Shape shape, double value) {
  Array element = uninitialized(DType::float64, {});
  *element.mutable_data<double>() = value;
  element = cast(element, dtype);
  if (shape.empty()) return element;
  Array result = uninitialized(dtype, std::move(shape));
  visit_arithmetic(dtype, [&]<typename T>(T) {
    std::fill_n(result.mutable_data<T>(), result.size(), *element.data<T>());
  });
  return result;
}

Array Array::from_doubles(DType dtype, Shape shape, const std::vector<double>& elements) {
  return cast(array_of(DType::float64, std::move(shape), elements), dtype);
}

Array Array::from_integers(DType dtype, Shape shape, const std::vector<std::int64_t>& elements) {
  return cast(array_of(DType::int64, std::move(shape), elements), dtype);
}

Array Array::from_strings(Shape shape, std::vector<std::string> elements) {
  return array_of(DType::string, std::move(shape), std::move(elements));
}

Array Array::from_palette(Array codes, Array palette) {
  if (codes.size() < least_coded_size) return look_up({std::move(codes), std::move(palette)});
  auto header = std::make_shared<Paletted>();
  header->shape = codes.shape();
  header->size = codes.size();
  header->summary = &header->kept_summary;
  header->dtype = palette.dtype();
  header->is_coded = true;
  header->coded = {std::move(codes), std::move(palette)};
  return Array(std::move(header));
}

const Array::Coded* Array::coded() const {
  return header_->is_coded ? &static_cast<const Paletted&>(*header_).coded : nullptr;
}

void* Array::decode() const {
  auto& header = static_cast<Paletted&>(*header_);
  header.decoded = look_up(header.coded);
  header.coded = {};
  header.is_coded = false;
  return header.elements = header.decoded.header_->elements;
}

double Array::number(std::int64_t index) const {
  require_not_string(*this);
  if (index < 0 || index >= size()) {
    throw invalid_argument(fmt::format("a tensor of shape {} has no element {}", describe(shape()), index));
  }
  if (const Coded* kept = coded()) return kept->palette.number(kept->codes.data<Bool>()[index]);
  return visit_arithmetic(dtype(), [&]<typename T>(T) { return static_cast<double>(data<T>()[index]); });
}

std::int64_t Array::integer(std::int64_t index) const {
  const double value = number(index);
  return is_integer(dtype()) ? data<std::int64_t>()[index]
                             : *scalar(DType::int64, value).data<std::int64_t>();
}

std::vector<double> Array::to_doubles() const { return elements_as<double>(*this, DType::float64); }

std::vector<std::int64_t> Array::to_integers() const {
  return elements_as<std::int64_t>(*this, DType::int64);
}

Array Array::reshaped(Shape new_shape) const {
  if (element_count(new_shape) != size()) {
    throw invalid_argument(fmt::format("`Reshape`: the {} elements of shape {} do not fill shape {}", size(),
                                       describe(shape()), describe(new_shape)));
  }
  if (new_shape == shape()) return *this;
  if (size() == 0) require_room_for_extents(new_shape);
  if (const Coded* kept = coded()) {
    Array result = from_palette(kept->codes.reshaped(std::move(new_shape)), kept->palette);
    *result.header_->summary = *header_->summary;
    return result;
  }
  auto view = std::make_shared<View>();
  view->shape = std::move(new_shape);
  view->size = size();
  view->elements = header_->elements;
  view->summary = header_->summary;
  view->dtype = dtype();
  view->is_view = true;
  view->owner = header_->is_view ? static_cast<const View&>(*header_).owner : header_;
  return Array(std::move(view));
}

Array Array::clone() const {
  Array copy = uninitialized(dtype(), shape());
  visit_any(dtype(), [&]<typename T>(const T&) { std::copy_n(data<T>(), size(), copy.mutable_data<T>()); });
  return copy;
}

Array Array::outline() const {
  if (header_->summary == nullptr) return *this;  // tiny, so an outline would be no smaller
  return Array(std::make_shared<Header>(Header{.shape = shape(), .size = size(), .dtype = dtype()}));
}

Summary Array::summary() const {
  if (header_->summary == nullptr) return summarize(*this);
  std::optional<Summary>& kept = *header_->summary;
  if (!kept) kept = summarize(*this);
  return *kept;
}

bool Array::is_exclusive() const {
  if (header_.use_count() > 1) return false;
  return !header_->is_view || static_cast<const View&>(*header_).owner.use_count() == 1;
}

void require_same_dtype(std::string_view op, const Array& a, const Array& b) {
  if (a.dtype() == b.dtype()) return;
  throw invalid_argument(fmt::format("`{}` needs inputs of one dtype, got {} and {}", op,
                                     dtype_name(a.dtype()), dtype_name(b.dtype())),
                         "TensorFlow does not promote dtypes: convert one input with `tf.cast`");
}

void require_floating(std::string_view op, const Array& x) {
  require_kind(is_floating(x.dtype()), op, x, "a floating-point");
}
void require_numeric(std::string_view op, const Array& x) {
  require_kind(is_numeric(x.dtype()), op, x, "a numeric");
}
void require_integer(std::string_view op, const Array& x) {
  require_kind(is_integer(x.dtype()), op, x, "an integer");
}
void require_boolean(std::string_view op, const Array& x) {
  require_kind(x.dtype() == DType::boolean, op, x, "a bool");
}

void require_rank(std::string_view op, const Array& x, std::int64_t rank) {
  if (x.rank() == rank) return;
  throw invalid_argument(
      fmt::format("`{}` needs a tensor of rank {}, got shape {}", op, rank, describe(x.shape())));
}

void require_min_rank(std::string_view op, const Array& x, std::int64_t rank) {
  if (x.rank() >= rank) return;
  throw invalid_argument(
      fmt::format("`{}` needs a tensor of rank {} or more, got shape {}", op, rank, describe(x.shape())));
}

}  // namespace whygrad::tensor
