#pragma once

#include <map>
#include <string>
#include <vector>

namespace whygrad::cli {

struct Ending {
  int status = 0;
  int signal = 0;  // set if one killed it

  bool succeeded() const { return status == 0 && signal == 0; }
};

// Runs a command on this process's own streams, and waits for it. A signal that would end this process ends
// the command instead. Throws InputError if it cannot be started.
Ending run_child(const std::vector<std::string>& command,
                 const std::map<std::string, std::string>& added_environment);

}  // namespace whygrad::cli
