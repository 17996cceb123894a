#pragma once

#include <QByteArray>
#include <QString>
#include <cstdint>

// How a file's text was saved, so that it can be saved the same way again.
namespace whygrad::gui {

enum class Encoding : std::uint8_t { utf8, utf8_marked, utf16_little, utf16_big, latin1 };

Encoding encoding_of(const QByteArray& bytes);
QString decode(const QByteArray& bytes, Encoding encoding);
QByteArray encode(const QString& text, Encoding encoding);

}  // namespace whygrad::gui
