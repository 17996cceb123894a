#include "importers/dsl/keras/training/update_meter.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace whygrad::dsl::keras {
namespace {

// The stride is prime to the size, so that it crosses all axes.
std::vector<double> sampled_elements(const tensor::Array& array) {
  constexpr std::int64_t most = 32;
  std::int64_t stride = std::max<std::int64_t>(array.size() / most, 1);
  while (std::gcd(stride, array.size()) != 1) ++stride;
  std::vector<double> sample;
  for (std::int64_t index = 0; index < std::min(array.size(), stride * most); index += stride)
    sample.push_back(array.number(index));
  return sample;
}

double sample_product(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

double sample_size(const std::vector<double>& sample) {
  return sample.empty() ? 0 : std::sqrt(sample_product(sample, sample) / static_cast<double>(sample.size()));
}

double sample_cosine(const std::vector<double>& a, const std::vector<double>& b) {
  const double lengths = std::sqrt(sample_product(a, a)) * std::sqrt(sample_product(b, b));
  return lengths > 0 ? sample_product(a, b) / lengths : 0;
}

}  // namespace

std::optional<trace::VariableUpdate> UpdateMeter::measure(trace::VariableId variable,
                                                          const tensor::Array& before,
                                                          const tensor::Array& gradient,
                                                          const tensor::Array& after) {
  const std::vector<double> old = sampled_elements(before);
  const std::vector<double> slopes = sampled_elements(gradient);
  const std::vector<double> now = sampled_elements(after);
  if (old.empty() || now.size() != old.size()) return std::nullopt;
  // With this much room, the square of a difference cannot overflow either.
  if (!std::isfinite(4 *
                     (sample_product(old, old) + sample_product(slopes, slopes) + sample_product(now, now))))
    return std::nullopt;

  trace::VariableUpdate update{.variable = variable, .weight = sample_size(old)};
  Earlier& earlier = earlier_[variable];
  if (earlier.previous.size() == old.size()) {
    for (std::size_t index = 0; index < old.size(); ++index) earlier.previous[index] -= old[index];
    update.drift = sample_size(earlier.previous);
  } else {
    earlier.first = old;
  }
  earlier.previous = old;

  std::vector<double> fall;
  std::vector<double> pushed;
  std::vector<double> push;
  for (std::size_t index = 0; index < old.size(); ++index) {
    if (slopes[index] == 0) continue;
    fall.push_back(old[index] - now[index]);
    pushed.push_back(old[index]);
    push.push_back(slopes[index]);
    update.stuck += now[index] == earlier.first[index] ? 1 : 0;
  }
  update.elements = static_cast<std::int64_t>(push.size());
  update.gradient = sample_size(push);
  update.change = sample_size(fall);
  update.descent = sample_cosine(fall, push);
  update.shrink = sample_cosine(fall, pushed);
  return update;
}

}  // namespace whygrad::dsl::keras
