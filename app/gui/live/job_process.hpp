#pragma once

#include <QProcess>
#include <QTemporaryFile>
#include <QTimer>

namespace whygrad::gui {

// `whygrad run` as a child of the window.
//
// Its output goes to a file without a name rather than to a pipe, so a window that is busy or frozen never
// holds the job up. What has been read is given back to the disk.
class JobProcess final : public QObject {
  Q_OBJECT

 public:
  // `arguments` follow `whygrad run`. Throws InputError.
  JobProcess(const QStringList& arguments, const QString& folder);
  ~JobProcess() override;

  // To all of its processes, as a terminal sends Ctrl-C. On SIGKILL its keeper still saves the traces.
  void send(int signal);
  // Until its last output has been passed on.
  bool is_alive() const { return reading_.isActive(); }
  bool was_killed() const { return !is_alive() && process_.exitStatus() == QProcess::CrashExit; }

 Q_SIGNALS:
  void printed(const QByteArray& bytes);
  // Output came faster than anyone could read it.
  void skipped(qint64 bytes);
  void ended();

 private:
  void read_output();

  QTemporaryFile output_;
  qint64 read_to_ = 0;
  QProcess process_;
  QTimer reading_;
  qint64 output_end_ = -1;  // once it has ended; what it leaves running may print for ever
};

}  // namespace whygrad::gui
