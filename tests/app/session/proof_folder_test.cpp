#include "app/session/proof_folder.hpp"

#include <cstdlib>
#include <filesystem>

#include <doctest/doctest.h>

#include "engine/trace/input_error.hpp"

namespace whygrad::session {

TEST_CASE("tried fixes are read back whole, also with a file that is not UTF-8") {
  std::string folder = std::filesystem::temp_directory_path() / "whygrad-proofs-XXXXXX";
  REQUIRE(mkdtemp(folder.data()) != nullptr);
  CHECK_THROWS_AS(read_tried_fixes(folder), trace::InputError);

  const analysis::Fix fix{.title = "add an epsilon",
                          .effect = analysis::FixEffect::changes_values,
                          .change = "the root is a little larger",
                          .edits = {{"a.py", {1, 2, 3, 4}, " + 1e-12"}},
                          .hunks = {{"a.py", 1, {"x", "y"}, {}}},
                          .proved = true,
                          .evidence = "`w`: NaN before"};
  write_tried_fixes(folder, {{{"f1", {fix, {}}}, {"f2", {}}}, {{"a.py", "/caf\xe9/a.py", "\xff\xfex"}}});
  const TriedFixes read = read_tried_fixes(folder);
  std::filesystem::remove_all(folder);

  REQUIRE(read.by_fingerprint.at("f1").size() == 2);
  const analysis::Fix& same = read.by_fingerprint.at("f1").front();
  CHECK(same.title + same.change + same.evidence == fix.title + fix.change + fix.evidence);
  CHECK(same.effect == fix.effect);
  CHECK(same.edits == fix.edits);
  CHECK(same.hunks == fix.hunks);
  CHECK(same.proved);
  CHECK_FALSE(read.by_fingerprint.at("f1").back().proved);
  CHECK(read.by_fingerprint.at("f2").empty());
  CHECK(read.files.at(0).path + read.files.at(0).bytes == "/caf\xe9/a.py\xff\xfex");
}

}  // namespace whygrad::session
