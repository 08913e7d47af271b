"""Turns picture files into images that the API accepts."""

import base64
import io
import math
import os
import re
import warnings
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from goaltui.limits import FILE_BYTES
from goaltui.model.content import Image, ImageSource
from goaltui.util.errors import ToolError
from goaltui.workspace.files import as_on_disk, open_regular, shown_from
from goaltui.workspace.repository import resolved
from goaltui.workspace.rules import rules_for

if TYPE_CHECKING:
    import PIL.Image

MOST_PIXELS = 50_000_000
MOST_MENTIONS = 10
_MOST_LOOKED_UP = 200  # a pasted log can name thousands
# The API scales down anything larger, so sending more only costs time and request size.
SENT_EDGE = 1_568
SENT_PIXELS = 1_150_000
SENT_BYTES = 2**20
MOST_SLICES = 12
OVERLAP = 40  # rows that two slices share, so that each line of text is whole in one

_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
_SIGNATURE = re.compile(rb"\x89PNG\r\n\x1a\n|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP", re.DOTALL)
_ENDING = r"\.(?:png|jpe?g|gif|webp)"
_APOSTROPHE = "'(?:\\\\'|\"'\")'"  # as shells write one inside single quotes
# Some terminals paste a dropped path as it is, with its spaces.
_WHOLE_LINE = re.compile(rf"~?/.{{1,1000}}{_ENDING}", re.IGNORECASE)
_MENTION = re.compile(
    rf"""(?<!\S)(?<!\\\s) [(\[]*+
    (?: (?P<at>@) | (?=["'`]?(?:/|~/|file://)) )
    (?: (?P<quote>["'`]) (?P<quoted>(?:{_APOSTROPHE}|(?!(?P=quote)).){{1,1000}}?{_ENDING})(?P=quote)
      | (?!["'`]) (?P<bare>(?:\\.|[^ \t\\]){{1,1000}}?{_ENDING}) (?![\w/-]|\.\w)
    )""",
    re.IGNORECASE | re.VERBOSE,
)


def is_image(data: bytes) -> bool:
    """Returns whether the data starts like a PNG, JPEG, GIF or WebP file."""
    return _SIGNATURE.match(data) is not None


def read_image(path: Path, name: str) -> tuple[tuple[Image, ...], str]:
    """Returns the file as one image or as slices, and a sentence that describes it."""
    with open_regular(path) as file:
        _require_size(os.fstat(file.fileno()).st_size, name)
        return _convert(file.read(), name)


def to_images(data: bytes, name: str) -> tuple[Image, ...]:
    """Returns one image, or a tall one's slices. Raises ToolError if it is damaged or huge."""
    _require_size(len(data), name)
    return _convert(data, name)[0]


def mentioned_images(text: str, workspace: Path) -> tuple[tuple[Image, ...], tuple[str, ...]]:
    """Loads the images that a message names with `@path`, or with a path dropped on the prompt.

    Also returns a sentence for each image that could not be loaded.
    """
    images: list[Image] = []
    problems = []
    mentions = islice(dict.fromkeys(_mentions(text)), _MOST_LOOKED_UP)
    found = ((_path(given, workspace), has_at) for given, has_at in mentions)
    paths = {resolved(path): path for path, has_at in found if has_at or os.path.isfile(path)}
    rules = rules_for(workspace)
    for path, given in islice(paths.items(), MOST_MENTIONS):
        name = shown_from(workspace, path)
        try:
            if denial := rules.denies_path(given) or rules.denies_path(path):
                raise ToolError(f"{name} was not attached. {denial}")
            images += read_image(path, name)[0]
        except ToolError as error:
            problems.append(str(error))
        except OSError as error:
            problems.append(f"{name} could not be read: {error.strerror}.")
    if len(paths) > MOST_MENTIONS:
        problems.append(f"Only the first {MOST_MENTIONS} images of a message are attached.")
    return tuple(images), tuple(problems)


def _mentions(text: str) -> Iterator[tuple[str, bool]]:
    """Yields each path that may name an image, and whether it came after an `@`."""
    for line in text.splitlines():
        if not re.search(_ENDING, line, re.IGNORECASE) or "\0" in line:
            continue
        if whole := _WHOLE_LINE.fullmatch(line.strip()):
            yield whole[0], False
        for mention in _MENTION.finditer(line):
            if mention["quoted"]:
                yield re.sub(_APOSTROPHE, "'", mention["quoted"]), bool(mention["at"])
            else:
                yield re.sub(r"\\(.)", r"\1", mention["bare"]), bool(mention["at"])


def _path(given: str, workspace: Path) -> Path:
    if given.startswith("file://"):
        given = "/" + unquote(given.removeprefix("file://").partition("/")[2]).replace("\0", "")
    return as_on_disk(workspace / os.path.expanduser(given))


