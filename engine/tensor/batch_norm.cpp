#include "engine/tensor/batch_norm.hpp"

#include <cmath>

#include "engine/tensor/cpu.hpp"

namespace whygrad::tensor {
namespace {

using PerChannel = std::vector<double>;

// Calls `visit(position, channel)` for each element.
template <typename Visitor>
WHYGRAD_VECTORIZED void for_each_channel_element(const Array& x, Visitor visit) {
  const std::int64_t channels = x.shape().back();
  const std::int64_t size = x.size();
  for (std::int64_t row = 0; row < size; row += channels) {
    for (std::int64_t channel = 0; channel < channels; ++channel) visit(row + channel, channel);
  }
}

template <typename Term>
PerChannel channel_means(const Array& x, Term term) {
  PerChannel means(x.shape().back());
  double* sums = means.data();
  for_each_channel_element(
      x, [=](std::int64_t at, std::int64_t channel) { sums[channel] += term(at, channel); });
  for (double& mean : means) mean *= static_cast<double>(means.size()) / static_cast<double>(x.size());
  return means;
}

struct ChannelMoments {
  PerChannel mean;
  PerChannel variance;
  PerChannel inverse_deviation;
};

template <typename T>
ChannelMoments channel_moments(const Array& x, double epsilon) {
  const T* data = x.data<T>();
  ChannelMoments moments{channel_means(x, [=](std::int64_t at, std::int64_t) { return data[at]; })};
  const double* mean = moments.mean.data();
  moments.variance = channel_means(x, [=](std::int64_t at, std::int64_t channel) {
    return (data[at] - mean[channel]) * (data[at] - mean[channel]);
  });
  for (const double variance : moments.variance)
    moments.inverse_deviation.push_back(1 / std::sqrt(variance + epsilon));
  return moments;
}

PerChannel channel_product(PerChannel a, const PerChannel& b) {
  for (std::size_t channel = 0; channel < a.size(); ++channel) a[channel] *= b[channel];
  return a;
}

}  // namespace

std::vector<Array> batch_norm(const Array& x, const Array& scale, const Array& offset, double epsilon) {
  return visit_floating(x.dtype(), [&]<typename T>(T) -> std::vector<Array> {
    const ChannelMoments moments = channel_moments<T>(x, epsilon);
    const PerChannel factors = channel_product(scale.to_doubles(), moments.inverse_deviation);
    Array result = Array::uninitialized(x.dtype(), x.shape());
    for_each_channel_element(
        x, [out = result.mutable_data<T>(), data = x.data<T>(), mean = moments.mean.data(),
            factor = factors.data(), shift = offset.data<T>()](std::int64_t at, std::int64_t channel) {
          out[at] = static_cast<T>((data[at] - mean[channel]) * factor[channel] + shift[channel]);
        });
    return {narrowed(std::move(result)), Array::from_doubles(x.dtype(), scale.shape(), moments.mean),
            Array::from_doubles(x.dtype(), scale.shape(), moments.variance)};
  });
}

std::vector<Array> batch_norm_gradients(const Array& grad, const Array& x, const Array& scale,
                                        double epsilon) {
  return visit_floating(x.dtype(), [&]<typename T>(T) -> std::vector<Array> {
    const ChannelMoments moments = channel_moments<T>(x, epsilon);
    const T* incoming = grad.data<T>();
    const auto normalized =
        [data = x.data<T>(), mean = moments.mean.data(), inverse = moments.inverse_deviation.data()](
            std::int64_t at, std::int64_t channel) { return (data[at] - mean[channel]) * inverse[channel]; };
    const PerChannel means = channel_means(x, [=](std::int64_t at, std::int64_t) { return incoming[at]; });
    const PerChannel slopes = channel_means(
        x, [=](std::int64_t at, std::int64_t channel) { return incoming[at] * normalized(at, channel); });
    const PerChannel factors = channel_product(scale.to_doubles(), moments.inverse_deviation);
    Array result = Array::uninitialized(x.dtype(), x.shape());
    for_each_channel_element(
        x, [=, out = result.mutable_data<T>(), mean = means.data(), slope = slopes.data(),
            factor = factors.data()](std::int64_t at, std::int64_t channel) {
          out[at] = static_cast<T>(factor[channel] *
                                   (incoming[at] - mean[channel] - normalized(at, channel) * slope[channel]));
        });
    const PerChannel rows(means.size(), static_cast<double>(x.size()) / static_cast<double>(means.size()));
    return {narrowed(std::move(result)),
            Array::from_doubles(x.dtype(), scale.shape(), channel_product(slopes, rows)),
            Array::from_doubles(x.dtype(), scale.shape(), channel_product(means, rows))};
  });
}

}  // namespace whygrad::tensor
