#include "app/gui/graph/breadcrumb.hpp"

#include <QMenu>
#include <QToolButton>

#include "app/gui/look/text.hpp"

namespace whygrad::gui {
namespace {

QToolButton* crumb_button(QWidget* parent) {
  auto* button = new QToolButton(parent);
  button->setProperty("role", "crumb");
  return button;
}

QString without_mnemonic(std::string_view text) { return to_qt(text).replace('&', "&&"); }

const std::string& full_name(const graph::Crumb& crumb) {
  return crumb.path.empty() ? crumb.label : crumb.path;
}

}  // namespace

Breadcrumb::Breadcrumb() : more_(crumb_button(this)) {
  setObjectName("Breadcrumb");
  setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Expanding);
  more_->setText("… ›");
  more_->setAccessibleName("Outer groups");
  more_->setMenu(new QMenu(more_));
  more_->setPopupMode(QToolButton::InstantPopup);
  more_->hide();
}

void Breadcrumb::set_trail(const std::vector<graph::Crumb>& trail) {
  trail_ = trail;
  while (buttons_.size() < trail_.size()) {
    QToolButton* button = crumb_button(this);
    setTabOrder(buttons_.empty() ? more_ : buttons_.back(), button);
    connect(button, &QToolButton::clicked, this,
            [this, index = buttons_.size()] { Q_EMIT picked(graph::GroupKey(trail_[index].group)); });
    buttons_.push_back(button);
  }
  for (std::size_t index = 0; index < trail_.size(); ++index) {
    buttons_[index]->setText(without_mnemonic(trail_[index].label) + (index + 1 < trail_.size() ? " ›" : ""));
    buttons_[index]->setToolTip(tooltip(to_qt(full_name(trail_[index]))));
  }
  arrange();
}

void Breadcrumb::resizeEvent(QResizeEvent* /*event*/) { arrange(); }

void Breadcrumb::arrange() {
  const auto width_of = [](const QToolButton* button) {
    return button->fontMetrics().size(Qt::TextShowMnemonic, button->text()).width() + 5;
  };
  int needed = 0;
  for (std::size_t index = 0; index < trail_.size(); ++index) needed += width_of(buttons_[index]);
  more_->menu()->clear();
  std::size_t first = 0;
  for (; first + 1 < trail_.size() && needed + (first > 0 ? width_of(more_) : 0) > width(); ++first) {
    needed -= width_of(buttons_[first]);
    more_->menu()->addAction(without_mnemonic(full_name(trail_[first])), this,
                             [this, group = trail_[first].group] { Q_EMIT picked(group); });
  }
  int left = 0;
  const auto place = [&](QToolButton* button, bool shown) {
    button->setVisible(shown);
    if (!shown) return;
    button->setGeometry(left, 2, std::min(width_of(button), width() - left), height() - 4);
    left += button->width();
  };
  place(more_, first > 0);
  for (std::size_t index = 0; index < buttons_.size(); ++index)
    place(buttons_[index], index >= first && index < trail_.size());
}

}  // namespace whygrad::gui
