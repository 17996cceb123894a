#pragma once

#include <cstdint>
#include <string>

#include <zlib.h>

#include "app/session/session.hpp"
#include "importers/keras/archive/zip_archive.hpp"

namespace whygrad::testing {

// One of those that tests/importers/keras/archive/record.py writes.
inline std::string saved_archive(const std::string& name) {
  return session::read_input("tests/importers/keras/archive/" + name + ".keras").bytes;
}

inline std::string member_of(const std::string& archive, const char* name) {
  return keras::ZipArchive(archive).read(name, INT32_MAX);
}

// A `.keras` file of any contents with valid checksums, stored without compression as Keras does.
inline std::string archive_of(const std::string& config, const std::string& weights) {
  const auto bytes_of = [](std::size_t number, int count) {
    std::string bytes;
    for (; count > 0; --count, number >>= 8) bytes += static_cast<char>(number & 0xFF);
    return bytes;
  };
  std::string files;
  std::string directory;
  const auto add = [&](const std::string& name, const std::string& contents) {
    const uLong checksum = crc32_z(0, reinterpret_cast<const Bytef*>(contents.data()), contents.size());
    const std::string header = bytes_of(20, 10) + bytes_of(checksum, 4) + bytes_of(contents.size(), 4) +
                               bytes_of(contents.size(), 4) + bytes_of(name.size(), 4);
    directory += "PK\x01\x02" + bytes_of(20, 2) + header + bytes_of(0, 10) + bytes_of(files.size(), 4) + name;
    files += "PK\x03\x04" + header + name + contents;
  };
  add("config.json", config);
  add("model.weights.h5", weights);
  return files + directory + "PK\x05\x06" + bytes_of(0, 4) + bytes_of(2, 2) + bytes_of(2, 2) +
         bytes_of(directory.size(), 4) + bytes_of(files.size(), 4) + bytes_of(0, 2);
}

}  // namespace whygrad::testing
