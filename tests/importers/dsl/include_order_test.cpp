#include <filesystem>
#include <fstream>
#include <map>
#include <string>

#include <doctest/doctest.h>

namespace whygrad::dsl::testing {
namespace {

// A part is a folder of importers/dsl, or a file that stands in it. It includes only those before it.
int rank_of_part(const std::filesystem::path& path) {
  static const std::map<std::string, int> ranks = [] {
    std::map<std::string, int> by_name;
    for (const char* part : {"program", "runtime", "tensors", "builtins", "interpreter", "functions",
                             "tensorflow", "keras", "modules", "standard_library", "run"}) {
      by_name.emplace(part, by_name.size());
    }
    return by_name;
  }();
  const auto found = ranks.find(path.begin()->stem().string());
  return found != ranks.end() ? found->second : -1;
}

// What reads a program's text may come before `program` too, so it has no rank.
TEST_CASE("includes in the DSL point one way") {
  const std::filesystem::path root = "importers/dsl";
  const std::string directive = "#include \"importers/dsl/";
  int includes = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(root)) {
    const std::filesystem::path file = entry.path().lexically_relative(root);
    if (!entry.is_regular_file() || rank_of_part(file) < 0) continue;
    std::ifstream source(entry.path());
    for (std::string line; std::getline(source, line);) {
      if (!line.starts_with(directive)) continue;
      ++includes;
      CAPTURE(file.string());
      CAPTURE(line);
      CHECK(rank_of_part(line.substr(directive.size())) <= rank_of_part(file));
    }
  }
  CHECK(includes > 100);
}

}  // namespace
}  // namespace whygrad::dsl::testing
