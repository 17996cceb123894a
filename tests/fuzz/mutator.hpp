#pragma once

#include <random>
#include <string>
#include <vector>

#include "tests/fuzz/awkward.hpp"
#include "tests/fuzz/pieces.hpp"
#include "tests/fuzz/reader.hpp"

namespace whygrad::fuzz {

// Damages an input so that it mostly still parses, since random bytes seldom get past the lexer.
class Mutator {
 public:
  explicit Mutator(Reader reader);

  const std::vector<std::string>& seeds() const { return seeds_; }
  // The same arguments give the same result.
  std::string damaged(std::string text, unsigned random_seed);

 private:
  struct Edit {
    std::string_view old_piece;  // within the text; a null one changes nothing
    std::string new_piece;
  };

  Edit edit(const Pieces& own);
  Edit call_edit(const Pieces& own);

  template <typename Items>
  typename Items::value_type any(const Items& items) {
    return pick(items, random_);
  }

  Reader reader_;
  std::vector<std::string> seeds_;
  std::vector<std::string> functions_;  // every path that a model can call
  std::mt19937 random_;
};

}  // namespace whygrad::fuzz
