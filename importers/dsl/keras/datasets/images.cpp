// Each image is one of a few drawings of its class, plus noise. Drawings stay below 192 and noise below 65,
// so eight pixels are added at a time without a carry.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "importers/dsl/keras/datasets/datasets.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"

namespace whygrad::dsl {
namespace {

using Pixels = std::vector<std::uint8_t>;
using Traits = std::array<double, 18>;  // in [0, 1]: the numbers from which a drawing is made

constexpr int brightest_drawing = 191;
constexpr int brightest_noise = 255 - brightest_drawing;
constexpr std::size_t drawings_in_all = 640;
constexpr std::size_t noise_offsets = 1 << 16;

std::uint8_t drawn_pixel(double brightness) {
  return static_cast<std::uint8_t>(std::clamp(brightness, 0.0, 1.0) * brightest_drawing);
}

// A line of four strokes on black, away from the border.
Pixels strokes(const Traits& traits, double thickness, double brightness) {
  Pixels pixels;
  const auto corner = [&](std::size_t index) { return 5 + 18 * traits[index]; };
  for (int y = 0; y < 28; ++y) {
    for (int x = 0; x < 28; ++x) {
      double nearest = 1e9;  // squared
      for (std::size_t from = 0; from < 8; from += 2) {
        const double dx = corner(from + 2) - corner(from);
        const double dy = corner(from + 3) - corner(from + 1);
        const double px = x - corner(from);
        const double py = y - corner(from + 1);
        const double along = std::clamp((px * dx + py * dy) / (dx * dx + dy * dy + 1e-9), 0.0, 1.0);
        nearest =
            std::min(nearest, (px - along * dx) * (px - along * dx) + (py - along * dy) * (py - along * dy));
      }
      pixels.push_back(drawn_pixel(brightness * (thickness - std::sqrt(nearest))));
    }
  }
  return pixels;
}

Pixels digit(const Traits& traits) { return strokes(traits, 2.4, 1.0); }
Pixels garment(const Traits& traits) { return strokes(traits, 7.0, 0.22); }

// In each colour, one wave across the picture and one down it.
Pixels scene(const Traits& traits) {
  std::array<std::array<double, 32>, 6> waves{};
  for (std::size_t wave = 0; wave < waves.size(); ++wave) {
    for (int at = 0; at < 32; ++at)
      waves[wave][at] =
          std::sin(0.4 * traits[wave] * at + 12 * traits[6 + wave]) * (0.2 + 0.25 * traits[12 + wave]);
  }
  Pixels pixels;
  for (int y = 0; y < 32; ++y) {
    for (int x = 0; x < 32; ++x) {
      for (std::size_t colour = 0; colour < 3; ++colour)
        pixels.push_back(drawn_pixel(0.46 + waves[colour][x] + waves[3 + colour][y]));
    }
  }
  return pixels;
}

struct ImageSet {
  const char* name;
  Shape image;
  Pixels (*draw)(const Traits&);
  std::vector<int> shares;
  std::int64_t training_images;
  DType label_dtype = DType::uint8;

  bool in_colour() const { return image.size() == 3; }
};

class Painter {
 public:
  Painter(const ImageSet& set, tensor::BitSource& bits)
      : set_(set), bits_(bits), variants_(drawings_in_all / set.shares.size()) {
    for (std::size_t label = 0; label < set.shares.size(); ++label) {
      Traits typical;
      for (double& trait : typical) trait = bits.next_double();
      for (std::size_t variant = 0; variant < variants_; ++variant) add_drawing(typical);
    }
    noise_.resize(noise_offsets + drawings_.front().size());
    for (std::uint8_t& grain : noise_) grain = bits.next32() % (brightest_noise + 1);
  }

  Array paint(const std::vector<std::int64_t>& labels) const {
    Shape shape = set_.image;
    shape.insert(shape.begin(), std::ssize(labels));
    Array images = Array::uninitialized(DType::boolean, shape);
    auto* out = images.mutable_data<std::uint8_t>();
    for (const std::int64_t label : labels) {
      const std::size_t which = label * variants_ + bits_.next32() % variants_;
      const std::uint8_t* drawing = drawings_[which].data();
      const std::uint8_t* mask = masks_[which].data();
      const std::uint8_t* noise = &noise_[bits_.next32() % noise_offsets];
      for (std::size_t at = 0, size = drawings_[which].size(); at < size; at += 8, out += 8) {
        const std::uint64_t sum = (eight(drawing + at) + eight(noise + at)) & eight(mask + at);
        std::memcpy(out, &sum, sizeof sum);
      }
    }
    std::vector<std::int64_t> greys(256);
    std::iota(greys.begin(), greys.end(), 0);
    return Array::from_palette(std::move(images), Array::from_integers(DType::uint8, {256}, greys));
  }

 private:
  static std::uint64_t eight(const std::uint8_t* pixels) {
    std::uint64_t word = 0;
    std::memcpy(&word, pixels, sizeof word);
    return word;
  }

  void add_drawing(Traits traits) {
    for (double& trait : traits) trait = 0.7 * trait + 0.3 * bits_.next_double();
    Pixels mask = drawings_.emplace_back(set_.draw(traits));
    for (std::uint8_t& pixel : mask) pixel = pixel > 0 || set_.in_colour() ? 0xff : 0;
    masks_.push_back(std::move(mask));
  }

  const ImageSet& set_;
  tensor::BitSource& bits_;
  std::size_t variants_;
  std::vector<Pixels> drawings_;
  std::vector<Pixels> masks_;  // a grey image's background stays black
  Pixels noise_;
};

// With `merged`, that many neighbouring classes share a label.
Value load_images(const ImageSet& set, std::int64_t merged = 1) {
  Execution::current().step(set.training_images);
  const auto bits = tensor::numpy_default_bits(set.shares.size());
  const Painter painter(set, *bits);
  Values arrays;
  for (const std::int64_t count : {set.training_images, std::int64_t{10'000}}) {
    std::vector<std::int64_t> labels = shuffled_labels(set.shares, count, *bits);
    arrays.push_back(numpy_array(painter.paint(labels)));
    for (std::int64_t& label : labels) label /= merged;
    arrays.push_back(numpy_array(
        Array::from_integers(set.label_dtype, set.in_colour() ? Shape{count, 1} : Shape{count}, labels)));
  }
  return made_up_dataset(set.name, arrays[0], arrays[1], arrays[2], arrays[3]);
}

Value load_cifar100(const Args& args) {
  const std::string& mode = args.text("label_mode");
  if (mode != "fine" && mode != "coarse")
    throw error("ValueError", R"(`label_mode` must be one of `"fine"`, `"coarse"`. Received: label_mode={}.)",
                mode);
  return load_images({"cifar100", {32, 32, 3}, scene, std::vector(100, 1), 50'000, DType::int64},
                     mode == "fine" ? 1 : 5);
}

}  // namespace

void add_image_datasets(const Table& datasets) {
  datasets.add("mnist.load_data", "path='mnist.npz'", [](const Args&) {
    return load_images({"mnist", {28, 28}, digit, {59, 67, 60, 61, 58, 54, 59, 63, 59, 60}, 60'000});
  });
  datasets.add("fashion_mnist.load_data", "", [](const Args&) {
    return load_images({"fashion_mnist", {28, 28}, garment, std::vector(10, 1), 60'000});
  });
  datasets.add("cifar10.load_data", "", [](const Args&) {
    return load_images({"cifar10", {32, 32, 3}, scene, std::vector(10, 1), 50'000});
  });
  datasets.add("cifar100.load_data", "label_mode='fine'", load_cifar100);
}

}  // namespace whygrad::dsl
