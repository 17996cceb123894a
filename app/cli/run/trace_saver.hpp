#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/session/descriptor.hpp"
#include "viz/report/report.hpp"

namespace whygrad::cli {

// `run --save PATH`: copies the recorders' files as they grow, and never at the cost of an earlier trace.
//
// One trace becomes the file PATH. If that is taken it grows beside it, and replaces it only when the run has
// succeeded. Several go into the folder PATH, named by rank, as does one if that folder exists or is spelt
// with a final slash. In a folder nothing is ever replaced: a later run's names carry its number.
class TraceSaver {
 public:
  TraceSaver(std::string path, std::string recorded_folder);

  // Copies what is new. After a failure the next call tries again.
  void grow();

  // Each of these ends the saving, tells the user where the traces are, and throws OutputError.

  // `processes` are named by the files that they were read from.
  void finish(report::Examinations processes, bool run_succeeded);
  // For traces that could not be read, so that the run is not lost with them.
  void finish_unread();
  // In a process that was forked before the first `grow`, once whygrad is dead.
  void finish_for_killed_parent();

 private:
  struct Copy {
    std::string source;
    std::optional<int> rank;
    std::string path;      // empty until it has a file
    Descriptor claim;      // tells other runs and the window that the file still grows
    std::string progress;  // what its progress file holds
  };

  static void grow(Copy& copy);
  void find_new_traces(bool also_unreadable);
  bool is_one_file() const;
  bool is_ours(const std::string& path) const;
  void place();
  void place_as_file();
  void place_in_folder();
  std::string make_folder();
  std::vector<std::string> paths_in(const std::string& folder, int run) const;
  static void give_up(Copy& copy);
  void finish_without_recording(const trace::Trace& trace);
  void write_journal(std::string_view state) const;
  void tell_places() const;

  std::string path_;
  std::string recorded_folder_;
  std::vector<Copy> copies_;
  bool is_placed_ = false;
  std::string folder_;          // once there is one
  int latest_earlier_run_ = 0;  // in the folder, when this run began
  bool it_has_only_ranks_ = true;
  Descriptor announcement_;  // to a window that opens `path_`
  Descriptor journal_;       // `copies_`, in memory that a forked process shares
};

}  // namespace whygrad::cli
