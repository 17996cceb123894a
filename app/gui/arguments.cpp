#include "app/gui/arguments.hpp"

#include <QCommandLineParser>
#include <QFileInfo>

#include <fmt/core.h>

#include "app/session/settings.hpp"
#include "engine/trace/input_error.hpp"
#include "viz/report/report.hpp"

namespace whygrad::gui {
namespace {

QSize parse_size(const QString& text) {
  constexpr int largest = 8192;
  const QSize size(text.section('x', 0, 0).toInt(), text.section('x', 1).toInt());
  if (size.isEmpty() || size.width() > largest || size.height() > largest) {
    throw trace::InputError("`--size` takes a width and a height up to 8192, such as 1440x900");
  }
  return size;
}

}  // namespace

std::optional<Arguments> parse_arguments(int count, char** words) {
  QCommandLineParser parser;
  parser.addOptions({{{"h", "help"}, ""}, {"version", ""}, {"fail-fast", ""}, {"no-gradient-check", ""}});
  for (const char* name : {"screenshot", "theme", "size", "input-shape", "limit", "steps", "stop-after"})
    parser.addOption({name, "", "VALUE"});
  QStringList given;
  for (int index = 0; index < count; ++index) given << QFile::decodeName(words[index]);
  // What follows `--` is another program's command line, which no parser of ours should see.
  const qsizetype dashes = given.indexOf("--");
  if (!parser.parse(given.mid(0, dashes))) throw trace::InputError(parser.errorText().toStdString());

  if (parser.isSet("version")) fmt::print("whygrad {}\n", report::version());
  if (parser.isSet("help")) {
    fmt::print(
        "Shows a model or a trace in a window, or records a command there.\n"
        "Usage: whygrad gui [FILE] [OPTIONS]\n"
        "       whygrad gui OLD NEW [OPTIONS]        compare two runs side by side\n"
        "       whygrad gui [OPTIONS] -- COMMAND...\n\n"
        "  FILE                   a model, a notebook, a trace, a folder of traces or a sample's name\n"
        "  --screenshot FILE.png  save a picture of the window once the job has ended, and quit; needs no "
        "display\n"
        "  --theme THEME          system, light or dark\n"
        "  --size WIDTHxHEIGHT    the window's size\n"
        "  --input-shape SHAPE    fill the unknown dimensions of a Keras input, such as 2,224,224,3\n"
        "  --limit NAME=N         change a limit, as for `whygrad check`\n"
        "  --steps N|FROM:TO, --stop-after N, --fail-fast, --no-gradient-check\n"
        "                         for a command that is recorded, as for `whygrad run`\n");
  }
  if (parser.isSet("version") || parser.isSet("help")) return std::nullopt;
  if (parser.positionalArguments().size() > 2)
    throw trace::InputError("the window opens one file, or compares two");

  Arguments arguments{parser.positionalArguments().value(0), parser.value("screenshot"),
                      parser.value("theme")};
  arguments.later_input = parser.positionalArguments().value(1);
  if (!QStringList{"", "system", "light", "dark"}.contains(arguments.theme)) {
    throw trace::InputError("`--theme` takes system, light or dark");
  }
  if (parser.isSet("size")) arguments.size = parse_size(parser.value("size"));
  for (const QString& shape : parser.values("input-shape"))
    arguments.input_shapes.push_back(session::parse_shape(shape.toStdString()));
  for (const QString& assignment : parser.values("limit"))
    session::set_limit(arguments.limits, assignment.toStdString());

  for (const QString name : {"limit", "steps", "stop-after"}) {
    for (const QString& value : parser.values(name)) arguments.run_options << "--" + name + '=' + value;
  }
  for (const QString name : {"fail-fast", "no-gradient-check"}) {
    if (parser.isSet(name)) arguments.run_options << "--" + name;
  }
  if (dashes < 0) return arguments;
  arguments.command = given.mid(dashes + 1);
  if (arguments.command.isEmpty())
    throw trace::InputError("there is no command to record", {}, "write `whygrad gui -- python train.py`");
  if (!arguments.input.isEmpty())
    throw trace::InputError("give either a file to open or a command to record");
  // `--` also guards a file's name from being taken for an option.
  if (const QFileInfo file(arguments.command.front());
      arguments.command.size() == 1 && file.exists() && (file.isDir() || !file.isExecutable()))
    arguments.input = arguments.command.takeFirst();
  return arguments;
}

}  // namespace whygrad::gui
