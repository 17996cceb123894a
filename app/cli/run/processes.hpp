#pragma once

#include <set>
#include <string>

#include <sys/types.h>

// What /proc tells about other processes.
namespace whygrad::cli {

std::set<pid_t> children_of(pid_t parent);
std::set<pid_t> descendants_of(pid_t ancestor);

bool ignores_signal(pid_t process, int signal);

// Kills and reaps all below this process, which must be a subreaper: the children of each one that dies then
// become its own, whatever group or session they have moved to.
void kill_descendants(const std::set<pid_t>& spared_children = {});

// Sets what `ps` shows and `pkill` matches for this process. It overwrites the arguments of `main`.
void rename_process(const std::string& name, const std::string& arguments = "");

}  // namespace whygrad::cli
