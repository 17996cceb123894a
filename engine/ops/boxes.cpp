#include "engine/ops/boxes.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "engine/ops/core.hpp"
#include "engine/tensor/sorting.hpp"

namespace whygrad::ops {
namespace {

void require_boxes(std::string_view op, const Tensor& boxes, const Tensor& one_per_box) {
  if (one_per_box.rank() == 1 && boxes.shape() == Shape{one_per_box.size(), 4}) return;
  throw tensor::invalid_argument(fmt::format("`{}` needs shapes (boxes, 4) and (boxes,), but got {} and {}",
                                             op, tensor::describe(boxes.shape()),
                                             tensor::describe(one_per_box.shape())));
}

// Where the samples of each box fall along one axis of the image. Each tensor is [boxes, samples].
struct SampleLine {
  Tensor inside;
  Tensor before;
  Tensor after;
  Tensor share;  // of `after`

  SampleLine(const Tensor& from, const Tensor& to, std::int64_t count, std::int64_t extent) {
    const auto last = static_cast<double>(extent - 1);
    const Tensor place =
        (count == 1 ? expand_dims((from + to) * 0.5, 1) : linspace(from, to, count, 1)) * last;
    const Tensor held = minimum(maximum(place, 0), last);
    inside = equal(place, held);
    before = cast(held, DType::int64);
    after = minimum(before + 1, last);
    share = held - cast(before, held.dtype());
  }
};

Tensor blend(const Tensor& a, const Tensor& b, const Tensor& share) { return a + (b - a) * share; }

double intersection_over_union(const double* a, const double* b) {
  double shared = 1;
  double area_a = 1;
  double area_b = 1;
  for (const int axis : {0, 1}) {
    const auto [low_a, high_a] = std::minmax(a[axis], a[axis + 2]);
    const auto [low_b, high_b] = std::minmax(b[axis], b[axis + 2]);
    shared *= std::max(std::min(high_a, high_b) - std::max(low_a, low_b), 0.0);
    area_a *= high_a - low_a;
    area_b *= high_b - low_b;
  }
  return shared > 0 ? shared / (area_a + area_b - shared) : 0;
}

}  // namespace

Tensor crop_and_resize(const Tensor& images, const Tensor& boxes, const Tensor& image_of_box,
                       const Shape& size, double beyond_edge) {
  constexpr std::string_view op = "CropAndResize";
  tensor::require_rank(op, images.array(), 4);
  require_boxes(op, boxes, image_of_box);
  if (size.size() != 2 || std::min(size[0], size[1]) < 1) {
    throw tensor::invalid_argument("`CropAndResize` needs a size of two positive integers");
  }
  const Tensors sides = unstack(boxes, 1);
  const SampleLine rows(sides[0], sides[2], size[0], images.extent(1));
  const SampleLine columns(sides[1], sides[3], size[1], images.extent(2));
  const auto down = [&](const Tensor& x) { return reshape(x, {boxes.extent(0), size[0], 1, 1}); };
  const auto across = [&](const Tensor& x) { return reshape(x, {boxes.extent(0), 1, size[1], 1}); };

  const Tensor pixels = reshape(cast(images, boxes.dtype()), {-1, images.extent(3)});
  const Tensor first_row =
      expand_dims(cast(image_of_box, DType::int64), 1) * static_cast<double>(images.extent(1));
  const auto along_row = [&](const Tensor& row) {
    const Tensor start = down((first_row + row) * static_cast<double>(images.extent(2)));
    const Tensor left = gather_nd(pixels, start + across(columns.before));
    return blend(left, gather_nd(pixels, start + across(columns.after)), across(columns.share));
  };
  const Tensor upper = along_row(rows.before);
  const Tensor samples = blend(upper, along_row(rows.after), down(rows.share));
  return where(logical_and(down(rows.inside), across(columns.inside)), samples,
               scalar_like(samples, beyond_edge));
}

Tensor non_max_suppression(const Tensor& boxes, const Tensor& scores, std::int64_t most, double overlap_limit,
                           double score_limit) {
  constexpr std::string_view op = "NonMaxSuppressionV3";
  tensor::require_floating(op, scores.array());
  require_boxes(op, boxes, scores);
  const std::vector<double> corners = boxes.array().to_doubles();
  Shape kept;
  for (const std::int64_t box : tensor::sorting_order(scores.array(), 0, true).to_integers()) {
    const auto covers = [&](std::int64_t better) {
      return intersection_over_union(&corners[4 * box], &corners[4 * better]) > overlap_limit;
    };
    if (std::ssize(kept) >= most) break;
    if (scores.array().number(box) > score_limit && std::none_of(kept.begin(), kept.end(), covers))
      kept.push_back(box);
  }
  return record_without_gradient(op, {boxes, scores},
                                 Array::from_integers(DType::int32, {std::ssize(kept)}, kept));
}

}  // namespace whygrad::ops
