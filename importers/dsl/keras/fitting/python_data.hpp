#pragma once

#include <memory>

#include "importers/dsl/keras/fitting/data_adapters.hpp"

// Batches that the program's own code makes.
namespace whygrad::dsl::keras {

std::unique_ptr<DataAdapter> adapt_generator(const Value& generator);
std::unique_ptr<DataAdapter> adapt_py_dataset(const Value& dataset, const BatchOptions& options);

void add_py_dataset(const Table& library);

}  // namespace whygrad::dsl::keras
