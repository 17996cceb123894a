#include "app/gui/source/encoding.hpp"

#include <QStringConverter>

namespace whygrad::gui {

Encoding encoding_of(const QByteArray& bytes) {
  if (bytes.startsWith("\xff\xfe")) return Encoding::utf16_little;
  if (bytes.startsWith("\xfe\xff")) return Encoding::utf16_big;
  if (!bytes.isValidUtf8()) return Encoding::latin1;
  return bytes.startsWith("\xef\xbb\xbf") ? Encoding::utf8_marked : Encoding::utf8;
}

QString decode(const QByteArray& bytes, Encoding encoding) {
  if (encoding == Encoding::latin1) return QString::fromLatin1(bytes);
  const bool wide = encoding == Encoding::utf16_little || encoding == Encoding::utf16_big;
  return QStringDecoder(wide ? QStringConverter::Utf16 : QStringConverter::Utf8).decode(bytes);
}

QByteArray encode(const QString& text, Encoding encoding) {
  const auto with_mark = [&](QStringConverter::Encoding unicode) -> QByteArray {
    return QStringEncoder(unicode).encode(QString(QChar::ByteOrderMark + text));
  };
  if (encoding == Encoding::utf8_marked) return with_mark(QStringConverter::Utf8);
  if (encoding == Encoding::utf16_little) return with_mark(QStringConverter::Utf16LE);
  if (encoding == Encoding::utf16_big) return with_mark(QStringConverter::Utf16BE);
  // A character that Latin-1 lacks matters more than the encoding.
  if (encoding == Encoding::latin1 && QString::fromLatin1(text.toLatin1()) == text) return text.toLatin1();
  return text.toUtf8();
}

}  // namespace whygrad::gui
