#pragma once

#include <QObject>
#include <QStringList>
#include <optional>

#include "app/gui/source/cell_listing.hpp"
#include "engine/trace/limits.hpp"
#include "importers/dsl/decode.hpp"

class QFileSystemWatcher;
class QTextDocument;
class QTimer;

namespace whygrad::gui {

// The open input: a file or a sample. Saving gives back the bytes that were read, but for the edits.
class Document final : public QObject {
  Q_OBJECT

 public:
  Document();

  void set_limits(const trace::Limits& limits) { limits_ = limits; }
  const trace::Limits& limits() const { return limits_; }

  // These two return what went wrong, if anything did.
  std::optional<QString> open(const QString& path);
  std::optional<QString> save(const QString& path);
  void open_unsaved(const QString& name, const QByteArray& bytes);
  // For a trace that is still growing, which the document neither reads nor watches.
  void open_followed(const QString& name);

  // Changes only what differs, as one step to undo, so cursors stay where they are. The text must be
  // editable.
  void edit_to(const QByteArray& bytes);
  // Takes in a change to the file now, rather than when the system reports it.
  void look_at_disk();

  // Settle a conflict.
  void take_disk_version();
  void keep_own_version();

  const QString& name() const { return name_; }
  const QString& path() const { return path_; }  // empty for a sample
  QByteArray bytes() const;
  QTextDocument* text() const { return text_; }
  // False for a notebook, an archive, a saved trace, and text that is too large to edit or would not be saved
  // as it was read; then `text()` is empty.
  bool editable() const { return editable_; }
  // Empty unless it is a notebook.
  const CellListing& cells() const { return cells_; }
  // The text exists nowhere else: it was edited, or its file is gone.
  bool unsaved() const;
  // The file changed on disk while the text had unsaved edits.
  bool in_conflict() const { return in_conflict_; }

 Q_SIGNALS:
  void edited();
  void reloaded();
  // The file is a trace, and was added to. It is not reloaded.
  void grew();
  void state_changed();

 private:
  void show(const QByteArray& bytes, bool undoable);
  void set_path(const QString& path);
  // Also takes over their encoding.
  QString decode(const QByteArray& bytes);
  QByteArray encode(const QString& text) const;
  void note_line_ends(const QStringList& ends);

  QTextDocument* text_;
  QFileSystemWatcher* watcher_;
  QTimer* settle_;
  trace::Limits limits_;
  QString name_;
  QString path_;
  QByteArray disk_bytes_;  // as last read or written
  dsl::Encoding encoding_;
  QByteArray byte_order_mark_;
  CellListing cells_;
  QString line_end_ = "\n";
  bool editable_ = true;
  bool loading_ = false;
  bool in_conflict_ = false;
  bool file_gone_ = false;
};

}  // namespace whygrad::gui
