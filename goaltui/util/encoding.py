"""Finds a text file's encoding, so that the file can be shown, changed and saved the same way."""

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
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_WIDE_CHARACTER = re.compile("[^\x00-\x7f\udc80-\udcff]")
_NON_ASCII_PAIR = re.compile(rb"[\x80-\xff]{2}")
_NOT_TEXT = re.compile("[\x00-\x08\x0e-\x1a]")
_SAMPLE_BYTES = 2**20


@dataclass(frozen=True, slots=True)
class Encoding:
    codec: str = "utf-8"
    mark: bytes = b""  # the byte order mark
    is_guess: bool = False

    @property
    def errors(self) -> str:
        """The error handler that keeps the bytes which the codec cannot read."""
        return "surrogatepass" if self.codec.startswith(("utf-16", "utf-32")) else "surrogateescape"

    def decode(self, data: bytes) -> str:
        return data[len(self.mark) :].decode(self.codec, self.errors)

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.codec, self.errors)


def is_binary(data: bytes) -> bool:
    """Returns whether the data has a NUL near its start, and no byte order mark."""
    return b"\0" in data[:SNIFFED_BYTES] and not any(data.startswith(mark) for mark, _ in _MARKED)


def detect(data: bytes, preferred: str | None = None) -> Encoding | None:
    """Returns the encoding, or None for a binary file. `preferred` replaces a guess if it fits.

    A guess may be wrong, but decoding and encoding with it always gives the same bytes back.
    """
    for mark, codec in _MARKED:
        if data.startswith(mark):
            return Encoding(codec, mark)
    if is_binary(data):
        return _unmarked_utf16(data[:SNIFFED_BYTES])
    if data.isascii():
        return _declared(data) or Encoding()
    if fits(data, "utf-8"):
        return Encoding()
    if preferred and fits(data, preferred):
        return Encoding(preferred)
    return _declared(data) or _guess(data)


def fits(data: bytes, codec: str) -> bool:
    """Returns whether decoding and encoding with the codec gives the same bytes back."""
    try:
        return data.decode(codec).encode(codec) == data
    except (ValueError, LookupError):
        return False


def _unmarked_utf16(start: bytes) -> Encoding | None:
    for codec, high_bytes in (("utf-16-le", start[1::2]), ("utf-16-be", start[::2])):
        is_mostly_latin = high_bytes.count(0) > 0.7 * len(high_bytes)
        if is_mostly_latin and fits(start, codec) and not _NOT_TEXT.search(start.decode(codec)):
            return Encoding(codec)
    return None


def _declared(data: bytes) -> Encoding | None:
    """Returns the encoding that a Python, Ruby, XML or HTML file names in its first two lines."""
    for line in data[:500].splitlines()[:2]:
        if line.lstrip().startswith((b"#", b"<")) and (declaration := _DECLARATION.search(line)):
            words, codec = declaration[0], declaration[1].decode()
            if fits(words, codec) and words.decode(codec) == words.decode() and fits(data, codec):
                return Encoding(codecs.lookup(codec).name)
    return None


def _guess(data: bytes) -> Encoding:
    import chardet  # slow to import, and rarely needed

    # Source code is nearly all ASCII, which says nothing about the encoding.
    sample = b"\n".join(line for line in data.splitlines() if not line.isascii())[:_SAMPLE_BYTES]
    as_utf8 = sample.decode(errors="surrogateescape")
    if len(_WIDE_CHARACTER.findall(as_utf8)) >= len(_STRAY_BYTE.findall(as_utf8)):
        return Encoding()  # UTF-8 with a few damaged bytes
    found = chardet.detect(
        sample, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True
    )
    # A few lone accents or signs, as in "café" or "£5", are too little for the library to go on.
    is_western = found["confidence"] < 0.1 and not _NON_ASCII_PAIR.search(sample)
    codec = "cp1252" if is_western else codecs.lookup(found["encoding"] or "latin-1").name
    return Encoding(codec if fits(data, codec) else "latin-1", is_guess=True)
