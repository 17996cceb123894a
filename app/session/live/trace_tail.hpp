#pragma once

#include <string>

#include "app/session/descriptor.hpp"
#include "importers/trace/reader.hpp"

namespace whygrad::session {

// Follows a trace file as it grows, at a cost that depends on the new bytes alone.
class TraceTail {
 public:
  TraceTail(std::string path, trace_file::Reader reader)
      : path_(std::move(path)), reader_(std::move(reader)) {}

  // Reads what is new. Throws InputError, and is then of no more use.
  trace_file::News read(trace::Progress* progress = nullptr);

  const trace_file::Reader& reader() const { return reader_; }
  const Descriptor& file() const { return file_; }
  std::int64_t bytes_read() const { return bytes_read_; }
  // The path names another file now, or this one was begun anew.
  bool is_replaced() const;

 private:
  std::string path_;
  Descriptor file_;
  std::int64_t bytes_read_ = 0;
  trace_file::Reader reader_;
};

}  // namespace whygrad::session
