#include "app/session/sources.hpp"

#include <map>
#include <memory>
#include <optional>

#include "app/session/load.hpp"
#include "engine/edits/source.hpp"
#include "engine/syntax/unwrap.hpp"
#include "engine/trace/notebook_cell.hpp"
#include "engine/trace/text.hpp"
#include "importers/dsl/decode.hpp"
#include "importers/dsl/notebook/magics.hpp"
#include "importers/keras/archive/archive.hpp"
#include "importers/notebook/notebook.hpp"
#include "importers/notebook/saved_source.hpp"

namespace whygrad::session {
namespace {

using edits::Source;

// What a model in the DSL need not import.
const Source* implied_imports() {
  static const auto imports =
      Source::parse("import tensorflow as tf\nimport numpy as np\nimport keras\nimport math\n");
  return imports.get();
}

// Plain Python, at its own lines and columns. `%time y = f(x)` becomes `_;    y = f(x)`, so that the
// statement can be edited and yet is never moved away from its magic.
std::string python_in(const std::vector<std::string>& lines, bool is_cell) {
  dsl::CodeWithoutMagics plain = dsl::take_out_magics(lines, is_cell);
  const edits::Text text(plain.code);
  for (const dsl::Magic& magic : plain.line_magics) {
    if (magic.kind != dsl::MagicKind::run && magic.kind != dsl::MagicKind::repeat) continue;
    const bool begins_line = std::ssize(text.indentation(magic.span.line)) + 1 == magic.span.column;
    plain.code.replace(text.begin(magic.span), 2, begins_line ? "_;" : "  ");
  }
  return std::move(plain.code);
}

using SourcesByPath = std::map<std::string, std::unique_ptr<Source>>;

SourcesByPath parse_notebook(const std::string& text, const std::string& name, const trace::Limits& limits) {
  SourcesByPath sources;
  const json::Value document = json::parse(text, limits);
  if (!notebook::is_notebook(document)) return sources;
  const Source* earlier = implied_imports();
  for (const dsl::CodeCell& code : notebook::code_cells(document, text, name)) {
    const std::string path = code.cell->path();
    sources[path] =
        Source::parse(path, notebook::text_of(notebook::source_of_cell(document, code.cell->number)),
                      python_in(dsl::without_prompts(code.lines), true), earlier);
    if (sources[path] != nullptr) earlier = sources[path].get();
  }
  return sources;
}

SourcesByPath parse_input(const Input& input, const trace::Limits& limits) {
  SourcesByPath sources;
  try {
    const std::string text = dsl::decode(input.bytes);
    if (!holds_script(text, input.name)) return parse_notebook(text, input.name, limits);
    const std::string code = python_in(trace::split_lines(syntax::unwrap(text)), false);
    sources[input.name] = Source::parse(input.name, text, code, implied_imports());
  } catch (const trace::InputError&) {
    return {};  // JSON that is wrapped in quotes or in Markdown
  }
  return sources;
}

}  // namespace

edits::SourceReader sources_of(const Input& input, const trace::Limits& limits) {
  if (keras::is_archive(input.bytes, input.name)) return [](const std::string& /*path*/) { return nullptr; };
  struct Shared {
    Input input;
    std::optional<SourcesByPath> sources;
  };
  return
      [shared = std::make_shared<Shared>(Shared{input}), limits](const std::string& path) -> const Source* {
        std::optional<SourcesByPath>& sources = shared->sources;
        if (!sources) sources = parse_input(shared->input, limits);
        const auto found = sources->find(path);
        return found != sources->end() ? found->second.get() : nullptr;
      };
}

}  // namespace whygrad::session
