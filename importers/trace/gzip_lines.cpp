#include "importers/trace/gzip_lines.hpp"

#include <algorithm>
#include <new>
#include <ostream>

#include <fmt/core.h>

#include "engine/trace/input_error.hpp"

namespace whygrad::trace_file {
namespace {

constexpr std::size_t chunk_size = std::size_t{1} << 16;
constexpr int gzip_window_bits = 16 + MAX_WBITS;

Bytef* zlib_bytes(const char* bytes) { return reinterpret_cast<Bytef*>(const_cast<char*>(bytes)); }

}  // namespace

bool is_gzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

LineReader::LineReader(const trace::Limits& limits) : limits_(limits) {
  if (inflateInit2(&stream_, gzip_window_bits) != Z_OK) throw std::bad_alloc();
}

LineReader::LineReader(std::string_view all_bytes, const trace::Limits& limits) : LineReader(limits) {
  add(all_bytes);
  close();
}

LineReader::~LineReader() { inflateEnd(&stream_); }

void LineReader::add(std::string_view bytes) {
  if (!unread_.empty()) bytes = held_ = std::string(unread_).append(bytes);
  unread_ = bytes;
}

std::optional<std::string_view> LineReader::next() {
  std::size_t end = text_.find('\n', line_start_);
  while (end == std::string::npos) {
    text_.erase(0, line_start_);
    line_start_ = 0;
    const std::size_t searched = text_.size();
    if (static_cast<std::int64_t>(searched) > limits_.file_bytes) {
      throw trace::InputError(fmt::format("a record of the trace is over {} bytes long", limits_.file_bytes));
    }
    if (!fill()) {
      unread_ = held_ = std::string(unread_);
      if (text_.empty() || !closed_) return std::nullopt;
      text_ += '\n';
    }
    end = text_.find('\n', searched);
  }
  const std::string_view line = std::string_view(text_).substr(line_start_, end - line_start_);
  line_start_ = end + 1;
  return line;
}

bool LineReader::fill() {
  const std::size_t before = text_.size();
  find_what_follows();
  if (place_ != Place::plain_text) {
    text_.resize(before + chunk_size);
    text_.resize(before + inflate_into(text_.data() + before, chunk_size));
  } else {
    text_ += unread_.substr(0, chunk_size);
    unread_.remove_prefix(text_.size() - before);
  }
  total_ += static_cast<std::int64_t>(text_.size() - before);
  if (total_ > limits_.trace_bytes) {
    throw trace::InputError(fmt::format("the trace unpacks to more than {} bytes", limits_.trace_bytes), {},
                            "record fewer steps with `--steps`, or raise `--limit trace-bytes=N`");
  }
  return text_.size() > before;
}

void LineReader::find_what_follows() {
  constexpr std::size_t gzip_magic_size = 2;
  if ((place_ == Place::start || place_ == Place::after_member) &&
      (closed_ || unread_.size() >= gzip_magic_size)) {
    const Place otherwise = place_ == Place::start ? Place::plain_text : Place::past_the_end;
    place_ = is_gzip(unread_) ? Place::in_member : otherwise;
  }
  if (place_ == Place::past_the_end) unread_ = {};
}

std::size_t LineReader::inflate_into(char* out, std::size_t room) {
  stream_.next_out = zlib_bytes(out);
  stream_.avail_out = room;
  while (place_ == Place::in_member && stream_.avail_out > 0) {
    const std::size_t offered = std::min(unread_.size(), chunk_size);
    stream_.next_in = zlib_bytes(unread_.data());
    stream_.avail_in = offered;
    const int status = inflate(&stream_, Z_NO_FLUSH);
    unread_.remove_prefix(offered - stream_.avail_in);
    if (status == Z_STREAM_END) {
      inflateReset(&stream_);
      place_ = Place::after_member;
      find_what_follows();
    } else if (status == Z_BUF_ERROR) {
      break;  // the rest has yet to come, or the file is cut off
    } else if (status != Z_OK) {
      throw trace::InputError(
          fmt::format("the trace is damaged: {}", stream_.msg ? stream_.msg : "it cannot be unpacked"), {},
          "copy the file again, in binary mode");
    }
  }
  return room - stream_.avail_out;
}

LineWriter::LineWriter(std::ostream& out) : out_(out) {
  constexpr int default_memory_level = 8;
  if (deflateInit2(&stream_, Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzip_window_bits, default_memory_level,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
}

LineWriter::~LineWriter() { deflateEnd(&stream_); }

void LineWriter::add(std::string_view line) {
  pending_ += line;
  pending_ += '\n';
  if (pending_.size() >= chunk_size) compress(Z_NO_FLUSH);
}

void LineWriter::finish() {
  compress(Z_FINISH);
  out_.flush();
}

void LineWriter::compress(int flush) {
  std::string packed(chunk_size, '\0');
  stream_.next_in = zlib_bytes(pending_.data());
  stream_.avail_in = pending_.size();
  do {
    stream_.next_out = zlib_bytes(packed.data());
    stream_.avail_out = packed.size();
    deflate(&stream_, flush);
    out_.write(packed.data(), static_cast<std::streamsize>(packed.size() - stream_.avail_out));
  } while (stream_.avail_out == 0);
  pending_.clear();
}

}  // namespace whygrad::trace_file
