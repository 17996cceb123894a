#include "app/gui/fixes/applied_fixes.hpp"

#include <QTextDocument>
#include <algorithm>
#include <utility>

#include "app/gui/look/text.hpp"
#include "app/gui/source/document.hpp"
#include "app/session/files/edited_bytes.hpp"

namespace whygrad::gui {

AppliedFixes::AppliedFixes(Document& document) : document_(document) {
  connect(&document, &Document::edited, this, &AppliedFixes::forget_edit);
  connect(&document, &Document::reloaded, this, &AppliedFixes::follow_reload);
}

std::optional<QString> AppliedFixes::apply(const analysis::Fix& fix,
                                           const std::vector<session::FileAsRead>& files) {
  if (!fix.proved) return "the fix is not proved";
  Applied applied{.title = to_qt(fix.title)};
  try {
    if (document_.editable()) {
      const session::FileAsRead& text = files.at(0);
      if (document_.bytes().toStdString() != text.bytes)
        return "the text has changed since the fix was proved";
      document_.edit_to(QByteArray::fromStdString(
          session::edited_bytes({text.name, text.bytes}, fix.edits, document_.limits())));
    } else {
      applied.written = session::changes_of(files, fix.edits, document_.limits());
      session::write_changes(applied.written);
    }
  } catch (const std::exception& error) {
    return to_qt(error.what());
  }
  applied_.push_back(std::move(applied));
  if (!document_.editable()) document_.look_at_disk();
  Q_EMIT changed();
  return std::nullopt;
}

std::optional<QString> AppliedFixes::undo() {
  if (applied_.empty()) return std::nullopt;
  std::vector<session::FileChange> back = applied_.back().written;
  if (back.empty()) {
    document_.text()->undo();
    return std::nullopt;
  }
  for (session::FileChange& change : back) std::swap(change.before, change.after);
  try {
    session::write_changes(back);
  } catch (const std::exception& error) {
    return to_qt(error.what());
  }
  applied_.pop_back();
  document_.look_at_disk();
  Q_EMIT changed();
  return std::nullopt;
}

void AppliedFixes::forget() {
  applied_.clear();
  Q_EMIT changed();
}

// Another program may have saved its own copy over the fix, as Jupyter does.
void AppliedFixes::follow_reload() {
  const auto is_shown = [this](const session::FileChange& change) {
    return change.after == document_.bytes().toStdString();
  };
  if (latest() != nullptr && std::ranges::none_of(latest()->written, is_shown)) forget();
}

// From here on the editor's own history has it.
void AppliedFixes::forget_edit() {
  if (std::erase_if(applied_, [](const Applied& applied) { return applied.written.empty(); }) > 0)
    Q_EMIT changed();
}

std::size_t AppliedFixes::written_count() const {
  return static_cast<std::size_t>(
      std::ranges::count_if(applied_, [](const Applied& applied) { return !applied.written.empty(); }));
}

}  // namespace whygrad::gui
