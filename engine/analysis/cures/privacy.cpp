#include "engine/analysis/cures/privacy.hpp"

#include <algorithm>
#include <set>

#include "engine/edits/source.hpp"
#include "engine/syntax/lexer.hpp"
#include "engine/syntax/utf8.hpp"
#include "engine/trace/input_error.hpp"

namespace whygrad::analysis {
namespace {

using Strings = std::set<std::string, std::less<>>;

bool is_string(const syntax::Token& token) {
  return token.kind == syntax::TokenKind::string || token.kind == syntax::TokenKind::bytes;
}

bool reads_as_name(const syntax::Expr* key) {
  const auto* text = syntax::as<syntax::StringLiteral>(key);
  return text != nullptr && text->value.find_first_not_of("abcdefghijklmnopqrstuvwxyz_") == std::string::npos;
}

// As they are written, with their quotes. One that the trace shows anywhere is no secret, and
// neither is a key that reads as a name.
Strings private_strings(const edits::Source& source, const trace::Trace& trace) {
  const auto kept = std::ranges::find(trace.files, source.path(),
                                      [&](const trace::SourceFile& file) { return trace.text(file.path); });
  Strings strings;
  Strings shown;
  for (const syntax::Stmt* statement : source.statements()) {
    for (const syntax::Expr* expression : edits::expressions_in(statement)) {
      const auto* dict = syntax::as<syntax::DictDisplay>(expression);
      if (dict == nullptr) continue;
      for (const syntax::DictEntry& entry : dict->entries) {
        if (reads_as_name(entry.key)) shown.emplace(source.text(entry.key));
      }
    }
  }
  for (const syntax::Token& token : syntax::tokenize(source.text().whole(), {})) {
    if (!is_string(token)) continue;
    const std::string_view written = source.text().at(token.span);
    const bool is_shown = kept != trace.files.end() && trace.source_text({kept->path, token.span}) == written;
    (is_shown ? shown : strings).emplace(written);
  }
  std::erase_if(strings, [&](const std::string& written) { return shown.contains(written); });
  return strings;
}

std::string blanked(std::string_view written) {
  std::string stars;
  for (const char letter : written) {
    if (!utf8::is_continuation(letter))
      stars += std::string_view("\"'\n").find(letter) == std::string_view::npos ? '*' : letter;
  }
  return stars;
}

// The same lines, without comments and with those strings blanked.
edits::Text concealed(const edits::Text& text, const Strings& strings) {
  std::string code;
  std::size_t copied = 0;
  const auto copy_gap = [&](std::size_t end) {
    bool in_comment = false;
    for (; copied < end; ++copied) {
      const char letter = text.whole()[copied];
      in_comment = letter == '#' || (in_comment && letter != '\n');
      if (!in_comment) code += letter;
    }
  };
  for (const syntax::Token& token : syntax::tokenize(text.whole(), {})) {
    if (!is_string(token) || text.begin(token.span) < copied) continue;
    copy_gap(text.begin(token.span));
    const std::string_view written = text.at(token.span);
    code += strings.contains(written) ? blanked(written) : std::string(written);
    copied += written.size();
  }
  copy_gap(text.whole().size());
  return edits::Text(std::move(code));
}

void conceal_in_file(Fix& fix, const edits::Source& source, const trace::Trace& trace) {
  const Strings strings = private_strings(source, trace);
  const edits::Text before = concealed(source.text(), strings);
  const edits::Text after =
      concealed(edits::Text(edits::apply_edits(source.path(), source.text().whole(), fix.edits)), strings);
  int growth = 0;
  for (edits::Hunk& hunk : fix.hunks) {
    if (hunk.file != source.path()) continue;
    int number = hunk.line;
    for (std::string& line : hunk.removed) line = before.line(number++);
    number = hunk.line + growth;
    for (std::string& line : hunk.added) line = after.line(number++);
    growth += static_cast<int>(std::ssize(hunk.added) - std::ssize(hunk.removed));
  }
  for (const edits::Edit& edit : fix.edits) {
    const auto repeats = [&](const std::string& written) {
      return edit.replacement.find(written) != std::string::npos;
    };
    fix.copies_private_text |= repeats("#") || std::ranges::any_of(strings, repeats);
  }
  for (std::string* words : {&fix.title, &fix.change}) {
    for (const std::string& written : strings) {
      const bool is_quoted = written.find_first_of("\"'") != std::string::npos;
      const std::size_t at = is_quoted ? words->find(written) : std::string::npos;
      if (at != std::string::npos) words->replace(at, written.size(), blanked(written));
    }
  }
}

}  // namespace

void conceal_private_text(Fix& fix, const trace::Trace& trace, const edits::SourceReader& sources) {
  std::set<std::string> files;
  for (const edits::Edit& edit : fix.edits) files.insert(edit.file);
  try {
    for (const std::string& file : files) conceal_in_file(fix, *sources(file), trace);
  } catch (const trace::InputError&) {
    fix.hunks.clear();
    fix.copies_private_text = true;
  }
}

}  // namespace whygrad::analysis
