#pragma once

#include <map>

#include "importers/dsl/runtime/library.hpp"
#include "tests/fuzz/awkward.hpp"

namespace whygrad::fuzz {

// The source text of each argument, by the position of its parameter.
using Call = std::map<std::size_t, std::string>;

// Makes up calls of one function of the library, from its signature.
class CallWriter {
 public:
  CallWriter(const std::string& path, unsigned random_seed);

  // A call that may well return.
  Call likely_call();
  // With an argument or two added or replaced, mostly by awkward ones.
  Call changed(Call call);
  std::string text(const Call& call) const;

 private:
  std::string likely_argument(std::size_t position, std::string_view usual_tensor);

  std::string path_;
  std::vector<dsl::Signature::Parameter> parameters_;
  Words receivers_;  // of a method
  std::mt19937 random_;
};

}  // namespace whygrad::fuzz
