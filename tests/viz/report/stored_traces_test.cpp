// Real traces that the first release saved, and what it said about them.
#include <fstream>
#include <sstream>

#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

#include "app/session/session.hpp"
#include "importers/trace/gzip_lines.hpp"
#include "importers/trace/trace_file.hpp"
#include "viz/report/writers.hpp"

namespace whygrad::report {
namespace {

std::vector<analysis::Examination> stored_trace(const std::string& name) {
  return {session::Session(session::read_input("tests/compatibility/traces/" + name + ".wgtrace"), {})
              .examination()};
}

std::string saved_again(const analysis::Examination& examination) {
  std::ostringstream bytes;
  trace_file::write(*examination.trace, bytes);
  return bytes.str();
}

TEST_CASE("a trace of the first release has the findings that it had, also when it is saved again") {
  using nlohmann::json;
  const json all = json::parse(std::ifstream("tests/compatibility/traces/findings.json"));
  for (const auto& entry : all.items()) {
    INFO(entry.key());
    const json& then = entry.value();
    const std::vector<analysis::Examination> examined = stored_trace(entry.key());
    const json now = json::parse(render_json(examined, {}));
    CHECK(now["outcome"].dump() == then["outcome"].dump());
    CHECK(now["queries"].size() == then["queries"].get<std::size_t>());
    CHECK(examined[0].diagnosis.failure_explained == then["explained"].get<bool>());
    REQUIRE(now["findings"].size() == then["findings"].size());
    for (std::size_t at = 0; at < now["findings"].size(); ++at) {
      for (const auto& field : then["findings"][at].items())
        CHECK(now["findings"][at][field.key()].dump() == field.value().dump());
    }
    const std::vector copy{session::examine(saved_again(examined[0]), examined[0].name)};
    CHECK(render_json(copy, {}) == render_json(examined, {}));
  }
}

TEST_CASE("the coverage of a long run of the first release is derived from its queries") {
  const nlohmann::json report = nlohmann::json::parse(render_json(stored_trace("long_run"), {}));
  CHECK(
      report["inputs"][0]["coverage"]["text"].get<std::string>() ==
      "steps 0-11 op by op, steps 12-57 only watched, and there may have been more; 1 of 1 source measured");
}

TEST_CASE("the host that an old trace names is in no report, and in no copy of it") {
  const auto names_the_host = [](const std::string& trace_bytes) {
    trace_file::LineReader lines(trace_bytes, {});
    while (const auto line = lines.next()) {
      if (line->find("example-host") != std::string_view::npos) return true;
    }
    return false;
  };
  REQUIRE(names_the_host(session::read_input("tests/compatibility/traces/crash.wgtrace").bytes));
  const std::vector<analysis::Examination> examined = stored_trace("crash");
  CHECK_FALSE(names_the_host(saved_again(examined[0])));
  for (const Format& format : formats()) {
    if (!format.binary) CHECK(format.render(examined, {}).find("example-host") == std::string::npos);
  }
}

}  // namespace
}  // namespace whygrad::report
