#include "app/gui/live/recent_commands.hpp"

#include <QFile>
#include <QProcessEnvironment>
#include <QRegularExpression>
#include <QSettings>

namespace whygrad::gui {
namespace {

constexpr const char* commands_key = "commands";

bool has_match(const QString& text, const char* pattern) {
  return text.contains(QRegularExpression(pattern));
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
