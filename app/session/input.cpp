#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include <fmt/core.h>

#include "app/session/load.hpp"
#include "app/session/samples.hpp"
#include "app/session/session.hpp"
#include "engine/trace/text.hpp"

namespace whygrad::session {
namespace {

namespace fs = std::filesystem;
using trace::InputError;

std::string advice_on_missing(const fs::path& path) {
  std::vector<std::string> neighbours;
  std::error_code unlisted;
  for (fs::directory_iterator entry(path.has_parent_path() ? path.parent_path() : ".", unlisted), end;
       !unlisted && entry != end; entry.increment(unlisted)) {
    neighbours.push_back(entry->path().filename());
  }
  std::sort(neighbours.begin(), neighbours.end());
  if (const auto closest = trace::closest_spelling(path.filename().string(), neighbours)) {
    return fmt::format("did you mean `{}`?", (path.parent_path() / *closest).string());
  }
  const std::optional<Sample> sample = find_sample(path.filename().string());
  return sample ? fmt::format("to check the sample, run `whygrad samples {} | whygrad check -`", sample->name)
                : "";
}

void refuse_model_folder(const fs::path& folder) {
  std::error_code missing;
  if (fs::exists(folder / "saved_model.pb", missing)) {
    throw InputError(
        fmt::format("`{}` is a SavedModel, which keeps a graph and not the layers", folder.string()), {},
        "save the Keras model with `model.save(\"model.keras\")` and check that file, or record the "
        "script that trains it: `whygrad run -- python train.py`");
  }
  if (fs::exists(folder / "config.json", missing) && fs::exists(folder / "model.weights.h5", missing)) {
    throw InputError(
        fmt::format("`{}` is a Keras model that was saved unzipped", folder.string()), {},
        fmt::format("pack it, and check the result: `zip -j model.keras {}`", (folder / "*").string()));
  }
}

[[noreturn]] void refuse_unreadable(const std::string& path, int code) {
  if (code == EISDIR) {
    refuse_model_folder(path);
    throw InputError(
        fmt::format("`{}` is a folder, and holds no saved traces", path), {},
        fmt::format("name the models, as in `whygrad check {}`, or record the script that trains one: "
                    "`whygrad run -- python train.py`",
                    (fs::path(path) / "*.py").string()));
  }
  throw InputError(fmt::format("cannot read `{}`: {}", path, std::generic_category().message(code)), {},
                   code == ENOENT ? advice_on_missing(path) : "");
}

// Pipes and devices have no size to ask for, so the limit is held while reading.
std::string read_stream(std::FILE* stream, const std::string& name, std::int64_t most_bytes) {
  std::string bytes;
  char block[1 << 16];
  while (const std::size_t count = std::fread(block, 1, sizeof block, stream)) {
    if (std::ssize(bytes) + static_cast<std::int64_t>(count) > most_bytes) {
      refuse_checkpoint({name, bytes.substr(0, sizeof block)});
      throw InputError(fmt::format("`{}` is larger than {} bytes", name, most_bytes), {},
                       "`--limit file-bytes=N` raises the limit");
    }
    bytes.append(block, count);
  }
  if (std::ferror(stream) != 0) refuse_unreadable(name, errno);
  return bytes;
}

}  // namespace

Input read_input(const std::string& path, const trace::Limits& limits) {
  if (path == "-") return {"<stdin>", read_stream(stdin, "<stdin>", limits.file_bytes)};
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (file == nullptr) refuse_unreadable(path, errno);
  return {path, read_stream(file.get(), path, limits.file_bytes)};
}

}  // namespace whygrad::session
