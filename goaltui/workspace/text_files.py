"""How a text file is encoded, so that it can be shown, changed and saved the same way."""

import codecs
import re
from dataclasses import dataclass

SNIFFED_BYTES = 8_000  # as far as git looks for a NUL
_MARKED = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_DECLARATION = re.compile(rb"""(?:coding|charset)\s*[:=]\s*["']?([-\w]+)""")
_KANA_WORD = re.compile("[\u3041-\u30ff]{2}")
_IDEOGRAPH_WORD = re.compile("(?<![A-Za-z])[\u4e00-\u9fff]{2}")
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_WIDE_CHARACTER = re.compile("[^\x00-\x7f\udc80-\udcff]")
_NOT_TEXT = re.compile("[\x00-\x08\x0e-\x1a]")
_GUESSED_BYTES = 2**20


@dataclass(frozen=True, slots=True)
class Encoding:
    codec: str = "utf-8"
    mark: bytes = b""

    @property
    def errors(self) -> str:
        """The handler that carries what the codec cannot read through unchanged."""
        return "surrogatepass" if self.codec.startswith(("utf-16", "utf-32")) else "surrogateescape"

    def decode(self, data: bytes) -> str:
        return data[len(self.mark) :].decode(self.codec, self.errors)

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.codec, self.errors)


def is_binary(data: bytes) -> bool:
    """Whether it has an early NUL that no byte order mark explains."""
    return b"\0" in data[:SNIFFED_BYTES] and not any(data.startswith(mark) for mark, _ in _MARKED)


def detect(data: bytes) -> Encoding | None:
    """None for a binary file. A guess may be wrong, but it always gives the same bytes back."""
    for mark, codec in _MARKED:
        if data.startswith(mark):
            return Encoding(codec, mark)
    if is_binary(data):
        return _unmarked_utf16(data[:SNIFFED_BYTES])
    if data.isascii():
        return _declared(data) or Encoding()
    if _round_trip(data, "utf-8") is not None:
        return Encoding()
    return _declared(data) or Encoding(_guess(data))


def _unmarked_utf16(start: bytes) -> Encoding | None:
    for codec, high_bytes in (("utf-16-le", start[1::2]), ("utf-16-be", start[::2])):
        text = _round_trip(start, codec)
        is_mostly_latin = high_bytes.count(0) > 0.7 * len(high_bytes)
        if text and is_mostly_latin and not _NOT_TEXT.search(text):
            return Encoding(codec)
    return None


def _declared(data: bytes) -> Encoding | None:
    """What a Python, Ruby, XML or HTML file says of itself in its first two lines."""
    for line in data[:500].splitlines()[:2]:
        if line.lstrip().startswith((b"#", b"<")) and (declaration := _DECLARATION.search(line)):
            codec = declaration[1].decode()
            reads_itself = _round_trip(declaration[0], codec) == declaration[0].decode()
            if reads_itself and _round_trip(data, codec):
                return Encoding(codecs.lookup(codec).name)
    return None


def _guess(data: bytes) -> str:
    as_utf8 = data[:_GUESSED_BYTES].decode(errors="surrogateescape")
    if len(_WIDE_CHARACTER.findall(as_utf8)) >= len(_STRAY_BYTE.findall(as_utf8)):
        return "utf-8"  # with some damage
    for codec, sign in (("euc_jp", _KANA_WORD), ("cp932", _KANA_WORD), ("cp932", _IDEOGRAPH_WORD)):
        text = _round_trip(data, codec)
        # Accented Latin letters can pass for ideographs, but they lie above this range.
        if text and sign.search(text) and (sign is _KANA_WORD or re.search(b"[\x88-\x9f]", data)):
            return codec
    return "cp1252" if _round_trip(data, "cp1252") else "latin-1"


def _round_trip(data: bytes, codec: str) -> str | None:
    try:
        text = data.decode(codec)
        return text if text.encode(codec) == data else None
    except (UnicodeError, LookupError):
        return None
