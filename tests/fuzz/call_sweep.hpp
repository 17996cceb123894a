#pragma once

#include <string>

namespace whygrad::fuzz {

struct SweepResult {
  int returned = 0;   // calls that gave a result
  std::string fault;  // what whygrad did wrong, with the call; empty if nothing
};

// Calls one function of the library in rounds of 50: first with likely arguments, and then with awkward ones
// put into the calls that returned. Each result is printed, used and differentiated. The same arguments give
// the same calls.
SweepResult sweep_calls(const std::string& path, unsigned random_seed, int rounds);

}  // namespace whygrad::fuzz
