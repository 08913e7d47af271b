"""Finds a text file's encoding, so that the file can be shown, changed and saved the same way."""

import codecs
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

SNIFFED_BYTES = 8_000  # as far as git looks for a NUL
_MARKED = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_LATIN = r"(?<![^\0-\x7f])[^\0-\x7f]{1,2}(?![^\0-\x7f])"  # accents stand among plain letters
_WORD = r"(?<![^\W\d_])(?:[{0}]?[{1}]+|[{0}]+)(?![^\W\d_])|[«»—…№]"
# The encodings that are guessed, and what everyday text looks like in each: a pattern for its
# words, or for the bytes of the characters that its standard lists as frequent. Where several fit
# equally well, the earlier one is chosen.
_EVERYDAY: dict[str, str | bytes] = {
    "cp1252": _LATIN,
    "cp1251": _WORD.format("Ѐ-ЯҐ", "а-џґ"),
    "cp949": rb"[\xa1\xa3\xb0-\xc8][\xa1-\xfe]",
    "gb18030": rb"[\xa1\xa3\xb0-\xd7][\xa1-\xfe]",
    "euc_jp": rb"[\xa1\xa3-\xa5\xb0-\xcf][\xa1-\xfe]",
    "cp932": rb"[\x81-\x83\x88-\x98].",
    "big5": rb"[\xa1\xa4-\xc6].",
    "cp1250": _LATIN,
    "cp1253": _WORD.format("Ά-Ϋ", "ά-ώ"),
}
_LEGACY = tuple(_EVERYDAY)
_DECLARATION = re.compile(rb"""(?:coding|charset)\s*[:=]\s*["']?([-\w]+)""")
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_WIDE_CHARACTER = re.compile("[^\x00-\x7f\udc80-\udcff]")
_NON_ASCII_PAIR = re.compile(rb"[\x80-\xff]{2}")
_NOT_TEXT = re.compile("[\x00-\x08\x0e-\x1a]")
_SAMPLE_BYTES = 2**20
_READ_WHOLE_BYTES = 500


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
    from charset_normalizer import from_bytes  # slow to import, and rarely needed

    sample = data
    if len(data) > _READ_WHOLE_BYTES:  # the library's own samples of source code are all ASCII
        sample = b"\n".join(line for line in data.splitlines() if not line.isascii())
    as_utf8 = sample[:_SAMPLE_BYTES].decode(errors="surrogateescape")
    if len(_WIDE_CHARACTER.findall(as_utf8)) >= len(_STRAY_BYTE.findall(as_utf8)):
        return Encoding()  # UTF-8 with a few damaged bytes
    # A lone sign among ASCII, as in "5°C" or "£5", would be taken for Chinese or Russian.
    choices = _LEGACY if _NON_ASCII_PAIR.search(sample) else _LEGACY[:1]
    # The library finds no fault in a few rare characters, so the likeliest choices are found first.
    shares = {codec: _everyday_share(sample[:SNIFFED_BYTES], codec) for codec in choices}
    choices = tuple(codec for codec in choices if shares[codec] >= max(shares.values()) - 0.1)
    matches = from_bytes(sample, cp_isolation=list(choices))
    by_preference = sorted(matches, key=lambda match: _LEGACY.index(_most_usual(match)))
    best = _most_usual(min(by_preference)) if matches else choices[0]
    return Encoding(best if fits(data, best) else "latin-1", is_guess=True)


def _everyday_share(sample: bytes, codec: str) -> float:
    """Returns the share of the characters, ASCII aside, that are usual in the encoding."""
    text, pattern = sample.decode(codec, "replace"), _EVERYDAY[codec]
    wide = _WIDE_CHARACTER.findall(text)
    if isinstance(pattern, str):
        usual = sum(map(len, re.findall(pattern, text)))
    else:
        usual = sum(bool(re.match(pattern, each.encode(codec, "replace"))) for each in wide)
    return usual / max(len(wide), 1)


def _most_usual(match: "CharsetMatch") -> str:
    return min(match.could_be_from_charset, key=_LEGACY.index)
