#include "tests/app/gui/window.hpp"

#include <QAbstractButton>
#include <QAbstractItemModelTester>
#include <QAbstractItemView>
#include <QAction>
#include <QSpinBox>
#include <QTabWidget>
#include <QTest>
#include <QTextBlock>
#include <QTextBrowser>
#include <QTextDocumentFragment>
#include <QTimer>

#include "app/gui/compare/compared_run_pane.hpp"
#include "app/gui/fixes/fix_preview.hpp"
#include "app/gui/graph/graph_view.hpp"
#include "app/gui/look/controls.hpp"
#include "app/gui/look/paragraph.hpp"
#include "app/gui/source/editor.hpp"

namespace whygrad::gui {
namespace {

std::unique_ptr<QApplication> make_application(const QString& folder) {
  static int count = 1;
  static char name[] = "gui_tests";
  static char* words[] = {name, nullptr};
  qputenv("QT_QPA_PLATFORM", "offscreen");
  qputenv("XDG_RUNTIME_DIR", QFile::encodeName(folder));
  return std::make_unique<QApplication>(count, words);
}

}  // namespace

Window::Window()
    : application_(make_application(folder_.path())), settings_(path("settings.ini"), QSettings::IniFormat) {
  start();
}

Window::~Window() { window.reset(); }

void Window::start() {
  window = std::make_unique<MainWindow>(settings_);
  for (const QAbstractItemView* view : window->findChildren<QAbstractItemView*>()) {
    new QAbstractItemModelTester(view->model(), QAbstractItemModelTester::FailureReportingMode::Fatal,
                                 view->model());
  }
  window->resize(MainWindow::default_size);
  window->show();
  REQUIRE(QTest::qWaitForWindowActive(window.get()));
}

void Window::restart() {
  REQUIRE(window->close());
  window.reset();
  start();
}

void Window::write(const QByteArray& bytes, const QString& name) const {
  QFile file(path(name));
  REQUIRE(file.open(QIODevice::WriteOnly));
  file.write(bytes);
}

QByteArray Window::read(const QString& name) const {
  QFile file(path(name));
  REQUIRE(file.open(QIODevice::ReadOnly));
  return file.readAll();
}

void Window::open(const QByteArray& bytes, const QString& name) {
  write(bytes, name);
  REQUIRE(window->open_path(path(name)).value_or("") == "");
  settle();
}

void Window::open_recording(const QString& name) {
  window->resize(1280, 720);
  REQUIRE(QFile::copy("tests/support/recordings/" + name, path(name)));
  REQUIRE(window->open_path(path(name)).value_or("") == "");
  settle();
}

void Window::wait_until(const std::function<bool()>& condition) {
  constexpr int patience_ms = 60'000;
  REQUIRE(QTest::qWaitFor(condition, patience_ms));
}

void Window::settle() {
  wait_until([this] { return window->settled(); });
  for (int turn = 0; turn < 3; ++turn) QCoreApplication::processEvents();
  QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
}

Editor& Window::editor() const { return find<Editor>(); }

GraphView& Window::graph() const { return find<GraphView>(); }

void Window::trigger(const QString& action) {
  REQUIRE(find<QAction>(action).isEnabled());
  find<QAction>(action).trigger();
  settle();
}

void Window::click(const QString& button) {
  REQUIRE(find<QAbstractButton>(button).isVisible());
  QTest::mouseClick(&find<QAbstractButton>(button), Qt::LeftButton);
  settle();
}

void Window::click_row(const QString& name, int row) {
  const auto& view = find<QAbstractItemView>(name);
  REQUIRE(view.isVisible());
  QTest::mouseClick(view.viewport(), Qt::LeftButton, {},
                    view.visualRect(view.model()->index(row, 0)).center());
  settle();
}

void Window::click_box(const std::string& label, bool twice) {
  const auto item = box(label);
  REQUIRE_MESSAGE(item, label);
  const graph::Rect bounds = graph().scene().items[*item].bounds;
  const QPoint title = graph().camera().map(QPointF(bounds.x + 14, bounds.y + 14)).toPoint();
  QTest::mouseClick(&graph(), Qt::LeftButton, {}, title);
  if (twice) QTest::mouseDClick(&graph(), Qt::LeftButton, {}, title);
  settle();
}

void Window::click_line(int line) {
  const QTextCursor start(editor().document()->findBlockByNumber(line - 1));
  QTest::mouseClick(editor().viewport(), Qt::LeftButton, {}, editor().cursorRect(start).center());
  settle();
}

void Window::press(QWidget& widget, Qt::Key key, Qt::KeyboardModifiers modifiers) {
  QTest::keyClick(&widget, key, modifiers);
  settle();
}

void Window::type_step(int step) {
  auto& field = find<QSpinBox>("Step");
  REQUIRE(field.isVisible());
  field.selectAll();
  QTest::keyClicks(&field, QString::number(step));
  press(field, Qt::Key_Return);
}

void Window::show_tab(const QString& title) {
  auto& tabs = find<QTabWidget>();
  for (int index = 0; index < tabs.count(); ++index) {
    if (tabs.tabText(index) == title && tabs.isTabVisible(index)) tabs.setCurrentIndex(index);
  }
  REQUIRE(tabs.tabText(tabs.currentIndex()) == title);
  settle();
}

void Window::retype_line(int line, const QString& text) {
  QTextCursor cursor(editor().document()->findBlockByNumber(line - 1));
  cursor.movePosition(QTextCursor::EndOfBlock, QTextCursor::KeepAnchor);
  editor().setTextCursor(cursor);
  QTest::keyClicks(&editor(), text);
  settle();
}

void Window::apply_fix() {
  trigger("Apply fix");
  click("Apply");
}

QString Window::answering(QMessageBox::StandardButton button, const std::function<void()>& action) {
  QString question;
  QTimer watch;
  QObject::connect(&watch, &QTimer::timeout, [&] {
    const auto* asking = qobject_cast<QMessageBox*>(QApplication::activeModalWidget());
    if (asking == nullptr) return;
    question = asking->text();
    asking->button(button)->click();
  });
  watch.start(1);
  action();
  return question;
}

QStringList Window::column(const QString& view, int column, int role) const {
  const QAbstractItemModel& model = *find<QAbstractItemView>(view).model();
  QStringList cells;
  for (int row = 0; row < model.rowCount(); ++row) cells << model.index(row, column).data(role).toString();
  return cells;
}

QStringList Window::listed_rules() const { return column("Findings", 0, Qt::UserRole); }

QString Window::inspector_text() const {
  QStringList paragraphs;
  for (const QTextBrowser* text : find<QWidget>("Inspector").findChildren<QTextBrowser*>())
    paragraphs << text->toPlainText();
  return paragraphs.join('\n').remove(Paragraph::break_point);
}

QString Window::banner_message(const QString& name) const {
  const auto& banner = dynamic_cast<Banner&>(find<QFrame>(name));
  return banner.isVisible() ? QTextDocumentFragment::fromHtml(banner.message()).toPlainText() : QString();
}

QString Window::preview_text(const QString& part) const { return find<QTextBrowser>(part).toPlainText(); }

analysis::Status Window::status_in_preview(compare::Side side, const std::string& source) const {
  REQUIRE(window->fix_preview() != nullptr);
  const Investigation& shown = window->fix_preview()->pane(side).investigation();
  REQUIRE(shown.query() != trace::QueryId::none);
  const auto& sources = shown.diagnosis().queries.at(trace::row(shown.query())).sources;
  const auto found = std::ranges::find(sources, source, &analysis::SourceVerdict::name);
  REQUIRE_MESSAGE(found != sources.end(), source);
  return found->status;
}

std::optional<std::size_t> Window::box(const std::string& label) const {
  const auto& items = graph().scene().items;
  for (std::size_t index = 0; index < items.size(); ++index) {
    const bool is_box = items[index].kind == graph::ItemKind::box || !items[index].group.empty();
    if (is_box && items[index].label == label) return index;
  }
  return std::nullopt;
}

std::string Window::selected_label() const {
  const auto item = graph().selected();
  return item ? graph().scene().items[*item].label : "";
}

QPoint Window::place_of(const std::string& label) const {
  const auto item = box(label);
  REQUIRE_MESSAGE(item, label);
  return graph().camera().map(to_qt(graph().scene().items[*item].bounds).topLeft()).toPoint();
}

bool Window::selection_is_in_sight() const {
  const auto item = graph().selected();
  if (!item) return false;
  // Of an open group, which may be larger than the view, the title.
  const graph::Item& shown = graph().scene().items[*item];
  QRectF bounds = to_qt(shown.bounds);
  if (shown.kind == graph::ItemKind::open_group) bounds.setSize(bounds.size().boundedTo({120, 24}));
  return graph().visible_area().contains(bounds);
}

}  // namespace whygrad::gui
