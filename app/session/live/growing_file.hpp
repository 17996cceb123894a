#pragma once

#include <string>

#include "app/session/descriptor.hpp"

// How `whygrad run --save` and a window that follows its trace learn of each other. Each holds an advisory
// lock on a byte of its own, which goes with its process however that ends. Neither ever waits for the other.
namespace whygrad::session {

// The file counts as being written while the result is open. False if it could not be claimed.
Descriptor claim_for_writing(const std::string& path);
bool is_being_written(const std::string& path);

// `file` is open for reading.
void set_following(const Descriptor& file, bool following);
bool is_followed(const Descriptor& claim);

// A small file beside a trace that is being followed, with what the trace does not hold yet.
std::string progress_path(const std::string& trace);
// Empty if there is none.
std::string read_progress(const std::string& trace);
// Replaces it in one step, or not at all.
void write_progress(const std::string& trace, const std::string& text);

}  // namespace whygrad::session
