#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace whygrad::report {

struct OutputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Replaces a file in one step, so a failure leaves the old one intact. It keeps the file's permissions and
// follows links. `-` is standard output; that, devices and pipes are written directly. Throws OutputError.
void write_file(const std::string& path, std::string_view bytes);

}  // namespace whygrad::report
