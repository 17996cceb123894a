// libFuzzer's entry points for the reader that WHYGRAD_FUZZED names. Its last argument is the corpus folder.
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include <fmt/core.h>

#include "tests/fuzz/mutator.hpp"

namespace {

constexpr auto fuzzed_reader = whygrad::fuzz::Reader::WHYGRAD_FUZZED;

whygrad::fuzz::Mutator& shared_mutator() {
  static whygrad::fuzz::Mutator mutator(fuzzed_reader);
  return mutator;
}

}  // namespace

extern "C" {

std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t capacity);

int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const std::filesystem::path corpus = (*argv)[*argc - 1];
  if (!std::filesystem::is_directory(corpus) || !std::filesystem::is_empty(corpus)) return 0;
  int count = 0;
  for (const std::string& seed : shared_mutator().seeds())
    std::ofstream(corpus / fmt::format("seed-{}", ++count), std::ios::binary) << seed;
  return 0;
}

std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t capacity, unsigned seed) {
  if (seed % 8 == 0) return LLVMFuzzerMutate(data, size, capacity);
  return shared_mutator().damaged({data, size}, seed).copy(data, capacity);
}

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  const std::string fault = whygrad::fuzz::fault_on(fuzzed_reader, {data, size});
  if (fault.empty()) return 0;
  fmt::print(stderr, "FAULT: {}\n", fault);
  std::abort();
}
}
