#include "app/cli/run/trace_beginning.hpp"

#include <filesystem>
#include <fstream>
#include <memory>

#include <zlib.h>

#include "engine/trace/input_error.hpp"
#include "importers/trace/trace_file.hpp"

namespace whygrad::cli {

std::optional<trace::Run> read_beginning(const std::string& path) {
  std::string bytes(std::size_t{1} << 13, '\0');
  std::ifstream in(path, std::ios::binary);
  bytes.resize(in.read(bytes.data(), static_cast<std::streamsize>(bytes.size())).gcount());
  try {
    return trace_file::read(bytes).run;
  } catch (const trace::InputError&) {
    return std::nullopt;
  }
}

bool has_whole_line(const std::string& path) {
  // A pipe can be read only once.
  if (std::error_code unknown; std::filesystem::is_fifo(path, unknown)) return true;
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rbe"), gzclose);
  int byte = 0;
  while (file && byte != EOF && byte != '\n') byte = gzgetc(file.get());
  return byte == '\n';
}

}  // namespace whygrad::cli
