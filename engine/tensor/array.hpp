#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/tensor/dtype.hpp"
#include "engine/tensor/error.hpp"
#include "engine/tensor/shape.hpp"

namespace whygrad::tensor {

// `min`, `max`, `mean` and `norm` (L2) cover the finite elements.
struct Summary {
  std::int64_t zeros = 0;
  std::int64_t nans = 0;
  std::int64_t infinities = 0;
  double min = 0;
  double max = 0;
  double mean = 0;
  double norm = 0;
};

// A cheap handle to contiguous row-major elements. Only the kernel that makes an array writes to it.
class Array {
 public:
  Array() = default;

  static Array uninitialized(DType dtype, Shape shape);
  static Array zeros(DType dtype, Shape shape);
  static Array full(DType dtype, Shape shape, double value);
  static Array scalar(DType dtype, double value) { return full(dtype, {}, value); }
  // These convert to `dtype` as a cast does.
  static Array from_doubles(DType dtype, Shape shape, const std::vector<double>& elements);
  static Array from_integers(DType dtype, Shape shape, const std::vector<std::int64_t>& elements);
  static Array from_strings(Shape shape, std::vector<std::string> elements);

  // Element i is `palette[codes[i]]`, where `codes` is a bool array that holds any bytes. That is how a
  // dataset of images is kept: casts, scaling and slicing keep it at a byte an element, until a kernel reads
  // it whole.
  static Array from_palette(Array codes, Array palette);
  struct Coded;
  // Null unless the array is still kept that way.
  const Coded* coded() const;

  explicit operator bool() const { return header_ != nullptr; }
  DType dtype() const { return header_->dtype; }
  const Shape& shape() const { return header_->shape; }
  std::int64_t rank() const { return static_cast<std::int64_t>(header_->shape.size()); }
  std::int64_t size() const { return header_->size; }

  // T is the type that stores the dtype: see DType.
  template <typename T>
  const T* data() const {
    return static_cast<const T*>(elements());
  }
  template <typename T>
  T* mutable_data() {
    return static_cast<T*>(elements());
  }

  // One element, or all, of any dtype but string, which throws.
  double number(std::int64_t index = 0) const;
  std::int64_t integer(std::int64_t index = 0) const;
  std::vector<double> to_doubles() const;
  std::vector<std::int64_t> to_integers() const;

  // Shares the elements. Throws if the count differs.
  Array reshaped(Shape shape) const;
  // A copy that may be written to.
  Array clone() const;
  // The dtype and shape alone, which keeps no memory alive. Its elements must not be read.
  Array outline() const;

  // Computed in one pass, once.
  Summary summary() const;

  // For assignment.hpp. Whether no other array shares the elements, and where the summary is kept, if at all.
  bool is_exclusive() const;
  std::optional<Summary>* kept_summary() { return header_->summary; }

 private:
  struct Header {
    Shape shape;
    std::int64_t size = 0;
    void* elements = nullptr;
    std::optional<Summary>* summary = nullptr;  // where to keep it, unless the array is tiny
    DType dtype = DType::float32;
    bool is_view = false;
    bool is_coded = false;
  };
  struct Inline;
  struct Allocated;
  struct View;
  struct Paletted;

  void* elements() const { return header_->is_coded ? decode() : header_->elements; }
  [[gnu::cold]] void* decode() const;

  explicit Array(std::shared_ptr<Header> header) : header_(std::move(header)) {}

  std::shared_ptr<Header> header_;
};

struct Array::Coded {
  Array codes;
  Array palette;  // of 256 elements
};

// Rounds (float16, bfloat16) or wraps (integers) a freshly computed array in place.
Array narrowed(Array fresh);

Array cast(const Array& x, DType dtype);

// These throw an InvalidArgumentError that names the op and what it got.
void require_same_dtype(std::string_view op, const Array& a, const Array& b);
void require_floating(std::string_view op, const Array& x);
void require_numeric(std::string_view op, const Array& x);
void require_integer(std::string_view op, const Array& x);
void require_boolean(std::string_view op, const Array& x);
void require_rank(std::string_view op, const Array& x, std::int64_t rank);
void require_min_rank(std::string_view op, const Array& x, std::int64_t rank);

}  // namespace whygrad::tensor
