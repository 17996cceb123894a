#pragma once

#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

#include <zlib.h>

#include "engine/trace/limits.hpp"

namespace whygrad::trace_file {

bool is_gzip(std::string_view bytes);

// The lines of gzip'd or plain text, inflated as they are asked for. Throws InputError.
class LineReader {
 public:
  LineReader(std::string_view bytes, const trace::Limits& limits);
  LineReader(const LineReader&) = delete;
  LineReader& operator=(const LineReader&) = delete;
  ~LineReader();

  // Valid until the next call.
  std::optional<std::string_view> next();
  // Whether the last line given had no newline, and so may be a part of one.
  bool ended_mid_line() const { return ended_mid_line_; }

 private:
  bool fill();
  std::size_t inflate_into(char* out, std::size_t room);

  std::string_view unread_;
  trace::Limits limits_;
  bool compressed_;
  z_stream stream_{};
  bool exhausted_ = false;
  std::string text_;
  std::size_t line_start_ = 0;
  std::int64_t total_ = 0;
  bool ended_mid_line_ = false;
};

class LineWriter {
 public:
  explicit LineWriter(std::ostream& out);
  LineWriter(const LineWriter&) = delete;
  LineWriter& operator=(const LineWriter&) = delete;
  ~LineWriter();

  void add(std::string_view line);
  void finish();

 private:
  void compress(int flush);

  std::ostream& out_;
  z_stream stream_{};
  std::string pending_;
};

}  // namespace whygrad::trace_file
