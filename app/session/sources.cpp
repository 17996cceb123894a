#include "app/session/sources.hpp"

#include <filesystem>
#include <map>

#include <fmt/format.h>

#include "app/session/session.hpp"
#include "engine/edits/source.hpp"
#include "engine/syntax/unwrap.hpp"
#include "engine/trace/text.hpp"
#include "importers/dsl/decode.hpp"
#include "importers/dsl/notebook/magics.hpp"

namespace whygrad::session {
namespace {

using edits::Source;

template <typename Parse>
edits::SourceReader remembering(Parse parse) {
  auto known = std::make_shared<std::map<std::string, std::unique_ptr<Source>>>();
  return [known, parse](const std::string& path) {
    const auto [entry, is_new] = known->try_emplace(path);
    if (is_new) entry->second = parse(path);
    return entry->second.get();
  };
}

// What a model in the DSL need not import.
const Source* implied_imports() {
  static const auto imports =
      Source::parse("import tensorflow as tf\nimport numpy as np\nimport keras\nimport math\n");
  return imports.get();
}

}  // namespace

edits::SourceReader sources_of(std::shared_ptr<const dsl::Program> program) {
  return remembering([program = std::move(program)](const std::string& path) -> std::unique_ptr<Source> {
    if (path != program->name || !program->cells.empty()) return nullptr;
    const std::string text = fmt::format("{}\n", fmt::join(program->lines, "\n"));
    const std::string code = dsl::take_out_magics(trace::split_lines(syntax::unwrap(text)), false).code;
    return Source::parse(path, text, code, implied_imports());
  });
}

edits::SourceReader sources_on_disk(const trace::Trace& /*trace*/) {
  return remembering([](const std::string& path) -> std::unique_ptr<Source> {
    std::error_code missing;
    if (!std::filesystem::is_regular_file(path, missing)) return nullptr;
    try {
      const std::string text = dsl::decode(read_input(path).bytes);
      return Source::parse(path, text, text);
    } catch (const trace::InputError&) {
      return nullptr;
    }
  });
}

}  // namespace whygrad::session
