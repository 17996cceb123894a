// The functions of `keras.ops` that work on images.
#include <cmath>
#include <numbers>
#include <string>
#include <utility>

#include "importers/dsl/functions/common.hpp"
#include "importers/dsl/keras/core/catalog.hpp"
#include "importers/dsl/keras/core/config.hpp"
#include "importers/dsl/keras/ops_table.hpp"
#include "importers/dsl/runtime/errors.hpp"

namespace whygrad::dsl {
namespace {

Value pooled(const char* function, const Args& args) {
  const auto on_channels_last = [&](const Tensor& x) {
    const Value padding = call(attribute(args[3], "upper"), {});
    return call_tf(function, {x, args[1], !args.has(2) ? args[1] : args[2], padding}).tensor();
  };
  const keras::Config layout(function, "data_format", {{args[4]}});
  return keras::with_channels_last(layout, to_tensor(args[0]), on_channels_last);
}

// The layer `Resizing` does the work.
Value resized(const Args& args) {
  Arguments settings{collect(args[1]), {{"name", "resize"}}};
  auto next = args.values().begin() + 2;
  for (const char* name : {"interpolation", "antialias", "crop_to_aspect_ratio", "pad_to_aspect_ratio",
                           "fill_mode", "fill_value", "data_format"})
    settings.keywords.push_back({name, *next++});
  return call(call(library_value("keras.layers.Resizing"), std::move(settings)), {args[0]});
}

// `(1, height, width, 1)`, from one number or two.
Value per_image_axis(const Args& args, const char* key) {
  const Shape given = args.integers(key);
  if (given.size() == 3) throw unsupported("`keras.ops.image.extract_patches` of volumes");
  if (given.size() != 1 && given.size() != 2) throw bad_value(args, "expected an int or a tuple of length 2");
  return make_tuple({1, given.front(), given.back(), 1});
}

Tensor image_patches(const Args& args) {
  const Tensor images = args.tensor("images");
  const auto on_channels_last = [&](const Tensor& x) {
    const Value size = per_image_axis(args, "size");
    return call_tf("image.extract_patches",
                   {x, size, args.flag("strides") ? per_image_axis(args, "strides") : size,
                    per_image_axis(args, "dilation_rate"), call(attribute(args["padding"], "upper"), {})})
        .tensor();
  };
  const keras::Config layout("extract_patches", "data_format", {{args["data_format"]}});
  if (images.rank() != 3) return keras::with_channels_last(layout, images, on_channels_last);
  return ops::squeeze(keras::with_channels_last(layout, ops::expand_dims(images, 0), on_channels_last), {0});
}

struct ComplexPair {
  Tensor real;
  Tensor imaginary;
};

// Along the last axis, as a product with the matrix of roots of unity. The engine has no complex dtype.
ComplexPair fourier_transform(const ComplexPair& x) {
  const std::int64_t size = x.real.extent(-1);
  Array cosines = Array::uninitialized(DType::float64, {size, size});
  Array sines = Array::uninitialized(DType::float64, {size, size});
  for (std::int64_t at = 0; at < size * size; ++at) {
    const double turns = static_cast<double>(at / size * (at % size) % size) / static_cast<double>(size);
    cosines.mutable_data<double>()[at] = std::cos(2 * std::numbers::pi * turns);
    sines.mutable_data<double>()[at] = std::sin(2 * std::numbers::pi * turns);
  }
  const Tensor cosine = autodiff::constant(tensor::cast(cosines, x.real.dtype()));
  const Tensor sine = autodiff::constant(tensor::cast(sines, x.real.dtype()));
  const auto mixed = [&](const Tensor& a, const Tensor& b, BinaryOp combine) {
    const Tensor first = ops::matmul(a, cosine);
    return combine(first, ops::matmul(b, sine));
  };
  return {mixed(x.real, x.imaginary, ops::add), mixed(x.imaginary, x.real, ops::subtract)};
}

Value fourier_transform_2d(const Args& args) {
  if (!args[0].is_sequence() || length(args[0]) != 2)
    throw bad_value(args, "`x` should be a tuple of two tensors - real and imaginary");
  const Tensors parts = args.tensors(0);
  if (parts[0].shape() != parts[1].shape() || !is_floating(parts[0].dtype()))
    throw bad_value(args, "the real and imaginary parts should be floats of the same shape");
  tensor::require_min_rank("FFT2D", parts[0].array(), 2);
  ComplexPair x{parts[0], parts[1]};
  for (int axis = 0; axis < 2; ++axis) {
    x = fourier_transform(x);
    x = {ops::matrix_transpose(x.real), ops::matrix_transpose(x.imaginary)};
  }
  return make_tuple({x.real, x.imaginary});
}

}  // namespace

void add_image_ops(const Table& table) {
  const std::string pooling = "inputs, pool_size, strides=None, padding='valid', data_format=None";
  table.add("max_pool", pooling, [](const Args& args) { return pooled("nn.max_pool", args); });
  table.add("average_pool", pooling, [](const Args& args) { return pooled("nn.avg_pool", args); });
  table.add("image.resize",
            "images, size, interpolation='bilinear', antialias=False, crop_to_aspect_ratio=False, "
            "pad_to_aspect_ratio=False, fill_mode='constant', fill_value=0.0, data_format=None",
            resized);
  table.add("image.extract_patches",
            "images, size, strides=None, dilation_rate=1, padding='valid', data_format=None", image_patches);
  table.add("fft2", "x", fourier_transform_2d);
}

}  // namespace whygrad::dsl
