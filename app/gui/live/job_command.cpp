#include "app/gui/live/job_command.hpp"

#include <QDir>
#include <QProcessEnvironment>
#include <QRegularExpression>
#include <QSettings>

#include <wordexp.h>

#include "engine/trace/input_error.hpp"

namespace whygrad::gui {
namespace {

constexpr const char* commands_key = "commands";

bool has_match(const QString& text, const char* pattern) {
  return text.contains(QRegularExpression(pattern));
}

bool is_python(const QString& program) { return QFileInfo(program).fileName().startsWith("python"); }

QString shell_word(QString word) {
  return has_match(word, R"(\A[\w+=.,:/@%-]+\z)") ? word : "'" + word.replace("'", R"('\'')") + "'";
}

// `--hf-token`, `WANDB_API_KEY` and `db.password`, but not `--tokenizer` or `--max-tokens`.
bool names_a_secret(const QString& name) {
  return has_match(name, R"((?i)passw|passphrase|secret|credential|(token|apikey|accesskey)([^a-z]|$))"
                         R"(|(^|[^a-z])(key|pass|pwd|auth|authorization|bearer|cookie|dsn)([^a-z]|$))");
}

bool looks_like_a_secret(const QString& value) {
  constexpr qsizetype shortest_secret = 6;
  // A URL with a user or a query, a well-known prefix, or a long run of letters and digits.
  if (has_match(value, R"(://[^/\s]*@|://\S*\?|(^|[^\w-])(hf_|sk-|gh[a-z]_|glpat-|xox.-|AKIA)[\w-]{12})") ||
      has_match(value, R"((?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{20})"))
    return true;
  // `sh -c` and JSON hold many words in one.
  if (has_match(value, R"([\s:=])") && names_a_secret(value)) return true;
  const QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
  const QStringList names = environment.keys();
  return std::any_of(names.begin(), names.end(), [&](const QString& name) {
    const QString secret = environment.value(name);
    return name != "PWD" && secret.size() >= shortest_secret && value.contains(secret) &&
           names_a_secret(name);
  });
}

// `$HF_TOKEN` only names a secret.
bool is_variable(const QString& value) { return has_match(value, R"(\A"?\$\{?\w+\}?"?\z)"); }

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

  const auto program = std::find_if(
      words.begin(), words.end(), [](const QString& word) { return !has_match(word, R"(\A[A-Za-z_]\w*=)"); });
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

JobCommand without_secrets(JobCommand command) {
  const QRegularExpression typed_word(R"((?:\\.|'[^']*'?|"(?:\\.|[^"\\])*"?|[^\s'"\\])+)",
                                      QRegularExpression::DotMatchesEverythingOption);
  const QRegularExpression assignment(R"(\A['"]?([\w.+-]+=))");
  QStringList words;
  bool follows_secret_option = false;
  for (const QRegularExpressionMatch& match : typed_word.globalMatch(command.arguments)) {
    const QString word = match.captured();
    const QRegularExpressionMatch assigned = assignment.match(word);
    const QString name = follows_secret_option ? QString() : assigned.captured(1);
    const QString value = name.isEmpty() ? word : word.mid(assigned.capturedEnd());
    const bool is_secret = (follows_secret_option && !word.startsWith("--")) || names_a_secret(name) ||
                           looks_like_a_secret(value);
    words << (is_secret && !is_variable(value) ? name + QString::fromUtf16(left_out) : word);
    follows_secret_option = has_match(word, R"(\A-[\w.-]+\z)") && names_a_secret(word);
  }
  command.arguments = words.join(' ');
  return command;
}

QList<JobCommand> recent_commands(QSettings& settings) {
  QList<JobCommand> commands;
  const int count = settings.beginReadArray(commands_key);
  for (int index = 0; index < count; ++index) {
    settings.setArrayIndex(index);
    commands << JobCommand{settings.value("interpreter").toString(), settings.value("arguments").toString(),
                           settings.value("folder").toString()};
  }
  settings.endArray();
  return commands;
}

void add_recent_command(QSettings& settings, const JobCommand& command) {
  constexpr qsizetype most_kept = 10;
  const JobCommand kept = without_secrets(command);
  QList<JobCommand> commands = recent_commands(settings);
  commands.removeAll(kept);
  commands.prepend(kept);
  // The file is private before it holds a command, in case a secret was not recognised.
  settings.setValue(QString(commands_key) + "/size", commands.size() - 1);
  settings.sync();
  QFile::setPermissions(settings.fileName(), QFile::ReadOwner | QFile::WriteOwner);

  settings.beginWriteArray(commands_key);
  for (int index = 0; index < std::min(commands.size(), most_kept); ++index) {
    settings.setArrayIndex(index);
    settings.setValue("interpreter", commands[index].interpreter);
    settings.setValue("arguments", commands[index].arguments);
    settings.setValue("folder", commands[index].folder);
  }
  settings.endArray();
  settings.sync();
}

void forget_recent_commands(QSettings& settings) { settings.remove(commands_key); }

}  // namespace whygrad::gui
