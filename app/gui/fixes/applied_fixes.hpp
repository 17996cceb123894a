#pragma once

#include <QObject>
#include <QStringList>
#include <optional>
#include <vector>

#include "app/session/files/changes.hpp"
#include "engine/analysis/fix.hpp"

namespace whygrad::gui {

class Document;

// Applies proved fixes, and takes them back. Text in the editor is edited there, and not saved. Any other
// file is replaced on disk, and only while it holds what it is expected to.
class AppliedFixes final : public QObject {
  Q_OBJECT

 public:
  struct Applied {
    QString title;
    std::vector<session::FileChange> written;  // empty for an edit in the editor
  };

  explicit AppliedFixes(Document& document);

  // These two return what went wrong, if anything did. Then nothing has changed.
  std::optional<QString> apply(const analysis::Fix& fix, const std::vector<session::FileAsRead>& files);
  std::optional<QString> undo();
  // Another input was opened.
  void forget();

  // The one that `undo` would take back. One in the editor counts only until the next edit.
  const Applied* latest() const { return applied_.empty() ? nullptr : &applied_.back(); }
  std::size_t written_count() const;

 Q_SIGNALS:
  void changed();

 private:
  void follow_reload();
  void forget_edit();

  Document& document_;
  std::vector<Applied> applied_;
};

}  // namespace whygrad::gui
