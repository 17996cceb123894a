#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace whygrad::fuzz {

// `json` covers JSON models and Keras JSON.
enum class Reader : std::uint8_t { dsl, json, trace };

// Well-formed inputs to start from. Reads the tests' files, so it must run in the top folder of the checkout.
std::vector<std::string> seeds(Reader reader);

// Takes an input as far as `whygrad check` can: through its run, diagnosis, saved trace and reports. Returns
// what whygrad did wrong, or nothing. Refusing an input is not wrong.
std::string fault_on(Reader reader, const std::string& bytes);

}  // namespace whygrad::fuzz
