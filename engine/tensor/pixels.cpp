#include "engine/tensor/pixels.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numbers>

#include "engine/tensor/channel_loops.hpp"
#include "engine/tensor/elementwise.hpp"
#include "engine/tensor/memory.hpp"
#include "engine/tensor/reduce.hpp"

namespace whygrad::tensor {
namespace {

double kernel_radius(Interpolation method) {
  switch (method) {
    case Interpolation::bilinear:
      return 1;
    case Interpolation::gaussian:
      return 1.5;
    case Interpolation::lanczos3:
      return 3;
    case Interpolation::lanczos5:
      return 5;
    default:
      return 2;
  }
}

// The weight of a pixel at distance `x`.
double kernel_weight(Interpolation method, double x) {
  const double radius = kernel_radius(method);
  if (x >= radius) return 0;
  switch (method) {
    case Interpolation::bilinear:
      return 1 - x;
    case Interpolation::gaussian:
      return std::exp(-2 * x * x);
    case Interpolation::bicubic:
      return x >= 1 ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : (1.5 * x - 2.5) * x * x + 1;
    case Interpolation::mitchell:
      return x >= 1 ? ((-7.0 / 18 * x + 2) * x - 10.0 / 3) * x + 16.0 / 9
                    : (7.0 / 6 * x - 2) * x * x + 8.0 / 9;
    default:
      break;
  }
  const double angle = std::numbers::pi * x;
  return x <= 1e-3 ? 1 : radius * std::sin(angle) * std::sin(angle / radius) / (angle * angle);
}

// Adds the terms of one output pixel: the inputs within `reach` of `centre`, weighted to sum to one.
void add_terms(Resampling& resampling, std::int64_t to, double centre, double reach,
               const std::function<double(double)>& weight_at) {
  const std::size_t start = resampling.terms.size();
  const auto first = std::max<std::int64_t>(static_cast<std::int64_t>(centre - reach - 1), 0);
  const auto last = std::min(static_cast<std::int64_t>(centre + reach), resampling.input - 1);
  double total = 0;
  for (std::int64_t from = first; from <= last; ++from) {
    const double weight = weight_at(std::abs(static_cast<double>(from) + 0.5 - centre));
    if (weight != 0) resampling.terms.push_back({from, to, weight});
    total += weight;
  }
  for (std::size_t i = start; i < resampling.terms.size(); ++i) resampling.terms[i].weight /= total;
}

Array resample_axis(const Array& x, std::int64_t axis, const Resampling& resampling) {
  const AxisView view = view_around(x.shape(), axis);
  Shape shape = x.shape();
  shape[axis] = resampling.output;
  Array result = Array::zeros(x.dtype(), shape);
  visit_floating(x.dtype(), [&]<typename T>(T) {
    for (std::int64_t outer = 0; outer < view.outer; ++outer) {
      for (const Resampling::Term& term : resampling.terms) {
        const T* from = x.data<T>() + (outer * resampling.input + term.from) * view.inner;
        T* to = result.mutable_data<T>() + (outer * resampling.output + term.to) * view.inner;
        add_scaled(to, from, static_cast<T>(term.weight), view.inner);
      }
    }
  });
  return result;
}

using Colour = std::array<double, 3>;

Array map_colours(const Array& images, const std::function<Colour(const Colour&)>& change) {
  std::vector<double> values = images.to_doubles();
  for (auto pixel = values.begin(); pixel != values.end(); pixel += 3) {
    const Colour changed = change({pixel[0], pixel[1], pixel[2]});
    std::copy(changed.begin(), changed.end(), pixel);
  }
  return Array::from_doubles(images.dtype(), images.shape(), values);
}

// The hue in turns, and the largest channel and how far the smallest lies below it.
struct Tone {
  double hue = 0;
  double value = 0;
  double chroma = 0;

  static Tone of(const Colour& rgb) {
    const auto largest = std::max_element(rgb.begin(), rgb.end()) - rgb.begin();
    const double chroma = rgb[largest] - *std::min_element(rgb.begin(), rgb.end());
    if (chroma == 0) return {0, rgb[largest], 0};
    const double sixths = 2.0 * largest + (rgb[(largest + 1) % 3] - rgb[(largest + 2) % 3]) / chroma;
    return {sixths / 6, rgb[largest], chroma};
  }

  Colour rgb() const {
    const auto channel = [&](double phase) {
      const double sixths = std::fmod((hue - std::floor(hue)) * 6 + phase, 6.0);
      return value - chroma * std::clamp(std::min(sixths, 4 - sixths), 0.0, 1.0);
    };
    return {channel(5), channel(3), channel(1)};
  }
};

}  // namespace

Resampling Resampling::between(std::int64_t input, std::int64_t output, Interpolation method,
                               bool antialias) {
  const Reservation room_for_terms(std::max(input, output), 11 * sizeof(Term));
  Resampling resampling{input, output};
  const double scale = static_cast<double>(input) / static_cast<double>(output);
  const double stretch = antialias ? std::max(scale, 1.0) : 1;
  for (std::int64_t to = 0; to < output; ++to) {
    double centre = (static_cast<double>(to) + 0.5) * scale;
    if (method == Interpolation::nearest) {
      // In float32, since the rounding decides ties.
      const float position = (static_cast<float>(to) + 0.5F) * static_cast<float>(scale);
      resampling.terms.push_back({std::min(static_cast<std::int64_t>(position), input - 1), to, 1});
    } else if (method == Interpolation::area) {
      add_terms(resampling, to, centre, scale / 2, [&](double distance) {
        return std::clamp((scale + 1) / 2 - distance, 0.0, std::min(scale, 1.0));
      });
    } else {
      // TensorFlow's plain bicubic kernel reads its weights from a table.
      if (method == Interpolation::bicubic && !antialias) centre = std::nearbyint(centre * 1024) / 1024;
      add_terms(resampling, to, centre, kernel_radius(method) * stretch,
                [&](double distance) { return kernel_weight(method, distance / stretch); });
    }
  }
  return resampling;
}

Resampling Resampling::transposed() const {
  Resampling result{output, input, terms};
  for (Term& term : result.terms) std::swap(term.from, term.to);
  return result;
}

Array resample(const Array& images, const Resampling& rows, const Resampling& columns) {
  return narrowed(resample_axis(resample_axis(images, images.rank() - 3, rows), images.rank() - 2, columns));
}

Array scale_contrast(const Array& images, double factor) {
  constexpr std::string_view op = "AdjustContrastv2";
  Shape kept = images.shape();
  kept[kept.size() - 3] = kept[kept.size() - 2] = 1;
  const Array mean = reduce(Reduction::mean, images, kept);
  const Array deviation = map(op, Binary::subtract, images, mean);
  return map(op, Binary::add, map(op, Binary::multiply, deviation, Array::scalar(images.dtype(), factor)),
             mean);
}

Array shift_hue(const Array& images, double turns) {
  return map_colours(images, [&](const Colour& rgb) {
    Tone tone = Tone::of(rgb);
    tone.hue += turns;
    return tone.rgb();
  });
}

Array scale_saturation(const Array& images, double factor) {
  return map_colours(images, [&](const Colour& rgb) {
    Tone tone = Tone::of(rgb);
    tone.chroma = tone.value > 0 ? std::clamp(tone.chroma * factor, 0.0, tone.value) : 0;
    return tone.rgb();
  });
}

Array hsv_to_rgb(const Array& images) {
  return map_colours(images, [](const Colour& hsv) { return Tone{hsv[0], hsv[2], hsv[1] * hsv[2]}.rgb(); });
}

}  // namespace whygrad::tensor
