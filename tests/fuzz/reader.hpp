#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace whygrad::fuzz {

// `json` covers JSON models, Keras JSON and the JSON of notebooks. Two readers take a text that is packed
// first, so that damage reaches the inside: `notebook` takes Python with `cell_separator` between the cells,
// and `archive` the name of a test archive and, from the next line on, a `config.json` for its weights.
enum class Reader : std::uint8_t { dsl, notebook, json, archive, trace };

inline constexpr std::string_view cell_separator = "\n# %%\n";

// Well-formed inputs to start from. Reads the tests' files, so it must run in the top folder of the checkout.
std::vector<std::string> seeds(Reader reader);

// Takes an input as far as `whygrad check` can: through its run, diagnosis, saved trace and reports. Returns
// what whygrad did wrong, or nothing. Refusing an input is not wrong.
std::string fault_on(Reader reader, const std::string& bytes);

}  // namespace whygrad::fuzz
