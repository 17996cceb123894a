#include <doctest/doctest.h>

#include "app/session/samples.hpp"
#include "app/session/session.hpp"
#include "viz/report/tables.hpp"

namespace whygrad::report {

TEST_CASE("a source whose update is lost is not listed as ok") {
  const auto status_in = [](const char* sample) {
    const analysis::Examination examination =
        session::examine(std::string(session::find_sample(sample).value().text));
    return source_tables(examination).at(0).rows.at(1).at(2).text;
  };
  CHECK(status_in("decayed_rate") == "lost-update");
  CHECK(status_in("decayed_rate_fixed") == "ok");
}

TEST_CASE("a table can list every source, and a recorded scalar keeps its sign") {
  const analysis::Examination bert =
      session::Session(session::read_input("tests/support/recordings/bert.wgtrace"), {}).examination();
  CHECK(source_tables(bert).at(0).rows.size() < 20);
  CHECK(source_tables(bert, true).at(0).rows.size() == 1 + 105);

  const analysis::Examination scalar =
      session::examine(R"({"format":"whygrad-trace","version":1,"recorded":true}
{"record":"node","outputs":[{"name":"w"}]}
{"record":"query","targets":[0],"sources":[{"value":0,"gradient":[1,0,0,0,-4.5,-4.5,-4.5,4.5]}]}
{"record":"end"})",
                       "run.wgtrace");
  CHECK(source_tables(scalar).at(0).rows.at(1).at(3).text == "-4.5");
}

}  // namespace whygrad::report
