#pragma once

#include <string>

#include "app/session/descriptor.hpp"

// How `whygrad run --save` and a window that follows its trace learn of each other. Each holds an advisory
// lock on a byte of its own, which goes with its process however that ends. Neither ever waits for the other.
namespace whygrad::session {

// The file counts as being written while the result is open. False if it could not be claimed.
Descriptor claim_for_writing(const std::string& path);
bool is_being_written(const std::string& path);

// Says that a job will save to `path`, from its start: its trace appears only once it records something, and
// grows under another name if `path` is taken. The lock is on the folder, so nothing is created.
Descriptor announce_saving(const std::string& path);
// Also for forked processes, which share the lock.
void withdraw(const Descriptor& announcement);
bool is_announced(const std::string& path);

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
