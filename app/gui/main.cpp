#include <QApplication>
#include <QBuffer>
#include <QCommandLineParser>
#include <QFileInfo>
#include <QSettings>
#include <QTemporaryDir>
#include <QThread>
#include <cstdio>
#include <cstdlib>

#include <fmt/core.h>

#include "app/gui/look/text.hpp"
#include "app/gui/look/theme.hpp"
#include "app/gui/main_window.hpp"
#include "app/session/settings.hpp"
#include "viz/report/messages.hpp"
#include "viz/report/output_file.hpp"
#include "viz/report/report.hpp"

namespace whygrad::gui {
namespace {

constexpr int unusable = 2;  // as for `whygrad check`

struct Arguments {
  QString input;
  QString screenshot;
  QString theme;
  QSize size;
  std::vector<trace::Shape> input_shapes;
  trace::Limits limits;
};

QSize parse_size(const QString& text) {
  constexpr int largest = 8192;
  const QSize size(text.section('x', 0, 0).toInt(), text.section('x', 1).toInt());
  if (size.isEmpty() || size.width() > largest || size.height() > largest) {
    throw trace::InputError("`--size` takes a width and a height up to 8192, such as 1440x900");
  }
  return size;
}

// Runs before there is a QApplication, which would abort without a display. Empty if all is said already.
std::optional<Arguments> parse_arguments(int count, char** words) {
  QCommandLineParser parser;
  parser.addOptions({{{"h", "help"}, ""}, {"version", ""}});
  for (const char* name : {"screenshot", "theme", "size", "input-shape", "limit"})
    parser.addOption({name, "", "VALUE"});
  QStringList given;
  for (int index = 0; index < count; ++index) given << QFile::decodeName(words[index]);
  if (!parser.parse(given)) throw trace::InputError(parser.errorText().toStdString());

  if (parser.isSet("version")) fmt::print("whygrad {}\n", report::version());
  if (parser.isSet("help")) {
    fmt::print(
        "Shows a model or a saved trace in a window.\n"
        "Usage: whygrad gui [FILE] [OPTIONS]\n\n"
        "  FILE                   a model, Keras JSON, a trace, a folder of traces or a sample's name\n"
        "  --screenshot FILE.png  save a picture of the window and quit; needs no display\n"
        "  --theme THEME          system, light or dark\n"
        "  --size WIDTHxHEIGHT    the window's size\n"
        "  --input-shape SHAPE    fill the unknown dimensions of a Keras input, such as 2,224,224,3\n"
        "  --limit NAME=N         change a limit, as for `whygrad check`\n");
  }
  if (parser.isSet("version") || parser.isSet("help")) return std::nullopt;
  if (parser.positionalArguments().size() > 1) throw trace::InputError("the window opens one file at a time");

  Arguments arguments{parser.positionalArguments().value(0), parser.value("screenshot"),
                      parser.value("theme")};
  if (!QStringList{"", "system", "light", "dark"}.contains(arguments.theme)) {
    throw trace::InputError("`--theme` takes system, light or dark");
  }
  if (parser.isSet("size")) arguments.size = parse_size(parser.value("size"));
  for (const QString& shape : parser.values("input-shape"))
    arguments.input_shapes.push_back(session::parse_shape(shape.toStdString()));
  for (const QString& assignment : parser.values("limit"))
    session::set_limit(arguments.limits, assignment.toStdString());
  return arguments;
}

void choose_platform(const Arguments& arguments) {
#ifndef Q_OS_MACOS
  for (const char* name : {"QT_QPA_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY"}) {
    if (!qEnvironmentVariableIsEmpty(name)) return;
  }
  if (arguments.screenshot.isEmpty()) {
    throw trace::InputError(
        "there is no display; use `--screenshot FILE.png`, or `whygrad check --format html`");
  }
  qputenv("QT_QPA_PLATFORM", "offscreen");
  qputenv("QT_LOGGING_RULES", "default.warning=false");  // of what a window without a screen cannot do
#endif
}

void open_input(MainWindow& window, const Arguments& arguments) {
  if (arguments.input.isEmpty()) return;
  if (QFileInfo::exists(arguments.input) || !window.open_sample(arguments.input)) {
    if (const auto error = window.open_path(arguments.input))
      throw trace::InputError((arguments.input + ": " + *error).toStdString());
  }
  if (!arguments.input_shapes.empty()) window.investigation().set_input_shapes(arguments.input_shapes);
}

int take_screenshot(MainWindow& window, const QString& path) {
  // Layouts settle over several turns of the event loop.
  constexpr int quiet_turns = 8;
  for (int quiet = 0; quiet < quiet_turns; quiet = window.settled() ? quiet + 1 : 0) {
    QThread::msleep(2);
    QCoreApplication::processEvents();
  }
  QBuffer png;
  window.grab().save(&png, "PNG");
  report::write_file(QFile::encodeName(path).toStdString(), png.data().toStdString());
  const auto& problem = window.investigation().problem();
  if (problem) throw trace::InputError(problem->message, {}, problem->help);
  return EXIT_SUCCESS;
}

void print_error(const trace::InputError& error) {
  report::Terminal out({});
  report::write_input_error(out, error);
  std::fputs(out.text().c_str(), stderr);
}

int show_window(int count, char** words) {
  const std::optional<Arguments> arguments = parse_arguments(count, words);
  if (!arguments) return EXIT_SUCCESS;
  choose_platform(*arguments);
  int name_only = 1;
  const QApplication application(name_only, words);
  QApplication::setApplicationName("whygrad");
  QApplication::setDesktopFileName("whygrad");

  // A screenshot shows the default layout, and leaves the user's settings alone.
  const bool for_screenshot = !arguments->screenshot.isEmpty();
  std::optional<QTemporaryDir> scratch;
  if (for_screenshot)
    QSettings::setPath(QSettings::IniFormat, QSettings::UserScope, scratch.emplace().path());
  QSettings settings(QSettings::IniFormat, QSettings::UserScope, "whygrad", "window");
  if (!arguments->theme.isEmpty()) settings.setValue("theme", arguments->theme);

  MainWindow window(settings, theme().dark);
  if (for_screenshot) window.resize(MainWindow::default_size);
  if (arguments->size.isValid()) window.resize(arguments->size);
  window.document().set_limits(arguments->limits);
  window.investigation().set_limits(arguments->limits);
  open_input(window, *arguments);
  window.show();
  return for_screenshot ? take_screenshot(window, arguments->screenshot) : QApplication::exec();
}

}  // namespace
}  // namespace whygrad::gui

int main(int count, char** words) {
  int status = whygrad::gui::unusable;
  try {
    status = whygrad::gui::show_window(count, words);
  } catch (const whygrad::trace::InputError& error) {
    whygrad::gui::print_error(error);
  } catch (const std::exception& error) {
    whygrad::gui::print_error(whygrad::trace::InputError(error.what()));
  }
  // A layout cannot be interrupted, and may still be using what `exit` would destroy.
  std::fflush(nullptr);
  std::_Exit(status);
}
