#include "app/cli/recorder_folder.hpp"

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <string_view>

#include <fmt/core.h>

#include "engine/trace/input_error.hpp"

namespace whygrad {
std::map<std::string_view, std::string_view> recorder_files();
}

namespace whygrad::cli {
namespace {

[[noreturn]] void fail_to_create(const std::string& path) {
  throw trace::InputError(fmt::format("cannot create `{}`: {}", path, std::strerror(errno)), {},
                          "set TMPDIR to a folder with free space");
}

}  // namespace

RecorderFolder::RecorderFolder() {
  const char* parent = std::getenv("TMPDIR");
  std::string path = std::filesystem::absolute(parent && *parent ? parent : "/tmp") / "whygrad-XXXXXX";
  if (mkdtemp(path.data()) == nullptr) fail_to_create(path);
  root_ = path;
  try {
    unpack();
  } catch (...) {
    remove();
    throw;
  }
}

RecorderFolder::~RecorderFolder() { remove(); }

std::string RecorderFolder::python_path() const {
  const std::string bootstrap = root_ / "whygrad" / "_bootstrap";
  const char* inherited = std::getenv("PYTHONPATH");
  return inherited && *inherited ? fmt::format("{}:{}", bootstrap, inherited) : bootstrap;
}

void RecorderFolder::unpack() const {
  std::filesystem::create_directory(traces());
  for (const auto& [name, bytes] : recorder_files()) {
    const std::filesystem::path path = root_ / name;
    std::filesystem::create_directories(path.parent_path());
    if (!(std::ofstream(path, std::ios::binary) << bytes << std::flush)) fail_to_create(path);
  }
}

void RecorderFolder::remove() const {
  std::error_code ignored;
  std::filesystem::remove_all(root_, ignored);
}

}  // namespace whygrad::cli