def _require_size(size: int, name: str) -> None:
    if size > FILE_BYTES:
        raise ToolError(f"{name} is over the limit of {FILE_BYTES // 2**20} MB for an image.")


def _convert(data: bytes, name: str) -> tuple[tuple[Image, ...], str]:
    import PIL.Image  # slow to import, and most sessions never need it

    too_large = ToolError(f"{name} is over the limit of {MOST_PIXELS:,} pixels for an image.")
    try:
        with warnings.catch_warnings(action="ignore"):
            picture = PIL.Image.open(io.BytesIO(_without_damaged_chunks(data)), formats=_FORMATS)
            width, height = picture.size
            if width * height > MOST_PIXELS:
                raise too_large
            is_animated = getattr(picture, "is_animated", False) and picture.format != "MPO"
            is_photo = picture.format in ("JPEG", "MPO")
            sent = _scaled(picture)
            encoded = [_encoded(piece, is_photo=is_photo) for piece in _slices(sent)]
    except PIL.Image.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError, SyntaxError, EOFError):
        raise ToolError(f"{name} is damaged, or is not a PNG, JPEG, GIF or WebP image.") from None
    description = f"{name} is an image of {width} × {height} pixels."
    if sent.width * sent.height != width * height:
        description += f" It is shown at {sent.width} × {sent.height}."
    if len(encoded) > 1:
        description += f" It comes in {len(encoded)} slices, from the top down."
    if is_animated:
        description += " It is animated, and only its first frame is shown."
    sources = (ImageSource(kind, base64.b64encode(piece).decode()) for kind, piece in encoded)
    return tuple(map(Image, sources)), description


def _without_damaged_chunks(data: bytes) -> bytes:
    """Drops a PNG's optional chunks that fail their checksum, as browsers do."""
    if not data.startswith(b"\x89PNG"):
        return data
    kept, start = [data[:8]], 8
    while start < len(data) and data[start + 4 : start + 8] != b"IDAT":
        end = start + 12 + int.from_bytes(data[start : start + 4])
        chunk, start = data[start:end], end
        if not chunk[4:5].islower() or zlib.crc32(chunk[4:-4]).to_bytes(4) == chunk[-4:]:
            kept.append(chunk)
    return b"".join(kept) + data[start:]


def _scaled(picture: "PIL.Image.Image") -> "PIL.Image.Image":
    """Returns the picture upright, in plain colours, and within the API's limits once sliced."""
    from PIL import ExifTags, ImageOps

    width, height = picture.size
    scale = min(1, SENT_EDGE / max(width, height), math.sqrt(SENT_PIXELS / (width * height)))
    is_turned = picture.getexif().get(ExifTags.Base.Orientation, 1) in (5, 6, 7, 8)
    if height > 2 * width and scale < 0.6 and not is_turned:  # its text could not be read
        slices = MOST_SLICES * 0.9  # the rest is for the overlaps
        by_area = math.sqrt(slices * SENT_PIXELS / (width * height))
        scale = min(1, SENT_EDGE / width, slices * SENT_EDGE / height, by_area)
    size = max(1, int(width * scale)), max(1, int(height * scale))
    picture.draft(None, size)  # lets a JPEG be decoded at a fraction of its size
    if picture.mode.startswith("I;16"):
        picture = picture.point(lambda level: level / 256)
    mode = "RGBA" if picture.has_transparency_data else "RGB"
    plain = picture if picture.mode == mode else picture.convert(mode)
    return ImageOps.exif_transpose(plain.resize(size, reducing_gap=3))


def _slices(picture: "PIL.Image.Image") -> Iterator["PIL.Image.Image"]:
    width, height = picture.size
    most = min(SENT_EDGE, SENT_PIXELS // width)
    for top in range(0, max(height - OVERLAP, 1), most - OVERLAP):
        yield picture.crop((0, top, width, min(top + most, height)))


def _encoded(picture: "PIL.Image.Image", *, is_photo: bool) -> tuple[str, bytes]:
    """Encodes as PNG, which keeps small text sharp, or as JPEG where that would be too large."""
    import PIL.Image

    picture.info = {}  # a photo's metadata can say where it was taken
    if not is_photo:
        picture.save(output := io.BytesIO(), "PNG")
        if output.tell() <= SENT_BYTES:
            return "image/png", output.getvalue()
    opaque = PIL.Image.new("RGB", picture.size, "white")
    opaque.paste(picture, mask=picture if picture.mode == "RGBA" else None)
    opaque.save(output := io.BytesIO(), "JPEG", quality=85)
    return "image/jpeg", output.getvalue()
