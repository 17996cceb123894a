#pragma once

#include "engine/ops/image.hpp"
#include "importers/dsl/keras/core/builtin.hpp"

namespace whygrad::dsl::keras {

// A layer that takes one image or a batch, in either data format and of any dtype.
class ImageLayer : public Builtin {
 public:
  explicit ImageLayer(const Setup& setup) : Builtin(setup) {
    building_ = Building::at_first_call;
    takes_any_input_ = true;
  }

 protected:
  // From floats of shape [batch, rows, columns, channels].
  virtual Tensor transform(const Tensor& images) = 0;

 private:
  std::string_view call_signature() const final { return "data, training=True"; }
  Value compute(const Config& call) final;
};

struct ImageWindow {
  std::int64_t top = 0;
  std::int64_t left = 0;
  std::int64_t height = 0;
  std::int64_t width = 0;
};

// The largest window in the middle of the images that has the proportions of `height` by `width`.
ImageWindow proportional_window(const Tensor& images, std::int64_t height, std::int64_t width);
// As much of the window as the images have.
Tensor crop_images(const Tensor& images, const ImageWindow& window);

// The setting `interpolation`.
ops::Interpolation interpolation_of(const Config& config);

}  // namespace whygrad::dsl::keras
