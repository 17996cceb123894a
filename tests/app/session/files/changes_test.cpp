#include "app/session/files/changes.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

#include <doctest/doctest.h>

#include "app/session/session.hpp"

namespace whygrad::session {
namespace {

namespace fs = std::filesystem;

// Two files in a folder of their own, and a change to each.
class TwoChanges {
 public:
  TwoChanges() {
    REQUIRE(::mkdtemp(folder.data()) != nullptr);
    for (const char* name : {"/a.py", "/b.py"}) {
      changes.push_back({folder + name, "old", "new"});
      std::ofstream(changes.back().path) << "old";
    }
  }
  TwoChanges(const TwoChanges&) = delete;
  TwoChanges& operator=(const TwoChanges&) = delete;
  ~TwoChanges() {
    std::error_code ignored;
    fs::remove_all(folder, ignored);
  }

  std::string contents(std::size_t index) const { return read_input(changes[index].path).bytes; }
  std::ptrdiff_t file_count() const { return std::distance(fs::directory_iterator(folder), {}); }

  std::string folder = fs::temp_directory_path() / "whygrad-changes-XXXXXX";
  std::vector<FileChange> changes;
};

TEST_CASE_FIXTURE(TwoChanges, "changes are written, and leave nothing else behind") {
  write_changes(changes);
  CHECK(contents(0) == "new");
  CHECK(contents(1) == "new");
  CHECK(file_count() == 2);
}

TEST_CASE_FIXTURE(TwoChanges, "no file is written if one has changed since it was read") {
  for (const char* other : {"odd", "ol", "old\n"}) {
    const fs::file_time_type time = fs::last_write_time(changes[1].path);
    std::ofstream(changes[1].path) << other;
    fs::last_write_time(changes[1].path, time);
    CHECK_THROWS_WITH(write_changes(changes), doctest::Contains("b.py` has changed since it was read"));
    CHECK(contents(0) == "old");
    CHECK(contents(1) == other);
    CHECK(file_count() == 2);
  }
}

TEST_CASE_FIXTURE(TwoChanges, "a file that was removed does not come back") {
  fs::remove(changes[1].path);
  CHECK_THROWS_WITH(write_changes(changes), doctest::Contains("moved or removed"));
  CHECK(contents(0) == "old");
  CHECK(file_count() == 1);
}

TEST_CASE_FIXTURE(TwoChanges, "a file with two names is changed once, and only if their edits agree") {
  const std::vector<FileAsRead> files = {{"a", folder + "/a.py", "old"}, {"b", folder + "/./a.py", "old"}};
  const trace::Span first{1, 1, 1, 2};
  CHECK(changes_of(files, {{"a", first, "O"}, {"b", first, "O"}}).size() == 1);
  CHECK_THROWS_WITH(changes_of(files, {{"a", first, "O"}, {"b", first, "0"}}), doctest::Contains("one file"));
  CHECK_THROWS_WITH(changes_of(files, {{"c", first, "O"}}), doctest::Contains("was not read"));
}

}  // namespace
}  // namespace whygrad::session
