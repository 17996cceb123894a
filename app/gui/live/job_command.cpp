#include "app/gui/live/job_command.hpp"

#include <QDir>
#include <QRegularExpression>

#include <wordexp.h>

#include "engine/trace/input_error.hpp"

namespace whygrad::gui {
namespace {

bool is_python(const QString& program) { return QFileInfo(program).fileName().startsWith("python"); }

QString shell_word(QString word) {
  return word.contains(QRegularExpression(R"(\A[\w+=.,:/@%-]+\z)"))
             ? word
             : "'" + word.replace("'", R"('\'')") + "'";
}

}  // namespace

JobCommand command_of(const QStringList& words, const QString& folder) {
  const bool has_interpreter = is_python(words.value(0));
  QStringList arguments;
  for (const QString& word : words.mid(has_interpreter ? 1 : 0)) arguments << shell_word(word);
  return {has_interpreter ? words.front() : QString(), arguments.join(' '), folder};
}

QStringList words_of(const JobCommand& command) {
  // Patterns are relative to the job's folder, and `wordexp` knows only ours.
  const QString our_folder = QDir::currentPath();
  if (!QDir::setCurrent(command.folder))
    throw trace::InputError(("there is no folder `" + command.folder + "`").toStdString());
  wordexp_t expanded{};
  const int fault =
      wordexp(QFile::encodeName(command.arguments).constData(), &expanded, WRDE_NOCMD | WRDE_UNDEF);
  QDir::setCurrent(our_folder);
  if (fault == WRDE_BADVAL) throw trace::InputError("the command uses a variable that is not set");
  if (fault == WRDE_SYNTAX)
    throw trace::InputError("the command has a quote or a bracket that is not closed");
  if (fault != 0) {
    throw trace::InputError(
        "no shell runs the command, so put `| & ; < > ( ) { }` in quotes, or the whole of it in `sh -c "
        "'...'`");
  }
  QStringList words;
  for (std::size_t index = 0; index < expanded.we_wordc; ++index)
    words << QFile::decodeName(expanded.we_wordv[index]);
  wordfree(&expanded);
  if (words.isEmpty()) throw trace::InputError("there is no script or command to run");

  const auto program = std::find_if(words.begin(), words.end(), [](const QString& word) {
    return !word.contains(QRegularExpression(R"(\A[A-Za-z_]\w*=)"));
  });
  const bool sets_variables = program != words.begin();
  if (const QString& interpreter = command.interpreter; !interpreter.isEmpty())
    words.insert(program, interpreter.startsWith("~/") ? QDir::homePath() + interpreter.mid(1) : interpreter);
  if (sets_variables) words.prepend("env");
  return words;
}

QString name_of(const QStringList& words, const QString& folder) {
  // A mistyped script is no file, and still what the user calls the job.
  if (is_python(words.value(0)) && words.value(1).endsWith(".py") && !words[1].startsWith('-'))
    return QFileInfo(words[1]).fileName();
  for (const QString& word : words) {
    if (const QFileInfo file(QDir(folder), word); word.endsWith(".py") && file.isFile())
      return file.fileName();
  }
  return QFileInfo(words.value(0)).fileName();
}

}  // namespace whygrad::gui
