#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "engine/tensor/random_bits.hpp"
#include "importers/dsl/runtime/table.hpp"

// `keras.datasets`, made up: the real shapes, dtypes, ranges and shares of the classes. Inputs depend on
// their labels, so a model has something to learn, and its gradients behave as they do in training.
namespace whygrad::dsl {

void add_keras_datasets(const Table& library);

void add_image_datasets(const Table& datasets);
void add_text_datasets(const Table& datasets);
void add_housing_datasets(const Table& datasets);

// `count` labels in random order, each class in proportion to its share.
std::vector<std::int64_t> shuffled_labels(std::span<const int> shares, std::int64_t count,
                                          tensor::BitSource& bits);
Value numpy_array(Array array);
// `(x_train, y_train), (x_test, y_test)`. It also tells the report that `name` is made up.
Value made_up_dataset(const std::string& name, Value x_train, Value y_train, Value x_test, Value y_test);
// How many of `count` samples `test_split` leaves for training.
std::int64_t training_count(const Args& args, std::int64_t count);

}  // namespace whygrad::dsl
