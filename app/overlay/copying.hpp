#pragma once

#include "app/overlay/entry.hpp"

namespace whygrad::overlay {

// Whether it is a real file that takes a noticeable time to copy.
bool is_large(const Entry& entry);

// Makes the copy of a real file. It appears whole, and only the first of several processes makes it.
Result copy_file(const Entry& entry, bool with_contents);

}  // namespace whygrad::overlay
