#include "app/gui/source/document.hpp"

#include <QFileInfo>
#include <QFileSystemWatcher>
#include <QRegularExpression>
#include <QTextBlock>
#include <QTimer>

#include "app/gui/look/text.hpp"
#include "app/gui/source/code_layout.hpp"
#include "app/gui/source/differences.hpp"
#include "app/session/load.hpp"
#include "app/session/session.hpp"
#include "viz/report/output_file.hpp"

namespace whygrad::gui {
namespace {

constexpr qsizetype max_editable_bytes = 4 << 20;
constexpr qsizetype max_editable_line = 10'000;
constexpr int settle_ms = 60;  // other programs write a file in several steps

// Marks a line that does not end as most lines of its file do.
struct OwnLineEnd final : QTextBlockUserData {
  explicit OwnLineEnd(QString characters) : text(std::move(characters)) {}
  QString text;
};

struct Lines {
  QStringList texts;
  QStringList ends;  // one fewer
};

// Splits wherever QTextDocument would begin a block.
Lines split_keeping_ends(const QString& text) {
  const QRegularExpression line_end(R"(\r\n|[\n\r\x{2029}\x{fdd0}\x{fdd1}])");
  Lines lines;
  qsizetype start = 0;
  for (const QRegularExpressionMatch& match : line_end.globalMatch(text)) {
    lines.texts << text.mid(start, match.capturedStart() - start);
    lines.ends << match.captured();
    start = match.capturedEnd();
  }
  lines.texts << text.mid(start);
  return lines;
}

QString commonest_end(const QStringList& ends) {
  QString commonest = "\n";
  for (const QString other : {"\r\n", "\r"}) {
    if (ends.count(other) > ends.count(commonest)) commonest = other;
  }
  return commonest;
}

bool fits_an_editor(const QString& line) {
  return line.size() <= max_editable_line && !line.contains(QChar(0));
}

QByteArray read_bytes(const QString& path, const trace::Limits& limits) {
  return QByteArray::fromStdString(session::read_input(to_path(path), limits).bytes);
}

}  // namespace

Document::Document()
    : text_(new QTextDocument(this)), watcher_(new QFileSystemWatcher(this)), settle_(new QTimer(this)) {
  text_->setDocumentLayout(new CodeLayout(text_));
  settle_->setSingleShot(true);
  settle_->setInterval(settle_ms);
  connect(watcher_, &QFileSystemWatcher::fileChanged, this, [this] {
    if (editable_ || !settle_->isActive()) settle_->start();  // a growing trace may never come to rest
  });
  connect(watcher_, &QFileSystemWatcher::directoryChanged, this, [this] {
    if (watcher_->files().isEmpty() && !settle_->isActive()) settle_->start();
  });
  connect(settle_, &QTimer::timeout, this, &Document::look_at_disk);
  connect(text_, &QTextDocument::modificationChanged, this, &Document::state_changed);
  // Unlike `contentsChanged`, this is silent when a highlighter only changes colours.
  connect(text_, &QTextDocument::contentsChange, this, [this] {
    if (editable_ && !loading_) Q_EMIT edited();
  });
}

std::optional<QString> Document::open(const QString& path) {
  const QString absolute = QFileInfo(path).absoluteFilePath();
  try {
    show(read_bytes(absolute, limits_), false);
  } catch (const trace::InputError& error) {
    return to_qt(error.what());
  }
  set_path(absolute);
  return std::nullopt;
}

void Document::open_unsaved(const QString& name, const QByteArray& bytes) {
  show(bytes, false);
  name_ = name;
  set_path({});
}

void Document::open_followed(const QString& name) {
  show({}, false);
  editable_ = false;
  name_ = name;
  set_path({});
}

std::optional<QString> Document::save(const QString& path) {
  const QByteArray saved = bytes();
  try {
    report::write_file(to_path(path), saved.toStdString());
  } catch (const report::OutputError& error) {
    return to_qt(error.what());
  }
  disk_bytes_ = saved;
  text_->setModified(false);
  set_path(QFileInfo(path).absoluteFilePath());
  return std::nullopt;
}

void Document::take_disk_version() {
  show(disk_bytes_, true);
  in_conflict_ = false;
  Q_EMIT state_changed();
  Q_EMIT reloaded();
}

void Document::keep_own_version() {
  in_conflict_ = false;
  Q_EMIT state_changed();
}

bool Document::unsaved() const { return editable_ && (text_->isModified() || file_gone_); }

QByteArray Document::bytes() const {
  if (!editable_) return disk_bytes_;
  QString joined;
  for (QTextBlock block = text_->begin(); block.isValid(); block = block.next()) {
    joined += block.text();
    const auto* own_end = static_cast<const OwnLineEnd*>(block.userData());
    if (block.next().isValid()) joined += own_end != nullptr ? own_end->text : line_end_;
  }
  return encode(joined);
}

QString Document::decode(const QByteArray& bytes) {
  const std::string contents = bytes.toStdString();
  encoding_ = dsl::Encoding::of(contents);
  byte_order_mark_ = bytes.left(static_cast<qsizetype>(encoding_.mark_size()));
  return to_qt(encoding_.to_utf8(std::string_view(contents).substr(encoding_.mark_size())));
}

// A character that the encoding lacks matters more than the encoding.
QByteArray Document::encode(const QString& text) const {
  const std::optional<std::string> encoded = encoding_.from_utf8(text.toStdString());
  return encoded ? byte_order_mark_ + QByteArray::fromStdString(*encoded) : text.toUtf8();
}

void Document::show(const QByteArray& bytes, bool undoable) {
  disk_bytes_ = bytes;
  const std::string_view contents(bytes.data(), static_cast<std::size_t>(bytes.size()));
  cells_ = CellListing(session::notebook_cells(contents, limits_));
  editable_ = cells_.empty() && bytes.size() <= max_editable_bytes && !session::holds_trace(contents);
  Lines lines;
  if (editable_) {
    const QString text = decode(bytes);
    lines = split_keeping_ends(text);
    editable_ =
        encode(text) == bytes && std::all_of(lines.texts.cbegin(), lines.texts.cend(), fits_an_editor);
  }
  if (!editable_) lines = {};
  line_end_ = commonest_end(lines.ends);

  loading_ = true;
  if (undoable) {
    QTextCursor all(text_);
    all.select(QTextCursor::Document);
    all.insertText(lines.texts.join('\n'));
  } else {
    text_->setPlainText(lines.texts.join('\n'));
  }
  note_line_ends(lines.ends);
  text_->setModified(false);
  loading_ = false;
}

void Document::note_line_ends(const QStringList& ends) {
  QTextBlock block = text_->begin();
  for (const QString& end : ends) {
    block.setUserData(end == line_end_ ? nullptr : new OwnLineEnd(end));
    block = block.next();
  }
}

void Document::edit_to(const QByteArray& bytes) {
  const Lines lines = split_keeping_ends(decode(bytes));
  replace_differences(*text_, lines.texts.join('\n'));
  note_line_ends(lines.ends);
}

void Document::set_path(const QString& path) {
  const QStringList watched = watcher_->files() + watcher_->directories();
  if (!watched.isEmpty()) watcher_->removePaths(watched);
  path_ = path;
  in_conflict_ = file_gone_ = false;
  if (!path.isEmpty()) {
    name_ = QFileInfo(path).fileName();
    // The folder tells when a file that was removed or replaced is back.
    watcher_->addPaths({path, QFileInfo(path).absolutePath()});
  }
  Q_EMIT state_changed();
}

void Document::look_at_disk() {
  if (path_.isEmpty()) return;
  QByteArray found;
  try {
    found = read_bytes(path_, limits_);
    file_gone_ = false;
    if (watcher_->files().isEmpty()) watcher_->addPath(path_);
  } catch (const trace::InputError&) {
    file_gone_ = true;
  }
  if (!file_gone_ && found != disk_bytes_) {
    if (!editable_ && found.startsWith(disk_bytes_) && session::holds_trace(disk_bytes_.toStdString())) {
      Q_EMIT grew();
      return;
    }
    disk_bytes_ = found;
    in_conflict_ = text_->isModified() && found != bytes();
    if (!in_conflict_) return take_disk_version();
    // Undoing the edits no longer leads back to what is on disk.
    text_->setModified(false);
    text_->setModified(true);
  }
  Q_EMIT state_changed();
}

}  // namespace whygrad::gui
