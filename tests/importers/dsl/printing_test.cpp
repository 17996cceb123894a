#include <filesystem>
#include <fstream>
#include <sstream>

#include "engine/trace/text.hpp"
#include "tests/importers/dsl/model.hpp"

namespace whygrad::dsl::testing {
namespace {

std::string contents_of(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

// Each .txt is what its program prints in Python 3.11 with TensorFlow 2.19 and NumPy 2.4.
TEST_CASE("programs print what Python, NumPy and TensorFlow print") {
  int programs = 0;
  for (std::filesystem::path path : std::filesystem::directory_iterator("tests/importers/dsl/printing")) {
    if (path.extension() != ".wg") continue;
    ++programs;
    CAPTURE(path.string());
    const std::vector<std::string> printed = trace::split_lines(output_of(contents_of(path)));
    const std::vector<std::string> expected = trace::split_lines(contents_of(path.replace_extension(".txt")));
    CHECK(printed.size() == expected.size());
    for (std::size_t line = 0; line < std::min(printed.size(), expected.size()); ++line)
      CHECK(printed[line] == expected[line]);
  }
  CHECK(programs > 0);
}

}  // namespace
}  // namespace whygrad::dsl::testing
