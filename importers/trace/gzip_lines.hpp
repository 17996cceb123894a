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
  // For text that comes piece by piece.
  explicit LineReader(const trace::Limits& limits);
  LineReader(std::string_view all_bytes, const trace::Limits& limits);
  LineReader(const LineReader&) = delete;
  LineReader& operator=(const LineReader&) = delete;
  ~LineReader();

  // The bytes must stay valid, and no others be added, until `next` has given nothing.
  void add(std::string_view bytes);
  // No more bytes will come, so what is left counts as a line even without a newline.
  void close() { closed_ = true; }
  // Valid until the next call.
  std::optional<std::string_view> next();

 private:
  enum class Place : std::uint8_t { start, plain_text, in_member, after_member, past_the_end };

  bool fill();
  void find_what_follows();
  std::size_t inflate_into(char* out, std::size_t room);

  std::string_view unread_;
  std::string held_;  // backs `unread_` while that is too short to tell whether a gzip member begins
  trace::Limits limits_;
  Place place_ = Place::start;
  z_stream stream_{};
  bool closed_ = false;
  std::string text_;
  std::size_t line_start_ = 0;
  std::int64_t total_ = 0;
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
