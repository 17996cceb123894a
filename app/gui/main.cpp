#include <QApplication>
#include <QBuffer>
#include <QDeadlineTimer>
#include <QDir>
#include <QFileInfo>
#include <QSettings>
#include <QStandardPaths>
#include <QTemporaryDir>
#include <QThread>
#include <cstdio>
#include <cstdlib>

#include <fmt/core.h>

#include "app/gui/arguments.hpp"
#include "app/gui/compare/compare_window.hpp"
#include "app/gui/look/text.hpp"
#include "app/gui/look/theme.hpp"
#include "app/gui/main_window.hpp"
#include "app/session/live/trace_place.hpp"
#include "app/session/samples.hpp"
#include "viz/report/messages.hpp"
#include "viz/report/output_file.hpp"

namespace whygrad::gui {
namespace {

constexpr int unusable = 2;  // as for `whygrad check`

// Returns the variables that it has set.
std::vector<const char*> choose_platform(const Arguments& arguments) {
  for (const char* name : {"QT_QPA_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY"}) {
    if (!qEnvironmentVariableIsEmpty(name)) return {};
  }
  if (arguments.screenshot.isEmpty()) {
    throw trace::InputError(
        "there is no display; use `--screenshot FILE.png`, or `whygrad check --format html`");
  }
  qputenv("QT_QPA_PLATFORM", "offscreen");
  qputenv("QT_LOGGING_RULES", "default.warning=false");  // of what a window without a screen cannot do
  return {"QT_QPA_PLATFORM", "QT_LOGGING_RULES"};
}

// In `whygrad run --save FILE -- ... & whygrad gui FILE`, the window may be the quicker of the two.
void give_a_job_time_to_start(const QString& path) {
  const QDeadlineTimer patience(500);
  while (!QFileInfo::exists(path) && !session::has_running_job(to_path(path)) && !patience.hasExpired())
    QThread::msleep(10);
}

void open_input(MainWindow& window, const Arguments& arguments) {
  window.set_run_options(arguments.run_options);
  if (!arguments.command.isEmpty()) {
    QStringList remembered = arguments.command;
    // The next window may be started from another environment.
    const QString found = QStandardPaths::findExecutable(remembered.front());
    if (!remembered.front().contains('/') && !found.isEmpty()) remembered.front() = found;
    return window.record(arguments.command, command_of(remembered, QDir::currentPath()));
  }
  if (arguments.input.isEmpty()) return;
  if (QFileInfo::exists(arguments.input) || !window.open_sample(arguments.input)) {
    give_a_job_time_to_start(arguments.input);
    if (const auto error = window.open_path(arguments.input))
      throw trace::InputError((arguments.input + ": " + *error).toStdString());
  }
  if (!arguments.input_shapes.empty()) window.investigation().set_input_shapes(arguments.input_shapes);
}

template <typename Window>
void settle(const Window& window) {
  // Layouts settle over several turns of the event loop.
  constexpr int quiet_turns = 8;
  for (int quiet = 0; quiet < quiet_turns; quiet = window.settled() ? quiet + 1 : 0) {
    QThread::msleep(2);
    QCoreApplication::processEvents();
  }
}

void save_picture(QWidget& window, const QString& path) {
  QBuffer png;
  window.grab().save(&png, "PNG");
  report::write_file(to_path(path), png.data().toStdString());
}

int status_after(const std::optional<Problem>& problem) {
  if (problem) throw trace::InputError(problem->message, {}, problem->help);
  return EXIT_SUCCESS;
}

void wait_for_the_run(MainWindow& window) {
  LiveRun& run = window.live_run();
  if (run.state() == LiveRun::State::none) return;
  while (run.state() != LiveRun::State::ended) QCoreApplication::processEvents(QEventLoop::WaitForMoreEvents);
  // Nobody is there to choose the process that has something to show.
  if (const std::optional<std::size_t> troubled = run.diagnosis().troubled()) run.show_process(*troubled);
  // Or the finding, which may have come after the graph was opened.
  settle(window);
  window.investigation().select_finding(0);
}

void tell_where_the_trace_is(const LiveRun& run) {
  if (run.is_own_job() && !run.place().isEmpty())
    fmt::print(stderr, "whygrad: the trace is in `{}`\n", to_path(run.place()));
}

int take_screenshot(MainWindow& window, const QString& path) {
  wait_for_the_run(window);
  tell_where_the_trace_is(window.live_run());
  settle(window);
  save_picture(window, path);
  if (const QString& fault = window.live_run().fault(); !fault.isEmpty())
    throw trace::InputError(QString(fault).replace('\n', "; ").toStdString());
  return status_after(window.investigation().problem());
}

int show_comparison(const Arguments& arguments, const QString& chosen_theme) {
  for (const QString& input : {arguments.input, arguments.later_input}) {
    if (!QFileInfo::exists(input) && !session::find_sample(input.toStdString()))
      session::read_input(to_path(input));  // throws, and suggests what was meant
  }
  apply_theme(chosen_theme == "dark" || (chosen_theme != "light" && theme().dark));
  CompareWindow window({to_path(arguments.input)}, {to_path(arguments.later_input)},
                       {.input_shapes = arguments.input_shapes, .limits = arguments.limits});
  if (arguments.size.isValid()) window.resize(arguments.size);
  window.show();
  if (arguments.screenshot.isEmpty()) return QApplication::exec();
  settle(window);
  save_picture(window, arguments.screenshot);
  return status_after(window.problem());
}

void print_error(const trace::InputError& error) {
  report::Terminal out({});
  report::write_input_error(out, error);
  std::fputs(out.text().c_str(), stderr);
}

int show_window(int count, char** words) {
  const std::optional<Arguments> arguments = parse_arguments(count, words);
  if (!arguments) return EXIT_SUCCESS;
  const std::vector<const char*> own_variables = choose_platform(*arguments);
  int name_only = 1;
  const QApplication application(name_only, words);
  for (const char* name : own_variables) qunsetenv(name);  // a job must not inherit them
  QApplication::setApplicationName("whygrad");
  QApplication::setDesktopFileName("whygrad");

  // A screenshot shows the default layout, and leaves the user's settings alone.
  const bool for_screenshot = !arguments->screenshot.isEmpty();
  std::optional<QTemporaryDir> scratch;
  if (for_screenshot)
    QSettings::setPath(QSettings::IniFormat, QSettings::UserScope, scratch.emplace().path());
  QSettings settings(QSettings::IniFormat, QSettings::UserScope, "whygrad", "window");
  if (!arguments->theme.isEmpty()) settings.setValue("theme", arguments->theme);

  if (!arguments->later_input.isEmpty())
    return show_comparison(*arguments, settings.value("theme").toString());

  MainWindow window(settings, theme().dark);
  if (for_screenshot) window.resize(MainWindow::default_size);
  if (arguments->size.isValid()) window.resize(arguments->size);
  window.document().set_limits(arguments->limits);
  window.investigation().set_limits(arguments->limits);
  open_input(window, *arguments);
  window.show();
  if (for_screenshot) return take_screenshot(window, arguments->screenshot);
  const int status = QApplication::exec();
  tell_where_the_trace_is(window.live_run());
  return status;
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
