// Tables of house prices. The columns differ in scale as the real ones do, which is what an unnormalised
// model trips over.
#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "engine/tensor/sampler.hpp"
#include "importers/dsl/keras/datasets/datasets.hpp"
#include "importers/dsl/runtime/errors.hpp"

namespace whygrad::dsl {
namespace {

struct HousingColumn {
  double least;
  double mean;
  double deviation;
  double most;
  double correlation;  // with the price
  bool whole = false;

  // Log-normal, with its tail towards the farther bound.
  double at(double normal) const {
    const double direction = most - mean > mean - least ? 1 : -1;
    const double bound = direction > 0 ? least : most;
    const double variance = std::log1p(std::pow(deviation / (mean - bound), 2));
    const double factor = std::exp(direction * normal * std::sqrt(variance) - variance / 2);
    const double value = std::clamp(bound + (mean - bound) * factor, least, most);
    return whole ? std::round(value) : value;
  }
};

// The price comes last.
constexpr HousingColumn boston[] = {
    {0.006, 3.6, 8.6, 89, -0.4},       {0, 11.4, 23.3, 100, 0.35},
    {0.46, 11.1, 6.9, 27.7, -0.5},     {0, 0.15, 0.4, 1, 0.2, true},
    {0.385, 0.555, 0.116, 0.87, -0.4}, {3.56, 6.28, 0.7, 8.78, 0.7},
    {2.9, 68.6, 28.1, 100, -0.4},      {1.13, 3.8, 2.1, 12.1, 0.25},
    {1, 9.5, 8.7, 24, -0.4, true},     {187, 408, 169, 711, -0.45, true},
    {12.6, 18.5, 2.2, 22, -0.5},       {0.32, 357, 91, 396.9, 0.35},
    {1.73, 12.7, 7.1, 38, -0.75},      {5, 22.5, 9.2, 50, 1},
};
constexpr HousingColumn california[] = {
    {-124.35, -119.6, 2, -114.31, -0.05},
    {32.54, 35.6, 2.1, 41.95, -0.15},
    {1, 28.6, 12.6, 52, 0.1, true},
    {2, 2636, 2182, 39'320, 0.15, true},
    {1, 538, 421, 6445, 0.05, true},
    {3, 1425, 1132, 35'682, -0.05, true},
    {1, 500, 382, 6082, 0.05, true},
    {0.5, 3.87, 1.9, 15, 0.7},
    {14'999, 206'856, 115'396, 500'001, 1, true},
};

Value load_housing(const Args& args, const char* name, std::span<const HousingColumn> columns,
                   std::int64_t rows, DType dtype) {
  const std::int64_t training_rows = training_count(args, rows);
  tensor::Sampler sampler = tensor::Sampler::modern(args.has("seed") ? args.integer("seed") : 0);
  Values arrays;
  for (const std::int64_t count : {training_rows, rows - training_rows}) {
    std::vector<double> features;
    std::vector<double> prices;
    for (std::int64_t row = 0; row < count; ++row) {
      const double worth = sampler.normal();
      for (const HousingColumn& column : columns) {
        const double own = std::sqrt(1 - column.correlation * column.correlation) * sampler.normal();
        (&column == &columns.back() ? prices : features)
            .push_back(column.at(column.correlation * worth + own));
      }
    }
    arrays.push_back(numpy_array(Array::from_doubles(dtype, {count, std::ssize(columns) - 1}, features)));
    arrays.push_back(numpy_array(Array::from_doubles(dtype, {count}, prices)));
  }
  return made_up_dataset(name, arrays[0], arrays[1], arrays[2], arrays[3]);
}

Value load_california(const Args& args) {
  const std::string& version = args.text("version");
  if (version != "small" && version != "large")
    throw error("ValueError", "Argument `version` must be one of 'small', 'large'. Received: version={}",
                version);
  return load_housing(args, "california_housing", california, version == "small" ? 600 : 20'640,
                      DType::float32);
}

}  // namespace

void add_housing_datasets(const Table& datasets) {
  datasets.add(
      "boston_housing.load_data", "path='boston_housing.npz', test_split=0.2, seed=113",
      [](const Args& args) { return load_housing(args, "boston_housing", boston, 506, DType::float64); });
  datasets.add("california_housing.load_data",
               "version='large', path='california_housing.npz', test_split=0.2, seed=113", load_california);
}

}  // namespace whygrad::dsl
