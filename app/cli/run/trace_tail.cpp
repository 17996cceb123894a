#include "app/cli/run/trace_tail.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <utility>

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

TraceTail::News TraceTail::read() {
  constexpr std::size_t longest_beginning = 40;
  constexpr std::uintmax_t gzip_magic_size = 2;
  std::error_code missing;
  const std::uintmax_t size = std::filesystem::file_size(path_, missing);
  if (missing || size < gzip_magic_size || std::exchange(size_, size) == size) return News::none;
  if (!file_) file_.reset(gzopen(path_.c_str(), "rbe"));
  if (!file_) return News::gradients;

  News news = News::none;
  char bytes[1 << 14];
  gzclearerr(file_.get());
  for (int count = 0; (count = gzread(file_.get(), bytes, sizeof bytes)) > 0;) {
    for (const char byte : std::string_view(bytes, count)) {
      if (byte == '\n') {
        news = std::max(news, take_line());
      } else if (byte != ' ' && line_.size() < longest_beginning) {
        line_ += byte;
      }
    }
  }
  if (news == News::end) file_.reset();
  return news;
}

// The recorders write a record's kind first. A line that does not may be anything.
TraceTail::News TraceTail::take_line() {
  const std::string line = std::exchange(line_, {});
  const auto is = [&](const std::string& kind) { return line.starts_with(R"({"record":")" + kind + '"'); };
  if (is("end")) return News::end;
  has_ops_ |= is("node");
  if (is("query")) follows_ops_ = std::exchange(has_ops_, false);
  if (is("query") || is("optimizer_step")) return follows_ops_ ? News::ops : News::gradients;
  return line.starts_with(R"({"record":)") || line.starts_with(R"({"format":)") ? News::none
                                                                                : News::gradients;
}

}  // namespace whygrad::cli
