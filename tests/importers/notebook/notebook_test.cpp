#include <sstream>
#include <string>
#include <vector>

#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

#include "app/session/session.hpp"
#include "engine/trace/text.hpp"
#include "importers/trace/trace_file.hpp"
#include "tests/support/containing.hpp"
#include "tests/support/notebooks.hpp"
#include "viz/report/report.hpp"

namespace whygrad::notebook {
namespace {

using nlohmann::json;
using testing::Containing;
using testing::notebook_of;

analysis::Examination examined(const json& notebook) {
  return session::examine(notebook.dump(1), "train.ipynb");
}

std::string report_of(const analysis::Examination& examination, std::string_view format = "text") {
  return report::find_format(format)->render({&examination, 1}, {.notes = true});
}

std::string refusal_of(const std::string& bytes) {
  try {
    session::examine(bytes, "train.ipynb");
  } catch (const trace::InputError& error) {
    return error.file + ":" + std::to_string(error.span.line) + " " + error.what() + " | " +
           error.source_line + " | " + error.help + " | " + error.suggestion;
  }
  return "no refusal";
}

// The cut is at line 3 of cell 3, behind characters that JSON escapes.
json rounding_notebook(const std::string& comment = "") {
  json notebook = notebook_of(
      {"%matplotlib inline\nw = tf.Variable(1.5)",
       "def f(x):\n    x = x * 2\n    name = \"é\\t𝑥\"; y = tf.round(x)" + comment + "\n    return y",
       "with tf.GradientTape() as tape:\n    loss = f(w)\ntape.gradient(loss, w)"});
  notebook["cells"].insert(notebook["cells"].begin(), json{{"cell_type", "markdown"}, {"source", "# Title"}});
  return notebook;
}

// The text of the file that a report's first result points at.
std::string text_at_sarif_result(const std::string& file, const analysis::Examination& examination) {
  const json place = json::parse(report_of(examination, "sarif"))["runs"][0]["results"][0]["locations"][0];
  CHECK(place["physicalLocation"]["artifactLocation"]["uri"] == "train.ipynb");
  CHECK(place["logicalLocations"][0]["name"] == "line 3 of cell 3");
  const json& region = place["physicalLocation"]["region"];
  const std::string line = trace::split_lines(file).at(region["startLine"].get<int>() - 1);
  const std::size_t first = trace::byte_offset(line, region["startColumn"]);
  return line.substr(first, trace::byte_offset(line, region["endColumn"]) - first);
}

TEST_CASE("cells print what they print in IPython") {
  std::vector<std::string> cells;
  std::string expected;
  for (const json& row : json::parse(session::read_input("tests/importers/notebook/reference.json").bytes)) {
    cells.insert(cells.end(), {row["cell"].get<std::string>(), "print('--')"});
    expected += row["prints"].get<std::string>() + "--\n";
  }
  const analysis::Examination examination = examined(notebook_of(cells));
  const trace::Run& run = examination.trace->run;
  CHECK((run.failure ? run.failure->message : "") == "");
  CHECK(run.output == expected);
}

TEST_CASE("every report places a finding by cell and line") {
  const analysis::Examination examination = examined(rounding_notebook());
  for (const char* format : {"text", "markdown", "html"})
    CHECK(report_of(examination, format) == Containing("train.ipynb:cell 3:3:24"));
  CHECK(report_of(examination) == Containing("called at train.ipynb:cell 4:2:12"));
  CHECK(report_of(examination) == Containing("line 2 of cell 2"));
  CHECK(report_of(examination, "svg") == Containing("line 3 of cell 3"));
  CHECK(json::parse(report_of(examination, "json"))["findings"][0]["location"] ==
        json{{"file", "train.ipynb"},
             {"cell", 3},
             {"line", 3},
             {"column", 24},
             {"end_line", 3},
             {"end_column", 35}});
}

TEST_CASE("SARIF points into the file however it was saved, also from a saved trace") {
  json split = rounding_notebook();
  const std::string source = split["cells"][2]["source"];
  split["cells"][2]["source"] = {"def f(x):\r", "\n    x = x", " * 2\n", "",
                                 source.substr(source.find("    name"))};
  for (const std::string& file : {rounding_notebook().dump(), split.dump(1), split.dump(2, ' ', true)}) {
    const analysis::Examination examination = session::examine(file, "train.ipynb");
    CHECK(text_at_sarif_result(file, examination) == "tf.round(x)");
    std::ostringstream saved;
    trace_file::write(*examination.trace, saved);
    CHECK(text_at_sarif_result(file, session::examine(saved.str(), "run.wgtrace")) == "tf.round(x)");
  }
}

TEST_CASE("a comment silences a finding in a cell") {
  const analysis::Diagnosis diagnosis = examined(rounding_notebook("  # whygrad: ignore")).diagnosis;
  CHECK(diagnosis.findings.empty());
  CHECK(diagnosis.ignored.size() == 1);
}

TEST_CASE("a finding keeps its fingerprint when cells move") {
  json moved = rounding_notebook();
  moved["cells"].erase(0);
  CHECK(examined(moved).diagnosis.findings.at(0).fingerprint ==
        examined(rounding_notebook()).diagnosis.findings.at(0).fingerprint);
}

TEST_CASE("a timed statement is diagnosed at its own column, in a script too") {
  const std::string code =
      "w = tf.Variable(1.5)\nwith tf.GradientTape() as tape:\n    loss = w\n    %time loss = tf.round(w)\n"
      "tape.gradient(loss, w)";
  CHECK(report_of(examined(notebook_of({code}))) == Containing("train.ipynb:cell 1:4:18"));
  CHECK(report_of(session::examine(code)) == Containing("model.py:4:18"));
}

TEST_CASE("what is not Python is passed over") {
  const analysis::Examination examination = examined(notebook_of(
      {"!pip install it's \\\n  more", "pip install -q tensorflow", "tf.round?\n??tf.round", "%%bash\necho (",
       "#@title Setup\n%%writefile a.py\nprint('written')", "%%python\nprint('elsewhere')", "", "# nothing",
       "for i in range(2):\n  !ls {i}\ngpus = !nvidia-smi", "%%time\n",
       "import matplotlib.pyplot as plt\nplt.show()", "print('end')"}));
  CHECK(examination.trace->run.output == "end\n");
  CHECK_FALSE(examination.trace->run.failure);
  CHECK(report_of(examination) == Containing("`%%python` hands its cell to another process"));
}

TEST_CASE("`display` prints a value when it is imported too, and a picture as nothing") {
  const json notebook =
      notebook_of({"from IPython.display import Image, display", "display([1], Image('a'))"});
  CHECK(examined(notebook).trace->run.output == "[1]\n");
}

TEST_CASE("what would change the program unseen is whygrad's limit") {
  for (const char* cell :
       {"%run setup.py", "%load a.py", "%%cython\ncdef int a", "here = %pwd", "get_ipython()", "_ + 1",
        "files = !ls; \nif files: pass", "try:\n  %reset -f\nexcept: pass"}) {
    CAPTURE(cell);
    json notebook = notebook_of({"x = 1", cell, "print('reached')"});
    notebook["cells"][1]["metadata"]["tags"] = {"raises-exception"};
    const analysis::Examination examination = examined(notebook);
    CHECK(examination.trace->run.output == "");
    CHECK(report_of(examination) == Containing("`whygrad check` does not run"));
    CHECK(report_of(examination) == Containing("train.ipynb:cell 2:"));
  }
}

TEST_CASE("only a tagged cell may raise") {
  json notebook = notebook_of({"a = 1\n1 / 0\na = 2", "a = 3", "a"});
  CHECK(report_of(examined(notebook)) == Containing("train.ipynb:cell 1:2:1"));
  notebook["cells"][0]["metadata"]["tags"] = {"raises-exception"};
  notebook["cells"][1]["metadata"]["tags"] = {"skip-execution"};
  CHECK(examined(notebook).trace->run.output == "ZeroDivisionError: division by zero\n1\n");
}

TEST_CASE("an error in the code names its cell, and no block reaches into the next") {
  const auto refusal = [](const std::string& cell) {
    return refusal_of(notebook_of({"a = 1\nb = 2", cell, "  c = 3)"}).dump());
  };
  CHECK(refusal("x = 1\ny = (2,") == Containing("train.ipynb:cell 2:2 `(` was never closed | y = (2,"));
  CHECK(refusal("if a:") == Containing("train.ipynb:cell 2:1 the block of the `if` on line 1"));
  CHECK(refusal("if a:\n%time b = 1") == Containing("| if a:\n    %time b = 1\n"));
  CHECK(refusal_of(notebook_of({"a = 1", "b = 2\nreturn b"}).dump()) == Containing("train.ipynb:cell 2:2 "));
}

TEST_CASE("a notebook that cannot be run says why") {
  const auto changed = [](const char* pointer, const json& value) {
    json notebook = notebook_of({"x = 1"});
    notebook[json::json_pointer(pointer)] = value;
    return refusal_of(notebook.dump());
  };
  CHECK(changed("/nbformat", 3) == Containing("has format 3, and whygrad reads format 4"));
  CHECK(changed("/metadata/kernelspec/language", "R") == Containing("kernel runs R"));
  CHECK(changed("/cells/0/cell_type", "markdown") == Containing("has no code"));
  CHECK(changed("/cells/0/source", 7) == Containing("train.ipynb:1 "));
  CHECK(refusal_of("\n<!DOCTYPE html>\n<html>") == Containing("download the raw file"));
}

}  // namespace
}  // namespace whygrad::notebook
