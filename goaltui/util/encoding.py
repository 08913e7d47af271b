"""Finds a text file's encoding, so that the file can be shown, changed and saved the same way."""

import codecs

from msgspec import Struct

SNIFFED_BYTES = 8_000  # as far as git looks for a NUL
_MARKED = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


class Encoding(Struct, frozen=True):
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
    """Returns the encoding, or None for a binary file. `preferred` replaces a guess if it fits."""
    for mark, codec in _MARKED:
        if data.startswith(mark):
            return Encoding(codec, mark)
    if not is_binary(data) and (preferred == "utf-8" or fits(data, "utf-8")):
        return Encoding()  # it keeps any damaged bytes
    if preferred and fits(data, preferred) and not is_binary(data):
        return Encoding(preferred)
    import chardet  # slow to import, and rarely needed

    # Source code is nearly all ASCII, which would outweigh the lines that tell the encoding.
    lines = (line for n, line in enumerate(data.splitlines()) if n < 2 or not line.isascii())
    found = chardet.detect(
        data if is_binary(data) else b"\n".join(lines),
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
    )["encoding"]
    return Encoding(codecs.lookup(found).name, is_guess=True) if found else None


def fits(data: bytes, codec: str) -> bool:
    """Returns whether decoding and encoding with the codec gives the same bytes back."""
    try:
        return data.decode(codec).encode(codec) == data
    except (ValueError, LookupError):
        return False
