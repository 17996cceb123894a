#pragma once

#include <QAbstractButton>
#include <vector>

class QPushButton;

namespace whygrad::gui {

inline constexpr int card_gap = 12;

// A title and a few lines that can be pressed.
class Card final : public QAbstractButton {
 public:
  Card(const QString& title, const QString& description, int lines);

  // A second thing to press, beside the title.
  QPushButton* add_link(const QString& text);
  int wanted_height() const;
  bool matches(const QString& text) const;

 protected:
  void resizeEvent(QResizeEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  void paintEvent(QPaintEvent* event) override;

 private:
  QString fitted_description(const QRect& room) const;

  int lines_;
  QPushButton* link_ = nullptr;
};

// Cards in as many columns as there is room for.
class CardGrid final : public QWidget {
 public:
  CardGrid();

  Card* add(Card* card);
  void clear();
  void set_filter(const QString& text);

 protected:
  void resizeEvent(QResizeEvent* event) override;

 private:
  void arrange();

  std::vector<Card*> cards_;
  QString filter_;
};

}  // namespace whygrad::gui
