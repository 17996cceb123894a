#include "importers/dsl/keras/datasets/datasets.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "engine/autodiff/op.hpp"
#include "importers/dsl/keras/datasets/word_lists.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"

namespace whygrad::dsl {

std::vector<std::int64_t> shuffled_labels(std::span<const int> shares, std::int64_t count,
                                          tensor::BitSource& bits) {
  const std::int64_t total = std::accumulate(shares.begin(), shares.end(), std::int64_t{0});
  std::vector<std::int64_t> labels;
  std::int64_t so_far = 0;
  for (std::int64_t label = 0; label < std::ssize(shares); ++label) {
    so_far += shares[label];
    labels.resize(so_far * count / total, label);
  }
  // `std::shuffle` differs between standard libraries.
  for (std::size_t last = labels.size(); last > 1; --last)
    std::swap(labels[last - 1], labels[bits.next32() % last]);
  return labels;
}

Value numpy_array(Array array) {
  const autodiff::HomeGuard host(trace::Home::host);
  return autodiff::constant(std::move(array));
}

Value made_up_dataset(const std::string& name, Value x_train, Value y_train, Value x_test, Value y_test) {
  Execution& execution = Execution::current();
  execution.context.before_side_effect("loading a dataset");
  std::vector<std::string>& names = execution.trace.run.made_up_datasets;
  if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
  return make_tuple({make_tuple({std::move(x_train), std::move(y_train)}),
                     make_tuple({std::move(x_test), std::move(y_test)})});
}

std::int64_t training_count(const Args& args, std::int64_t count) {
  const double share = args.number("test_split");
  if (share >= 0 && share < 1) return static_cast<std::int64_t>(static_cast<double>(count) * (1 - share));
  throw error("ValueError", "Invalid `test_split` argument: {}. It must be between 0 and 1 (exclusive of 1).",
              share);
}

void add_keras_datasets(const Table& library) {
  const Table datasets(library, "keras.datasets");
  add_image_datasets(datasets);
  add_text_datasets(datasets);
  add_housing_datasets(datasets);
  add_word_lists(library);
}

}  // namespace whygrad::dsl
