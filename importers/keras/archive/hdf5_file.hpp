#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

// HDF5 trusts its files, and a damaged one can crash it. Only a confined process calls `read_datasets`.
namespace whygrad::keras {

struct Dataset {
  std::string path;
  std::vector<std::int64_t> shape;
  bool is_double = false;  // or else float, which holds the narrower types
  std::string elements;
};

// Throws InputError if the library is not installed.
void load_hdf5();

// Gives `take` each dataset of numbers whose path is `wanted`. Throws InputError.
void read_datasets(std::string_view image, bool (*wanted)(std::string_view path),
                   const std::function<void(const Dataset&)>& take);

}  // namespace whygrad::keras
