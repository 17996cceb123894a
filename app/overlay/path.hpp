#pragma once

#include <climits>
#include <cstring>
#include <initializer_list>
#include <string_view>

namespace whygrad::overlay {

// Lives on the stack: the overlay runs inside allocators and after `vfork`, where nothing may be allocated.
class Path {
 public:
  Path() { text_[0] = '\0'; }
  Path(std::initializer_list<std::string_view> pieces) : Path() {
    for (const std::string_view piece : pieces) append(piece);
  }

  // A path that is too long is cut at a length that the kernel refuses, so it never names another file.
  void append(std::string_view piece) {
    const std::size_t size = piece.size() < PATH_MAX - size_ ? piece.size() : PATH_MAX - size_;
    std::memcpy(text_ + size_, piece.data(), size);
    resize(size_ + size);
  }
  void resize(std::size_t size) { text_[size_ = size] = '\0'; }
  char* data() { return text_; }

  bool empty() const { return size_ == 0; }
  bool is_too_long() const { return size_ == PATH_MAX; }
  const char* c_str() const { return text_; }
  std::string_view view() const { return {text_, size_}; }
  // Of an absolute path. The root's own path is empty.
  std::string_view parent() const { return {text_, empty() ? 0 : view().rfind('/')}; }
  std::string_view last() const { return text_ + (empty() ? 0 : parent().size() + 1); }

 private:
  char text_[PATH_MAX + 1];
  std::size_t size_ = 0;
};

// Whether it is this folder, or lies below it.
inline bool is_within(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

}  // namespace whygrad::overlay
