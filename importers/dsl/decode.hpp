#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace whygrad::dsl {

// How a file spells its characters.
class Encoding {
 public:
  Encoding() = default;  // UTF-8

  // A byte-order mark decides, then Python's `coding:` line. Other bytes are UTF-8 if they can be, and
  // otherwise Windows-1252 or Latin-1.
  static Encoding of(std::string_view bytes);

  const std::string& name() const { return name_; }
  // In bytes. Zero if the file has no byte-order mark.
  std::size_t mark_size() const { return mark_size_; }

  // Leaves the mark and the line ends as they are. What is no character becomes U+FFFD.
  std::string to_utf8(std::string_view bytes) const;
  // Nothing if the encoding lacks one of the characters.
  std::optional<std::string> from_utf8(std::string_view text) const;
  // How many of the bytes make the first `utf8_size` bytes of `to_utf8`.
  std::size_t bytes_for(std::string_view bytes, std::size_t utf8_size) const;

 private:
  explicit Encoding(std::string name, std::size_t mark_size = 0)
      : name_(std::move(name)), mark_size_(mark_size) {}

  std::string name_ = "UTF-8";  // as iconv knows it
  std::size_t mark_size_ = 0;
};

// A file's bytes as valid UTF-8 with `\n` line ends and no byte-order mark. Throws InputError if the bytes
// are not text.
std::string decode(std::string_view bytes);

}  // namespace whygrad::dsl
