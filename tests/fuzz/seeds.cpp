#include <algorithm>
#include <filesystem>
#include <regex>
#include <sstream>

#include <nlohmann/json.hpp>

#include "app/session/session.hpp"
#include "importers/trace/gzip_lines.hpp"
#include "importers/trace/trace_file.hpp"
#include "tests/fuzz/reader.hpp"
#include "tests/support/archives.hpp"
#include "tests/support/notebooks.hpp"

namespace whygrad::fuzz {
namespace {

using Texts = std::vector<std::string>;

constexpr std::size_t largest_seed = 24'000;

std::string inflated(const std::string& bytes) {
  trace_file::LineReader lines(bytes, {});
  std::string text;
  while (const std::optional<std::string_view> line = lines.next()) text.append(*line) += '\n';
  return text;
}

Texts files_in(const char* folder, std::string_view ending) {
  Texts paths;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().string().ends_with(ending)) paths.push_back(entry.path());
  }
  std::sort(paths.begin(), paths.end());
  Texts texts;
  for (const std::string& path : paths) texts.push_back(inflated(session::read_input(path).bytes));
  return texts;
}

Texts lines_in(const char* folder, std::string_view ending) {
  Texts lines;
  for (const std::string& text : files_in(folder, ending)) {
    std::istringstream stream(text);
    for (std::string line; std::getline(stream, line);) lines.push_back(line);
  }
  return lines;
}

Texts function_cases(const char* folder) {
  Texts sources;
  for (const std::string& row : lines_in(folder, ".jsonl"))
    sources.push_back(nlohmann::json::parse(row).at("source"));
  return sources;
}

// Each layer of the comparison with Keras alone, since the whole is too long to damage well.
Texts layer_cases() {
  constexpr const char* preamble = R"(L = keras.layers
ROWS, SEQUENCE, IMAGE, VOLUME, TOKENS = (3, 4), (2, 5, 3), (2, 6, 5, 4), (1, 4, 4, 3, 2), tf.eye(2, dtype='int32')
data = lambda *shapes: [tf.ones(shape) for shape in shapes]
def check(name, layer, *inputs, keep_weights=0, **options):
    with tf.GradientTape() as tape:
        y = layer(*[data(x)[0] if type(x) is tuple else x for x in inputs], **options)
    tape.gradient(y, layer.weights)
)";
  Texts sources;
  for (const std::string& line : lines_in("tests/importers/dsl/keras/reference", ".wg")) {
    if (line.starts_with("check(") && line.ends_with(")")) sources.push_back(preamble + line + "\n");
  }
  return sources;
}

// As text, since hardly any damage to compressed bytes gets past zlib.
Texts traces_of(const Texts& models) {
  Texts traces;
  for (const std::string& model : models) {
    std::ostringstream saved;
    trace_file::write(*session::examine(model, "model.py", {.limits = {.ops = 150}}).trace, saved);
    traces.push_back(inflated(saved.str()));
  }
  return traces;
}

Texts replaced(Texts texts, const char* pattern, std::string_view replacement) {
  const std::regex found(pattern);
  for (std::string& text : texts) text = std::regex_replace(text, found, std::string(replacement));
  return texts;
}

Texts reference_cells() {
  Texts cells;
  for (const auto& row :
       nlohmann::json::parse(session::read_input("tests/importers/notebook/reference.json").bytes))
    cells.push_back("x = 2" + std::string(cell_separator) + row.at("cell").get<std::string>() + "\n");
  return cells;
}

Texts archive_configurations() {
  Texts texts;
  for (const std::string name : {"healthy", "logits_as_probabilities", "unweighted_head", "nested",
                                 "sequences", "rare", "narrow", "keras_2"})
    texts.push_back(name + "\n" + testing::member_of(testing::saved_archive(name), "config.json"));
  return texts;
}

std::vector<Texts> seed_groups(Reader reader) {
  switch (reader) {
    case Reader::dsl:
      return {files_in("samples", ".py"),
              files_in("tests/cases/dsl", ".py"),
              files_in("tests/importers/dsl/printing", ".wg"),
              function_cases("tests/cases/functions"),
              function_cases("tests/cases/forms"),
              replaced(files_in("samples", ".py"), "\n +", "\n"),  // without their indentation
              layer_cases()};
    case Reader::notebook:
      return {reference_cells(), replaced(files_in("samples", ".py"), "\n\n(?=\\w)", cell_separator)};
    case Reader::archive:
      return {archive_configurations()};
    case Reader::json:
      return {{testing::notebook_of({"%time x = 'é'", "x"}).dump(1)},
              files_in("samples", ".json"),
              files_in("tests/importers/keras/models", ".json"),
              files_in("tests/importers/keras/models", "model.json.gz")};
    case Reader::trace:
      return {files_in("tests/importers/trace", ".wgtrace"),
              files_in("tests/compatibility/traces", ".wgtrace"),
              {session::read_input("tests/importers/trace/version_1.wgtrace").bytes},
              traces_of(files_in("samples", ".py"))};
  }
  return {};
}

}  // namespace

std::vector<std::string> seeds(Reader reader) {
  Texts all;
  for (const Texts& group : seed_groups(reader)) {
    std::copy_if(group.begin(), group.end(), std::back_inserter(all),
                 [](const std::string& seed) { return seed.size() <= largest_seed; });
  }
  return all;
}

}  // namespace whygrad::fuzz
