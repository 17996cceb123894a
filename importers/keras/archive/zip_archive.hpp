#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

struct zip;

namespace whygrad::keras {

// A zip archive in memory, which must outlive it. Every function throws InputError.
class ZipArchive {
 public:
  explicit ZipArchive(std::string_view bytes);

  bool has(const char* name) const;
  // Checks the size before it unpacks anything, and the checksum afterwards.
  std::string read(const char* name, std::int64_t most_bytes) const;

 private:
  std::shared_ptr<zip> archive_;
};

}  // namespace whygrad::keras
