#include "app/session/load.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "engine/syntax/unwrap.hpp"
#include "importers/dsl/decode.hpp"
#include "importers/json/model.hpp"
#include "importers/keras/archive/archive.hpp"
#include "importers/keras/model.hpp"
#include "importers/notebook/notebook.hpp"
#include "importers/trace/trace_file.hpp"

namespace whygrad::session {
namespace {

using trace::InputError;

constexpr std::string_view blanks = " \t\n";
constexpr std::string_view record_instead =
    "record the script that trains it: `whygrad run -- python train.py`";

// Empty for anything but a file of weights.
std::string_view checkpoint_kind(const Input& input) {
  const std::string_view bytes = input.bytes;
  if (bytes.starts_with("PK\x03\x04")) return "a checkpoint or another zip archive";
  if (bytes.starts_with("\x93NUMPY")) return "a NumPy array";
  if (bytes.size() > 1 && bytes[0] == '\x80' && bytes[1] >= 2 && bytes[1] <= 5) return "a pickled checkpoint";
  if (bytes.size() > 9 && bytes.substr(4, 5) == std::string_view("\0\0\0\0{", 5))
    return "a safetensors checkpoint";
  for (const std::string_view extension : {".pb", ".onnx", ".tflite", ".ckpt", ".index", ".gguf"}) {
    if (input.name.ends_with(extension)) return "an exported model or a checkpoint";
  }
  return {};
}

// Files that Keras wrote and that only Keras can put together again, or that are not what their name says.
void refuse_other_keras_file(const Input& input) {
  constexpr const char* save_as_archive = "`model.save(\"model.keras\")`, and check that file";
  if (input.bytes.starts_with("\x89HDF")) {
    if (input.name.ends_with(".weights.h5")) {
      throw InputError("this HDF5 checkpoint holds weights alone, with no model to put them in", {},
                       fmt::format("load them into the model, then {}", save_as_archive));
    }
    throw InputError(
        "this is an HDF5 checkpoint, the format that `.keras` archives replaced", {},
        fmt::format("open it with `keras.models.load_model` in Keras 2.13 or later, then {}; or {}",
                    save_as_archive, record_instead));
  }
  if (input.bytes.starts_with("version https://git-lfs"))
    throw InputError("this is only Git LFS's pointer to a file", {}, "fetch the file with `git lfs pull`");
  if (input.name.ends_with(".keras") && !input.bytes.starts_with("PK\x03\x04")) {
    throw InputError("this `.keras` file is damaged: it does not begin as a zip archive", {},
                     "copy it or save it again");
  }
}

// Python shows what `model.to_json()` returns between single quotes. Blanking them keeps every column.
std::string without_python_quotes(std::string text) {
  const std::size_t first = text.find_first_not_of(blanks);
  const std::size_t last = text.find_last_not_of(blanks);
  if (first == std::string::npos) return text;
  const std::string_view core = std::string_view(text).substr(first, last + 1 - first);
  if (core.starts_with("'{\"") && core.ends_with("}'")) text[first] = text[last] = ' ';
  return text;
}

std::string_view without_leading_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(blanks), text.size()));
}

std::string_view after_line(std::string_view text) {
  const std::size_t end = text.find('\n');
  return end == std::string_view::npos ? std::string_view() : text.substr(end + 1);
}

