#include "app/gui/compare/compare_window.hpp"

#include <QBoxLayout>
#include <QDir>
#include <QFileInfo>
#include <QMenuBar>
#include <QSplitter>
#include <QStackedWidget>
#include <QToolButton>
#include <filesystem>

#include "app/gui/compare/change_list.hpp"
#include "app/gui/compare/compared_run_pane.hpp"
#include "app/gui/dialogs.hpp"
#include "app/gui/graph/canvas.hpp"
#include "app/gui/look/commands.hpp"
#include "app/gui/look/controls.hpp"
#include "app/gui/look/icons.hpp"
#include "app/gui/look/text.hpp"
#include "app/session/runs.hpp"
#include "app/session/samples.hpp"
#include "viz/graph/steps.hpp"
#include "viz/report/comparison/formats.hpp"
#include "viz/report/comparison/loss_chart.hpp"
#include "viz/report/output_file.hpp"

namespace whygrad::gui {
namespace {

compare::ComparedRun examine_compared(session::Input input, const session::Options& options) {
  std::error_code missing;
  if (input.bytes.empty() && !std::filesystem::exists(input.name, missing)) {
    if (const std::optional<session::Sample> sample = session::find_sample(input.name))
      input = {sample->name, std::string(sample->text)};
  }
  if (input.bytes.empty()) return session::run_to_compare(input.name, options);
  return {input.name, {session::Session(input, options).examination()}};
}

}  // namespace

CompareWindow::CompareWindow(session::Input before, session::Input after, session::Options options,
                             QWidget* parent)
    : QMainWindow(parent),
      inputs_{std::move(before), std::move(after)},
      options_(std::move(options)),
      verdict_icon_(new QToolButton),
      verdict_(label({}, "title")),
      detail_(new ClauseLabel("muted")),
      complaint_(new Banner("error")),
      pages_(new QStackedWidget),
      list_(new ChangeList),
      panes_{new ComparedRunPane(to_qt(side_name(compare::Side::old_run))),
             new ComparedRunPane(to_qt(side_name(compare::Side::new_run)))},
      losses_(new Canvas) {
  setWindowIcon(application_icon());
  resize(1280, 720);
  complaint_->setObjectName("Complaint");
  pages_->addWidget(placeholder());
  pages_->addWidget(make_panes());
  setCentralWidget(new QWidget);
  stack(centralWidget(), {make_verdict_bar(), complaint_, pages_})->setStretchFactor(pages_, 1);
  make_menu();

  connect(list_, &ChangeList::chosen, this, &CompareWindow::show_change);
  connect(losses_, &Canvas::picked, this, [this](const graph::Item& item) {
    if (item.step) show_step_of_loss(*item.step);
  });
  connect(&reader_, &Worker::failed, this,
          [this](const QString& message) { show_problem({message.toStdString()}); });
  connect(&writer_, &Worker::failed, this,
          [this](const QString& message) { complaint_->set_message(prose(message)); });
  load();
}

QWidget* CompareWindow::make_verdict_bar() {
  auto* bar = new Bar("strip");
  verdict_->setObjectName("Verdict");
  verdict_icon_->setAttribute(Qt::WA_TransparentForMouseEvents);
  verdict_icon_->setFocusPolicy(Qt::NoFocus);
  bar->add(verdict_icon_);
  bar->add(verdict_);
  bar->add(detail_, 1);
  return bar;
}

QWidget* CompareWindow::make_panes() {
  losses_->setObjectName("Losses");
  losses_->setAccessibleName("The losses of both runs");
  losses_->setMinimumHeight(110);
  QWidget* graphs = split(Qt::Horizontal, panes_.before, panes_.after, {480, 480});
  return split(Qt::Horizontal, list_, split(Qt::Vertical, graphs, losses_, {540, 120}), {320, 960});
}

void CompareWindow::make_menu() {
  QMenu* menu = menuBar()->addMenu("&Comparison");
  const auto add = [&](QAction* action, const std::function<void()>& command) {
    menu->addAction(action);
    connect(action, &QAction::triggered, this, command);
  };
  add(make_command(this, "&Read both again", {"F5"}), [this] { load(); });
  add(make_command(this, "S&wap OLD and NEW", {"Ctrl+T"}), [this] {
    std::swap(inputs_.before, inputs_.after);
    load();
  });
  add(make_option(this, "Show &notes", {"Ctrl+N"}), [this] {
    listing_.notes = !listing_.notes;
    if (comparison_) list_changes();
  });
  add(make_command(this, "&Export comparison…", {"Ctrl+E"}), [this] {
    if (!comparison_) return;
    const QString path =
        ask_where_to_save(this, "Export comparison", "comparison.html",
                          {"HTML (*.html)", "Markdown (*.md)", "JSON (*.json)", "Text (*.txt)"});
    if (!path.isEmpty()) write_report(path);
  });
  menu->addSeparator();
  add(make_command(this, "&Close", {"Ctrl+W"}), [this] { close(); });
}

bool CompareWindow::settled() const {
  const auto rests = [](ComparedRunPane* run) { return run->investigation().activity() == Activity::none; };
  return !reader_.busy() && !writer_.busy() && rests(panes_.before) && rests(panes_.after);
}

// The job runs on another thread, and uses `this` only in its delivery.
void CompareWindow::load() {
  const auto short_name = [](const session::Input& input) {
    return QFileInfo(QDir::cleanPath(to_qt(input.name))).fileName();
  };
  setWindowTitle(short_name(inputs_.before) + " → " + short_name(inputs_.after));
  verdict_icon_->setIcon(icon(Glyph::note));
  verdict_->setText("Comparing…");
  detail_->set_clauses({});
  detail_->setToolTip({});
  complaint_->set_message({});
  reader_.start(
      [this, inputs = inputs_, options = options_](trace::Progress& progress) mutable -> Worker::Delivery {
        options.progress = &progress;
        compare::Both<compare::ComparedRun> runs;
        for (const compare::Side side : compare::sides) {
          try {
            runs[side] = examine_compared(inputs[side], options);
          } catch (const trace::InputError& error) {
            const std::string place =
                error.file.empty() ? "" : report::location_text(error.file, error.span) + ": ";
            return [this, problem = Problem{std::string(side_name(side)) + ": " + place + error.what(),
                                            error.help}] { show_problem(problem); };
          }
          if (progress.cancelled) return [] {};
        }
        return [this, comparison = std::make_shared<const compare::Comparison>(
                          compare::compare_runs(std::move(runs)))] { show_comparison(comparison); };
      });
}

void CompareWindow::show_problem(Problem problem) {
  comparison_.reset();
  changes_.clear();
  losses_->set_source(nullptr);
  pages_->setCurrentIndex(0);
  verdict_icon_->setIcon(icon(Glyph::error));
  verdict_->setText("Not compared");
  complaint_->set_message(prose(to_qt(problem.message + (problem.help.empty() ? "" : "; " + problem.help))));
  problem_ = std::move(problem);
}

void CompareWindow::show_comparison(std::shared_ptr<const compare::Comparison> comparison) {
  comparison_ = std::move(comparison);
  problem_.reset();
  for (const compare::Side side : compare::sides) panes_[side]->set_run(comparison_->runs[side]);
  pages_->setCurrentIndex(1);
  show_losses(0);
  list_changes();
  list_->setFocus();
}

void CompareWindow::list_changes() {
  constexpr Glyph glyphs[] = {Glyph::healthy, Glyph::warning, Glyph::error};
  const report::Summary summary = report::summarize(*comparison_, listing_);
  verdict_icon_->setIcon(icon(glyphs[trace::row(summary.tone)]));
  verdict_->setText(capitalized(to_qt(summary.verdict)));
  detail_->set_clauses(to_qt(summary.detail));
  detail_->setToolTip(tooltip(to_qt(summary.detail)));
  changes_ = report::changes_of(*comparison_, listing_);
  list_->show_changes(*comparison_, changes_);
  if (const std::optional<std::size_t> leading = report::leading_change(changes_))
    return list_->choose(*leading);
  for (const compare::Side side : compare::sides) panes_[side]->go_to({});
}

void CompareWindow::show_change(std::size_t change) {
  if (change >= changes_.size()) return;
  const compare::Both<compare::Place>& places = changes_[change].places;
  for (const compare::Side side : compare::sides) panes_[side]->go_to(places[side]);
  const trace::Trace& trace = *comparison_->process(compare::Side::new_run, places.after).trace;
  for (std::size_t line = 0; line < comparison_->losses.size(); ++line) {
    const compare::Place& asked = comparison_->losses[line].lines.after;
    if (asked.process == places.after.process && graph::on_one_line(trace, asked.query, places.after.query))
      show_losses(line);
  }
}

void CompareWindow::show_losses(std::size_t line) {
  loss_line_ = line;
  losses_->set_source([comparison = comparison_, line](QSizeF size) {
    return report::loss_chart(*comparison, line, {size.width(), size.height()});
  });
}

void CompareWindow::show_step_of_loss(std::int64_t step) {
  list_->clearSelection();
  for (const compare::Side side : compare::sides) {
    compare::Place place = comparison_->losses[loss_line_].lines[side];
    place.step = step;
    panes_[side]->go_to(place);
  }
}

void CompareWindow::write_report(const QString& path) {
  const std::string file = to_path(path);
  const report::Format* format = report::format_for_path(file);
  const auto* writer = std::ranges::find(report::comparison_formats, format == nullptr ? "" : format->name,
                                         &report::ComparisonFormat::name);
  if (writer == std::end(report::comparison_formats))
    return complaint_->set_message(prose("A comparison is saved as `.html`, `.md`, `.json` or `.txt`."));
  for (const compare::Side side : compare::sides) {
    if (QFileInfo::exists(path) && QFileInfo(path) == QFileInfo(path_to_qt(inputs_[side].name)))
      return complaint_->set_message("Saving there would overwrite one of the runs.");
  }
  complaint_->set_message({});
  if (!comparison_) return;
  writer_.start(
      [file, writer, comparison = comparison_, options = listing_](trace::Progress&) -> Worker::Delivery {
        report::write_file(file, writer->render(*comparison, options));
        return [] {};
      });
}

}  // namespace whygrad::gui
