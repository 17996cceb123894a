#pragma once

#include <dirent.h>

#include "app/overlay/entry.hpp"

namespace whygrad::overlay {

// The names in one folder on the disk. A missing folder has none.
class Stream {
 public:
  explicit Stream(const char* path);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  dirent* next();
  void rewind();
  int folder() const { return stream_ != nullptr ? dirfd(stream_) : -1; }
  bool has(const char* name) const;
  // For a folder of origins: whether something real has been renamed to this.
  bool has_origin(const char* name) const;

 private:
  DIR* stream_ = nullptr;
};

// The names in a folder as the program sees it: the real ones that are still in sight, those that real files
// were renamed to, and the new ones.
class Listing {
 public:
  explicit Listing(const Entry& folder);

  dirent* next();
  void rewind();
  bool is_empty();

 private:
  Stream real_;
  Stream copies_;
  Stream origins_;
};

}  // namespace whygrad::overlay