// Past its comments, no Python program begins with a brace or a slash, and hardly any with a list of objects
// or an escaped one.
bool looks_like_json(std::string_view text, const std::string& name) {
  text = without_leading_blanks(text);
  while (text.starts_with('#')) text = without_leading_blanks(after_line(text));
  for (const std::string_view opening : {"{", "[{", "//", "/*", R"("{\")"}) {
    if (text.starts_with(opening)) return true;
  }
  return name.ends_with(".json") || name.ends_with(".ipynb");
}

bool is_keras_json(const json::Value& document) {
  if (document.find("format") == nullptr)
    document.refuse_misspelt_keys({"class_name", "config"}, "a Keras model");
  return document.find("class_name") != nullptr && document.find("config") != nullptr;
}

void refuse_other_json(const json::Value& document) {
  if (document.is(json::Kind::string) && document.string.starts_with('{')) {
    throw InputError("this JSON was encoded twice, so it is one long string", document.span,
                     "`model.to_json()` is JSON already: save it with `file.write`, not with `json.dump`");
  }
  const json::Value* format = document.find("format");
  if (format != nullptr && format->string == "whygrad-report") {
    throw InputError("this is one of whygrad's reports, not a model", {},
                     "check the model again, or a trace that `--save` kept");
  }
}

// What a browser saves from the page that shows a file.
void refuse_web_page(std::string_view text) {
  text = without_leading_blanks(text);
  for (const std::string_view opening : {"<!DOCTYPE html", "<!doctype html", "<html"}) {
    if (text.starts_with(opening))
      throw InputError("this is a web page, not a model", {}, "download the raw file that the page shows");
  }
}

Loaded parse_text(const std::string& text, const std::string& name, const Options& options) {
  refuse_web_page(text);
  const std::string unwrapped = without_python_quotes(syntax::unwrap(text));
  // A trace that was unpacked may have been through an editor, a shell or a web page too.
  if (const std::string_view records = without_leading_blanks(unwrapped); trace_file::is_trace(records))
    return trace_file::read(records, options.limits, options.progress);
  if (!looks_like_json(unwrapped, name)) return dsl::parse(text, name, options.limits);
  const json::Value document = json::parse(unwrapped, options.limits);
  if (notebook::is_notebook(document))
    return dsl::parse_cells(notebook::code_cells(document, unwrapped, name), name, options.limits);
  refuse_other_json(document);
  if (is_keras_json(document)) return keras::lower_model(document, text, name, options.input_shapes);
  return json::lower_model(document, text, name);
}

std::string line_of(std::string_view text, int number) {
  for (int line = 1; line < number && !text.empty(); ++line) text = after_line(text);
  return std::string(text.substr(0, text.find('\n')));
}

}  // namespace

void refuse_checkpoint(const Input& input) {
  if (keras::is_archive(input.bytes, input.name)) return;
  try {
    refuse_other_keras_file(input);
    const std::string_view kind = checkpoint_kind(input);
    if (kind.empty()) return;
    throw InputError(fmt::format("this is {}, which does not show how gradients are computed", kind), {},
                     fmt::format("{}; or, for a Keras model, check what `model.save(\"model.keras\")` writes",
                                 record_instead));
  } catch (InputError& error) {
    error.file = input.name;
    throw;
  }
}

bool holds_trace(std::string_view bytes) {
  try {
    return trace_file::is_trace(bytes) ||
           trace_file::is_trace(without_leading_blanks(syntax::unwrap(dsl::decode(bytes))));
  } catch (const InputError&) {
    return false;  // not even text
  }
}

bool holds_script(const std::string& text, const std::string& name) {
  return !looks_like_json(without_python_quotes(syntax::unwrap(text)), name);
}

std::vector<dsl::CodeCell> notebook_cells(std::string_view bytes, const trace::Limits& limits) {
  try {
    const std::string text = dsl::decode(bytes);
    if (text.find(R"("nbformat")") == std::string::npos) return {};
    return notebook::code_cells(json::parse(text, limits), text, "");
  } catch (const InputError&) {
    return {};
  }
}

bool holds_python(const Input& input, const trace::Limits& limits) {
  if (keras::is_archive(input.bytes, input.name)) return false;
  return holds_script(dsl::decode(input.bytes), input.name) || !notebook_cells(input.bytes, limits).empty();
}

Loaded load_input(const Input& input, const Options& options) {
  if (trace_file::is_trace(input.bytes))
    return trace_file::read(input.bytes, options.limits, options.progress);
  if (keras::is_archive(input.bytes, input.name))
    return keras::lower_archive(input.bytes, input.name, options.input_shapes, options.limits);
  refuse_checkpoint(input);
  std::string text;
  try {
    text = dsl::decode(input.bytes);
    return parse_text(text, input.name, options);
  } catch (InputError& error) {
    if (error.cell != nullptr) throw;
    error.file = input.name;
    if (error.span.line > 0) error.source_line = line_of(text, error.span.line);
    throw;
  }
}

}  // namespace whygrad::session
