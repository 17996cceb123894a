#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "app/session/files/changes.hpp"

// What the recorders tell `whygrad run` beside their traces: `loaded_files.py` and `trial.py` write it.
namespace whygrad::cli {

struct LoadedFiles {
  std::vector<session::FileAsRead> files;    // the user's own, as the job loaded them
  std::vector<session::FileAsRead> changed;  // while it ran, so that the text that ran is not known
};

LoadedFiles read_loaded_files(const std::string& notes);

using WallTime = std::chrono::sys_time<std::chrono::nanoseconds>;

// How far one process had come.
struct Milestone {
  bool is_end = false;
  std::int64_t step = 0;
  std::int64_t queries = 0;
  std::int64_t updates = 0;  // optimizer steps since the latest query
  WallTime time;
};

// Of each process that trained, in order of time.
using Milestones = std::vector<std::vector<Milestone>>;

Milestones read_milestones(const std::string& notes);

// Whether the processes of a trial have written all that they will, and wait to be killed.
bool has_trained_enough(const std::string& notes);

}  // namespace whygrad::cli
