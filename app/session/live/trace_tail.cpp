#include "app/session/live/trace_tail.hpp"

#include <algorithm>
#include <cstring>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include "engine/trace/input_error.hpp"

namespace whygrad::session {

trace_file::News TraceTail::read(trace::Progress* progress) {
  trace_file::News news = trace_file::News::none;
  if (!file_) file_ = Descriptor(open(path_.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!file_ && errno == ENOENT) return news;
  if (!file_) throw trace::InputError(fmt::format("cannot read `{}`: {}", path_, std::strerror(errno)));

  char bytes[1 << 16];
  for (ssize_t count = 0; (count = pread(file_.get(), bytes, sizeof bytes, bytes_read_)) > 0;) {
    bytes_read_ += count;
    news = std::max(news, reader_.add({bytes, static_cast<std::size_t>(count)}, progress));
  }
  return news;
}

bool TraceTail::is_replaced() const {
  struct stat ours {};
  struct stat named {};
  if (fstat(file_.get(), &ours) != 0 || stat(path_.c_str(), &named) != 0) return false;
  return ours.st_dev != named.st_dev || ours.st_ino != named.st_ino || named.st_size < bytes_read_;
}

}  // namespace whygrad::session
