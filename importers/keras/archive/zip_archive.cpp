#include "importers/keras/archive/zip_archive.hpp"

#include <new>

#include <fmt/core.h>
#include <zip.h>

#include "importers/keras/archive/damage.hpp"
#include "importers/keras/archive/shared_library.hpp"

#define ZIP(name) FROM_LIBRARY(libzip(), name)

namespace whygrad::keras {
namespace {

const SharedLibrary& libzip() {
  static const SharedLibrary library(WHYGRAD_LIBZIP);
  return library;
}

}  // namespace

ZipArchive::ZipArchive(std::string_view bytes) {
  zip_source_t* const source = ZIP(zip_source_buffer_create)(bytes.data(), bytes.size(), 0, nullptr);
  if (source == nullptr) throw std::bad_alloc();
  zip_t* const opened = ZIP(zip_open_from_source)(source, ZIP_RDONLY, nullptr);
  if (opened == nullptr) {
    ZIP(zip_source_free)(source);
    throw damaged_archive("the list of contents at its end cannot be read, so it was probably cut short");
  }
  archive_.reset(opened, &ZIP(zip_discard));
}

bool ZipArchive::has(const char* name) const { return ZIP(zip_name_locate)(archive_.get(), name, 0) >= 0; }

std::string ZipArchive::read(const char* name, std::int64_t most_bytes) const {
  zip_stat_t entry;
  if (ZIP(zip_stat)(archive_.get(), name, 0, &entry) != 0)
    throw damaged_archive(fmt::format("it has no `{}`", name));
  if (entry.size > static_cast<zip_uint64_t>(most_bytes)) {
    throw trace::InputError(fmt::format("`{}` in this archive unpacks to {} bytes, and the limit is {}", name,
                                        entry.size, most_bytes),
                            {}, "`--limit file-bytes=N` raises the limit");
  }
  const auto unreadable = [&](const char* reason) {
    return damaged_archive(fmt::format("`{}` cannot be unpacked ({})", name, reason));
  };
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(ZIP(zip_fopen)(archive_.get(), name, 0),
                                                               &ZIP(zip_fclose));
  if (file == nullptr) throw unreadable(ZIP(zip_strerror)(archive_.get()));

  // libzip compares the checksum at the read that meets the end, so there is room for one more byte.
  std::string contents(entry.size + 1, '\0');
  std::size_t filled = 0;
  while (filled < contents.size()) {
    const zip_int64_t count = ZIP(zip_fread)(file.get(), contents.data() + filled, contents.size() - filled);
    if (count < 0) throw unreadable(ZIP(zip_file_strerror)(file.get()));
    if (count == 0) break;
    filled += count;
  }
  if (filled != entry.size) throw unreadable("it is not of the size that it declares");
  contents.pop_back();
  return contents;
}

}  // namespace whygrad::keras

#undef ZIP
