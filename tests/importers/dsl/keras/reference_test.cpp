#include <cmath>
#include <cstdlib>
#include <sstream>

#include <doctest/doctest.h>

#include "app/session/session.hpp"

namespace whygrad::dsl::keras {
namespace {

std::string reference_file(const std::string& name) {
  return session::read_input("tests/importers/dsl/keras/reference/" + name).bytes;
}

bool same_word(const std::string& ours, const std::string& theirs) {
  char* end = nullptr;
  const double wanted = std::strtod(theirs.c_str(), &end);
  if (ours == theirs || *end != '\0') return ours == theirs;
  const double got = std::strtod(ours.c_str(), &end);
  return *end == '\0' && std::abs(got - wanted) <= 2e-5 + 3e-4 * std::abs(wanted);
}

bool same_line(const std::string& ours, const std::string& theirs) {
  std::istringstream our_words(ours);
  std::istringstream their_words(theirs);
  std::string got;
  for (std::string wanted; their_words >> wanted;) {
    if (!(our_words >> got) || !same_word(got, wanted)) return false;
  }
  return !(our_words >> got);
}

void check_against_keras(const std::string& name) {
  const analysis::Examination examination =
      session::examine(reference_file("common.wg") + reference_file(name + ".wg"));
  const trace::Run& run = examination.trace->run;
  CHECK((run.failure ? run.failure->message : "") == "");
  std::istringstream printed(run.output);
  std::istringstream recorded(reference_file(name + ".txt"));
  std::string ours;
  for (std::string keras; std::getline(recorded, keras);) {
    REQUIRE(std::getline(printed, ours));
    CHECK_MESSAGE(same_line(ours, keras), ours, "\nKeras: ", keras);
  }
  CHECK_FALSE(std::getline(printed, ours));
}

TEST_CASE("feed-forward layers match Keras's outputs and gradients") { check_against_keras("feed_forward"); }
TEST_CASE("recurrent and attention layers match Keras, with masks too") { check_against_keras("sequences"); }
TEST_CASE("image and augmentation layers match Keras, draw for draw") { check_against_keras("images"); }
TEST_CASE("a program's layer tracks the weights that Keras's would") { check_against_keras("tracking"); }
TEST_CASE("a program's `call` gets the flags, masks and dtypes that Keras gives") {
  check_against_keras("calling");
}
TEST_CASE("built-in layers, cells and initializers can be derived from") {
  check_against_keras("subclasses");
}
TEST_CASE("a layer is built by tracing its `call`, as in Keras") { check_against_keras("trials"); }
TEST_CASE("a traced layer is built once, and keeps its settings") { check_against_keras("traced"); }
TEST_CASE("models order, share and seed their weights as Keras does") { check_against_keras("models"); }
TEST_CASE("losses, optimizers and `fit` match Keras") { check_against_keras("training"); }
TEST_CASE("metrics and subclasses of losses match Keras") { check_against_keras("metrics"); }
TEST_CASE("optimizers match Keras on sliced gradients, and in graphs") { check_against_keras("optimizers"); }
TEST_CASE("`fit` and `evaluate` log what Keras does, on any data") { check_against_keras("fitting"); }
TEST_CASE("callbacks are called, and act, as in Keras") { check_against_keras("callbacks"); }
TEST_CASE("a traced step freezes, advances and refuses what Keras's does") {
  check_against_keras("traced_steps");
}

}  // namespace
}  // namespace whygrad::dsl::keras
