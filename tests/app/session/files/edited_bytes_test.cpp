#include "app/session/files/edited_bytes.hpp"

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include <doctest/doctest.h>

#include "app/session/sources.hpp"
#include "engine/edits/source.hpp"
#include "importers/dsl/decode.hpp"
#include "importers/notebook/saved_source.hpp"

namespace whygrad::session {
namespace {

using namespace std::string_literals;

std::string script_with(const std::string& bytes, trace::Span span, const std::string& replacement) {
  return edited_bytes({"m.py", bytes}, {{"m.py", span, replacement}});
}

std::string notebook_of(const std::string& source) {
  return R"({"cells": [{"cell_type": "markdown", "source": "a\n"}, {"cell_type": "code", "outputs": [ 1.50 ], )"
         R"("source": )" +
         source + R"(}], "nbformat": 4})";
}

std::string cell_with(const std::string& source, trace::Span span, const std::string& replacement) {
  return edited_bytes({"m.ipynb", notebook_of(source)}, {{"m.ipynb:cell 2", span, replacement}});
}

TEST_CASE("an edit counts characters, and is written in the file's encoding") {
  const trace::Span second{1, 2, 1, 3};
  CHECK(script_with("éab", second, "ü") == "éüb");
  CHECK(script_with("\xEF\xBB\xBFxyz", second, "ü") == "\xEF\xBB\xBFxüz");
  CHECK(script_with("\x80yz", second, "ü") == "\x80\xFCz");
  CHECK(script_with("\x81yz", second, "ü") == "\x81\xFCz");
  CHECK(script_with("\xFF\xFE\x3D\xD8\x00\xDEy\0z\0"s, second, "\n") == "\xFF\xFE\x3D\xD8\x00\xDE\n\0z\0"s);
  CHECK(script_with("\0x\0y\0z"s, second, "ü") == "\0x\0\xFC\0z"s);
}

TEST_CASE("what is no character stays as it was") {
  CHECK(script_with("\xFF\xFE\x00\xD8y\0z\0!"s, {1, 2, 1, 3}, "w") == "\xFF\xFE\x00\xD8w\0z\0!"s);
}

TEST_CASE("a coding line decides the encoding, where Python would see it") {
  CHECK(dsl::decode("# -*- coding: latin-1 -*-\n\xC3\xA9").ends_with("Ã©"));
  CHECK(dsl::decode("#!/bin/python\r\n# vim: fileencoding=koi8_r\r\n\xC1").ends_with("а"));
  CHECK(dsl::decode("# coding=shift_jis\n\x95\\\\").ends_with("表\\"));
  CHECK(dsl::decode("# coding: euc-jp\n\xC9\xBD").ends_with("表"));
  for (const std::string start :
       {"x = 1\n# coding: latin-1\n", "\n\n# coding: latin-1\n", "# coding: klingon\n", "# coding: ascii\n",
        "# coding: utf-16\n", "# coding: cp037\n", "# coding:"})
    CHECK(dsl::decode(start + " é") == start + " é");
}

TEST_CASE("a character with two spellings keeps the one that it has") {
  // 0x8790 and 0x81E0 are both U+2252.
  CHECK(script_with("# coding: cp932\n\x87\x90x\x81\xE0", {2, 2, 2, 3}, "表") ==
        "# coding: cp932\n\x87\x90\x95\\\x81\xE0");
}

TEST_CASE("an edit is found far into a file that is not UTF-8") {
  const std::string start(10'000, '\xE9');
  CHECK(script_with(start + "\r\nxy", {2, 1, 2, 2}, "z") == start + "\r\nzy");
}

TEST_CASE("a new line ends as its neighbour does") {
  const std::string mixed = "a\r\nb\nc\rd";
  CHECK(script_with(mixed, {1, 1, 1, 1}, "x\n") == "x\r\na\r\nb\nc\rd");
  CHECK(script_with(mixed, {2, 1, 2, 1}, "x\n") == "a\r\nx\nb\nc\rd");
  CHECK(script_with(mixed, {3, 2, 3, 2}, "\nx") == "a\r\nb\nc\rx\rd");
  CHECK(script_with("a\r\nb", {2, 2, 2, 2}, "\nx") == "a\r\nb\r\nx");
  CHECK(script_with(mixed, {1, 1, 2, 1}, "") == "b\nc\rd");
}

TEST_CASE("edits that the file cannot hold are refused") {
  CHECK_THROWS_WITH(script_with("\xE9x", {1, 2, 1, 3}, "表"), doctest::Contains("lacks a character"));
  CHECK_THROWS_WITH(script_with("# coding: koi8-r\n\xC1", {1, 1, 1, 1}, "import math\n"),
                    doctest::Contains("would change the new text"));
  CHECK_THROWS_WITH(edited_bytes({"m.py", "abc"}, {{"m.py", {1, 1, 1, 3}, ""}, {"m.py", {1, 2, 1, 4}, ""}}),
                    doctest::Contains("overlap"));
  CHECK_THROWS_WITH(edited_bytes({"m.ipynb", notebook_of(R"("a")")}, {{"m.ipynb:cell 1", {1, 1, 1, 2}, ""}}),
                    doctest::Contains("no such code"));
}

TEST_CASE("a cell keeps its style") {
  const trace::Span after_last{2, 2, 2, 2};
  CHECK(cell_with(R"("a\nb")", after_last, "\n\"c\"") == notebook_of(R"("a\nb\n\"c\"")"));
  CHECK(cell_with(R"(["a\n","b"])", after_last, "\nc") == notebook_of(R"(["a\n","b\n","c"])"));
  CHECK(cell_with(R"(["a\r\n", "b"])", after_last, "\nc") == notebook_of(R"(["a\r\n", "b\r\n", "c"])"));
  CHECK(cell_with(R"(["a\nb"])", after_last, "\nc") == notebook_of(R"(["a\nb\nc"])"));
  CHECK(cell_with("[\n  \"a\"\n ]", {1, 1, 1, 1}, "b\n") == notebook_of("[\n  \"b\\n\",\n  \"a\"\n ]"));
  CHECK(cell_with(R"(["a\n", "b"])", {2, 1, 3, 1}, "") == notebook_of(R"(["a\n"])"));
  CHECK(cell_with(R"(["\u00E9\/\ud83d\ude00x"])", {1, 4, 1, 5}, "ü") ==
        notebook_of(R"(["\u00E9\/\ud83d\ude00\u00fc"])"));
  CHECK(cell_with(R"(["éx"])", {1, 2, 1, 3}, "ü") == notebook_of(R"(["éü"])"));
}

TEST_CASE("a cell reads back as its edited text, wherever its strings break") {
  const std::vector<std::string> pieces = {"a", "é", "\\u00e9", "\\n", "\\r\\n", "\\\\", "\\t", "\", \""};
  const std::vector<std::string> replacements = {"", "x", "\n", "\"y\"\n\tz", "é\n"};
  const auto text_in = [](const std::string& bytes) {
    return notebook::text_of(notebook::source_of_cell(json::parse(bytes), 2));
  };
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    std::string source = "[\"";
    for (int count = 0; count < 10; ++count) source += pieces[random() % pieces.size()];
    const std::string bytes = notebook_of(source + "a\"]");
    const edits::Text cell(text_in(bytes));
    std::vector<std::size_t> ends(4);
    for (std::size_t& end : ends)
      end = cell.offset(static_cast<int>(random() % 4), static_cast<int>(random() % 4) + 1);
    std::ranges::sort(ends);
    std::vector<edits::Edit> edits;
    for (const std::size_t first : {0, 2})
      edits.push_back({"m:cell 2", cell.span(ends[first], ends[first + 1]),
                       replacements[random() % replacements.size()]});
    CAPTURE(bytes);
    CHECK(text_in(edited_bytes({"m", bytes}, edits)) == edits::apply_edits("m:cell 2", cell.whole(), edits));
  }
}

TEST_CASE("the text that fixes edit is the file's own") {
  const edits::SourceReader script = sources_of(Input{"m.py", "```python\r\nx = 1\r\n```"});
  REQUIRE(script("m.py") != nullptr);
  CHECK(script("m.py")->text().whole() == "```python\nx = 1\n```");
  CHECK(script("other.py") == nullptr);
  CHECK(sources_of(Input{"m", R"({"format": "whygrad-model"})"})("m") == nullptr);

  const edits::SourceReader cells = sources_of(
      Input{"m.ipynb", R"({"nbformat": 4, "cells": [{"cell_type": "code", "source": "import numpy as xp"},)"
                       R"({"cell_type": "code", "source": ["%matplotlib inline\n", "x = 1"]}]})"});
  REQUIRE(cells("m.ipynb:cell 2") != nullptr);
  CHECK(cells("m.ipynb:cell 2")->text().whole() == "%matplotlib inline\nx = 1");
  CHECK(cells("m.ipynb:cell 2")->earlier() == cells("m.ipynb:cell 1"));
  CHECK(cells("m.ipynb") == nullptr);
}

}  // namespace
}  // namespace whygrad::session
