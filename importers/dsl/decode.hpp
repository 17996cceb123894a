#pragma once

#include <string>
#include <string_view>

namespace whygrad::dsl {

// A file's bytes as valid UTF-8 with `\n` line ends and no byte-order mark. Reads UTF-8, UTF-16 and, failing
// those, Windows-1252. Throws InputError if the bytes are not text.
std::string decode(std::string_view bytes);

}  // namespace whygrad::dsl
