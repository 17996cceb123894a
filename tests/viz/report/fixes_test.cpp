#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

#include "app/session/session.hpp"
#include "engine/edits/text.hpp"
#include "tests/support/containing.hpp"
#include "tests/viz/report/made_examination.hpp"
#include "viz/report/writers.hpp"

namespace whygrad::report {
namespace {

using nlohmann::json;
using testing::Containing;

std::vector<analysis::Examination> with_fix(const analysis::Fix& fix) {
  MadeExamination made = full_example();
  made.diagnosis.findings.front().fixes = {fix};
  return made.done();
}

analysis::Fix suggested_fix() {
  return {.title = "use `tf.reduce_mean`",
          .edits = {{"model.py", {5, 12, 5, 19}, "tf.reduce_mean"}},
          .hunks = {{"model.py", 5, {"    return np.mean(error)"}, {"    return tf.reduce_mean(error)"}}}};
}

TEST_CASE("a fix that was not run is marked so in every format") {
  const std::vector<analysis::Examination> report = with_fix(suggested_fix());
  CHECK(render_text(report, {}) == Containing("  = fix (not yet proved): use `tf.reduce_mean`\n"
                                              "    5 -     return np.mean(error)\n"
                                              "    5 +     return tf.reduce_mean(error)\n"));
  CHECK(render_text(report, {}) == Containing("1 fix not yet proved (see --diff)"));
  CHECK(render_markdown(report, {}) ==
        Containing("**fix (not yet proved):** use `tf.reduce_mean`\n\n```diff\n"
                   "-    return np.mean(error)\n+    return tf.reduce_mean(error)\n```\n"));
  CHECK(render_html(report, {}) == Containing("<b>fix (not yet proved):</b>"));
  CHECK(json::parse(render_json(report, {}))["findings"][0]["fix"]["proved"].dump() == "false");
  CHECK(render_sarif(report, {}) == Containing("use `tf.reduce_mean` (not yet proved)"));
  CHECK(json::parse(render_json(full_example().done(), {}))["findings"][0]["fix"].is_null());
}

TEST_CASE("a proved fix has its evidence, and says what it changes") {
  analysis::Fix fix = suggested_fix();
  fix.proved = true;
  fix.change = "the mean is another";
  fix.evidence = "`w`: None before";
  CHECK(render_text(with_fix(fix), {}) ==
        Containing("  = changes: the mean is another\n  = proof: `w`: None before\n"));
  const json given = json::parse(render_json(with_fix(fix), {}))["findings"][0]["fix"];
  CHECK(
      given["edits"].dump() ==
      R"([{"location":{"column":12,"end_column":19,"end_line":5,"file":"model.py","line":5},"replacement":"tf.reduce_mean"}])");
  fix.applied = true;
  CHECK(render_text(with_fix(fix), {}) == Containing("= fixed: use"));
  CHECK_FALSE(json::parse(render_sarif(with_fix(fix), {}))["runs"][0]["results"][0].contains("fixes"));
}

TEST_CASE("the lines of a fix stay text") {
  analysis::Fix fix = suggested_fix();
  fix.hunks.front().added = {"```", "<script>\x1b[2J"};
  CHECK(render_markdown(with_fix(fix), {}) == Containing("``````diff\n"));
  CHECK(render_html(with_fix(fix), {}) == Containing("<ins>+ &lt;script&gt;"));
  CHECK(render_text(with_fix(fix), {}).find('\x1b') == std::string::npos);
}

// What a viewer makes of the file.
std::string after_sarif_fix(const std::string& name, const std::string& file) {
  const std::vector report{session::examine(file, name)};
  const json changes =
      json::parse(render_sarif(report, {}))["runs"][0]["results"][0]["fixes"][0]["artifactChanges"];
  REQUIRE(changes.size() == 1);
  CHECK(changes[0]["artifactLocation"]["uri"].get<std::string>() == name);
  std::vector<edits::Edit> all;
  for (const json& replacement : changes[0]["replacements"]) {
    const json& region = replacement["deletedRegion"];
    all.push_back({name,
                   {region["startLine"], region["startColumn"], region["endLine"], region["endColumn"]},
                   replacement["insertedContent"]["text"]});
  }
  return edits::apply_edits(name, file, all);
}

TEST_CASE("the fixes of SARIF mend a script and a notebook") {
  const std::string head = "w = tf.Variable(1.0)\n";
  const std::string tape = "with tf.GradientTape() as tape:\n";
  const std::string query = "tape.gradient(total, w)\n";
  const std::vector<std::vector<std::string>> models{
      {head, tape, "    total = len(\"é\") * tf.stop_gradient(w)\n", query},
      {head, "loss = w * w  # \"squared\"\n", tape, "    total = 2.0 * loss\n", query}};
  for (const std::vector<std::string>& code : models) {
    const json cell = {{"cell_type", "code"}, {"source", code}};
    const std::string notebook = json{{"nbformat", 4}, {"cells", json::array({cell})}}.dump(1);
    std::string script;
    for (const std::string& line : code) script += line;
    const std::string mended = after_sarif_fix("model.py", script);
    CHECK(analysis::outcome(session::examine(mended)) == analysis::Outcome::healthy);
    const json mended_notebook = json::parse(after_sarif_fix("model.ipynb", notebook));
    std::string mended_cell;
    for (const json& line : mended_notebook["cells"][0]["source"]) mended_cell += line.get<std::string>();
    CHECK(mended_cell == mended);
  }
}

}  // namespace
}  // namespace whygrad::report
