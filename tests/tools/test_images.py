import base64
import io
import os
import random
import shlex
import struct
import zlib

import PIL.Image
import pytest

from goaltui.limits import FILE_BYTES
from goaltui.tools import images
from tests.support.folders import FileTools, lay_out


def saved(picture, kind="PNG", **options):
    picture.save(output := io.BytesIO(), kind, **options)
    return output.getvalue()


def opened(image):
    picture = PIL.Image.open(io.BytesIO(base64.b64decode(image.source.data)))
    assert picture.get_format_mimetype() == image.source.media_type
    return picture


def red(size=(8, 4), mode="RGB"):
    return PIL.Image.new("RGB", size, "red").convert(mode)


def claiming_size(width, height):
    """A small PNG whose header claims the size."""
    data = saved(red())
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        ("PNG", "RGBA"),
        ("PNG", "P"),
        ("JPEG", "RGB"),
        ("JPEG", "CMYK"),
        ("GIF", "P"),
        ("WEBP", "RGB"),
    ],
)
async def test_read_shows_an_image_whatever_its_name(tmp_path, kind, mode):
    lay_out(tmp_path, {"shot.txt": saved(red(mode=mode), kind)})
    result = await FileTools(tmp_path).run("read", file_path="shot.txt")
    assert result.text == "shot.txt is an image of 8 × 4 pixels."
    assert opened(result.images[0]).getpixel((1, 1))[:3] == pytest.approx((255, 0, 0), abs=5)


@pytest.mark.parametrize(
    ("size", "sent"),
    [((4000, 1000), (1568, 392)), ((2000, 2000), (1072, 1072)), ((9000, 1), (1568, 1))],
)
def test_a_large_image_is_scaled(size, sent):
    assert opened(images.to_images(saved(red(size)), "a")[0]).size == sent


def test_a_noisy_image_becomes_a_smaller_jpeg():
    noise = PIL.Image.frombytes("RGBA", (800, 800), random.Random(1).randbytes(800 * 800 * 4))
    image = images.to_images(saved(noise), "a")[0]
    assert opened(image).format == "JPEG" and len(image.source.data) < images.SENT_BYTES


def test_a_photo_is_turned_upright_and_loses_its_metadata():
    exif = PIL.Image.Exif()
    exif.update({0x0112: 6, 0x010F: "Camera maker"})
    sent = opened(images.to_images(saved(red(), "JPEG", exif=exif), "a")[0])
    assert sent.size == (4, 8) and not sent.getexif()


def test_a_damaged_optional_chunk_is_ignored():
    data = saved(red(), icc_profile=b"profile").replace(b"ICC Profile", b"ICC Damaged")
    assert b"Damaged" in data and opened(images.to_images(data, "a")[0]).size == (8, 4)


def test_sixteen_bit_grey_keeps_its_shade():
    grey = PIL.Image.new("I;16", (2, 2), 0x8000)
    assert opened(images.to_images(saved(grey), "a")[0]).getpixel((0, 0)) == (128, 128, 128)


async def test_an_animation_shows_its_first_frame(tmp_path):
    blue = PIL.Image.new("RGB", (8, 4), "blue")
    lay_out(tmp_path, {"a.gif": saved(red(), "GIF", save_all=True, append_images=[blue])})
    result = await FileTools(tmp_path).run("read", file_path="a.gif")
    assert "first frame" in result.text and opened(result.images[0]).getpixel((0, 0)) == (255, 0, 0)


@pytest.mark.parametrize(
    ("data", "size", "complaint"),
    [
        (saved(red((99, 99)))[:60], 60, "damaged"),
        (claiming_size(10_000, 10_000), 100, "limit of 50,000,000 pixels"),
        (claiming_size(10**6, 10**6), 100, "limit of 50,000,000 pixels"),
        (saved(red()), FILE_BYTES + 1, "limit of 20 MB"),
    ],
    ids=["cut short", "large", "enormous", "heavy"],
)
async def test_a_bad_image_is_refused(tmp_path, data, size, complaint):
    lay_out(tmp_path, {"a.png": data})
    os.truncate(tmp_path / "a.png", size)
    assert complaint in await FileTools(tmp_path).error("read", file_path="a.png")


@pytest.mark.parametrize(
    "message",
    [
        "Match @a.png, please",
        "Match (@a.png) and @./a.png.",
        'See @"Bo\'s café (1).PNG"',
        r"See @Bo\'s\ café\ \(1\).PNG now",
        "{folder}/a.png",
        "Fix {quoted} now",
        "Fix {url} now",
        "Fix this:\n{folder}/Bo's café (1).PNG ",
        "Like ~/a.png?",
    ],
)
def test_mentions_and_dropped_paths_are_found(home, message):
    odd = home / "Bo's cafe\u0301 (1).PNG"
    lay_out(home, {"a.png": saved(red()), odd.name: saved(red())})
    text = message.format(folder=home, quoted=shlex.quote(str(odd)), url=odd.as_uri())
    found, problems = images.mentioned_images(text, home)
    assert ([opened(image).size for image in found], problems) == ([(8, 4)], ())


@pytest.mark.parametrize(
    "text", ["Delete a.png", "icon@a.png", "@a.png.md", "Save /no/such.png", "https://x.test/a.png"]
)
def test_other_words_are_not_mentions(tmp_path, text):
    lay_out(tmp_path, {"a.png": saved(red())})
    assert images.mentioned_images(text, tmp_path) == ((), ())


def test_a_mention_that_cannot_be_loaded_is_explained(tmp_path):
    lay_out(tmp_path, {"text.png": "hello"} | {f"{n}.png": saved(red()) for n in range(9)})
    text = "@missing.png @text.png " + " ".join(f"@{n}.png" for n in range(9))
    found, problems = images.mentioned_images(text, tmp_path)
    assert len(found) == 8 and problems == (
        "missing.png could not be read: No such file or directory.",
        "text.png is damaged, or is not a PNG, JPEG, GIF or WebP image.",
        "Only the first 10 images of a message are attached.",
    )


@pytest.mark.parametrize(("size", "width"), [((1000, 9400), 1000), ((2560, 14000), 1507)])
def test_a_tall_screenshot_is_sent_whole_in_readable_slices(size, width):
    page = red(size)
    page.paste("blue", (0, size[1] - 9, *size))
    slices = [opened(image) for image in images.to_images(saved(page), "a")]
    assert {each.width for each in slices} == {width} and len(slices) <= images.MOST_SLICES
    assert all(each.width * each.height <= images.SENT_PIXELS for each in slices)
    assert slices[-1].getpixel((0, slices[-1].height - 1))[:3] == (0, 0, 255)
