"""Pictures of a terminal, from the output of `tmux capture-pane -p -e -N`."""

import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from pathlib import Path

from rich.ansi import AnsiDecoder
from rich.cells import cell_len, split_graphemes
from rich.color import blend_rgb
from rich.console import Console
from rich.style import Style
from rich.terminal_theme import MONOKAI

CELL_WIDTH, CELL_HEIGHT, BASELINE = 9, 19, 14
FONT = 'font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="14.95"'
MARGIN, TITLE_BAR = 12, 30

# Fonts leave gaps between lines and blocks, so these are drawn. An arm goes to each side named.
ARMS = {
    **dict(
        zip(
            "─│┌┐└┘├┤┬┴┼",
            ["lr", "ud", "rd", "ld", "ur", "ul", "udr", "udl", "lrd", "lru", "lrud"],
            strict=True,
        )
    ),
    "━": "lr",
    "┃": "ud",
    "╸": "l",
    "╺": "r",
}
HEAVY = "━┃╸╺"
CORNERS = {"╭": (1, 1), "╮": (-1, 1), "╰": (1, -1), "╯": (-1, -1)}
BLOCKS = {  # left, top, width and height, in eighths of a cell
    **{block: (0, 8 - n, 8, n) for n, block in enumerate("▁▂▃▄▅▆▇█", 1)},
    **{block: (0, 0, n, 8) for n, block in enumerate("▏▎▍▌▋▊▉", 1)},
    "▀": (0, 0, 8, 4),
    "▔": (0, 0, 8, 1),
    "▐": (4, 0, 4, 8),
    "▕": (7, 0, 1, 8),
}


@dataclass(frozen=True)
class Run:
    """Neighbouring cells of one style."""

    text: str
    x: int
    y: int
    ink: str
    paper: str
    style: Style


def to_svg(ansi_screen: str, width: int, title: str = "") -> str:
    lines = ansi_screen.removesuffix("\n").split("\n")
    runs = list(_runs(lines, width))
    papers = Counter({MONOKAI.background_color.hex: 0})
    for run in runs:
        papers[run.paper] += cell_len(run.text)
    paper = papers.most_common(1)[0][0]
    top = MARGIN + (TITLE_BAR if title else 0)
    right, bottom = width * CELL_WIDTH + 2 * MARGIN, top + len(lines) * CELL_HEIGHT + MARGIN
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{right}" height="{bottom}" '
        f'viewBox="0 0 {right} {bottom}" {FONT}>',
        f'<rect width="{right}" height="{bottom}" rx="8" fill="{paper}"/>',
        *(_title_bar(title, right) if title else ()),
        f'<g transform="translate({MARGIN} {top})">',
        *(
            _box(run.x, run.y, cell_len(run.text) * CELL_WIDTH, CELL_HEIGHT, run.paper)
            for run in runs
            if run.paper != paper
        ),
        *(shape for run in runs for shape in _shapes(run)),
        "</g></svg>\n",
    ]
    return "\n".join(parts)


def save_png(ansi_screen: str, width: int, file: Path) -> None:
    svg = to_svg(ansi_screen, width).encode()
    subprocess.run(["rsvg-convert", "--output", str(file)], input=svg, check=True)


def _runs(lines: list[str], width: int) -> Iterator[Run]:
    decoder, console = AnsiDecoder(), Console()  # one decoder: styles carry over line ends
    for row, line in enumerate(lines):
        text = decoder.decode_line(line)
        text.truncate(width)
        column = 0
        for segment in text.render(console):
            style = segment.style or Style()
            ink, paper = MONOKAI.foreground_color, MONOKAI.background_color
            if style.color:
                ink = style.color.get_truecolor(MONOKAI)
            if style.bgcolor:
                paper = style.bgcolor.get_truecolor(MONOKAI, foreground=False)
            if style.reverse:
                ink, paper = paper, ink
            if style.dim:
                ink = blend_rgb(ink, paper, 0.4)
            x, y = column * CELL_WIDTH, row * CELL_HEIGHT
            yield Run(segment.text, x, y, ink.hex, paper.hex, style)
            column += segment.cell_length


def _title_bar(title: str, right: int) -> Iterator[str]:
    for n, colour in enumerate(("#ff5f57", "#febc2e", "#28c840")):
        yield f'<circle cx="{22 + 20 * n}" cy="20" r="6" fill="{colour}"/>'
    place = f'x="{right // 2}" y="25" text-anchor="middle"'
    yield f'<text {place} font-size="13" fill="#888">{escape(title)}</text>'


def _shapes(run: Run) -> Iterator[str]:
    for drawn, depth in ((run.style.underline, BASELINE + 2), (run.style.strike, BASELINE - 5)):
        if drawn:
            yield _box(run.x, run.y + depth, cell_len(run.text) * CELL_WIDTH, 1, run.ink)
    x = run.x
    # Only ASCII is sure to advance by one cell; every other character is placed by itself.
    for piece in re.split(r"( +|[!-~]+(?![^ -~]))", run.text):
        spans = [(0, len(piece), len(piece))] if piece.isascii() else split_graphemes(piece)[0]
        for start, end, cells in spans:
            if piece[start:end].strip():
                yield _glyphs(piece[start:end], x, cells, run)
            x += cells * CELL_WIDTH


def _glyphs(text: str, x: int, cells: int, run: Run) -> str:
    if text in BLOCKS:
        left, top, wide, high = (eighths / 8 for eighths in BLOCKS[text])
        x, y = x + left * CELL_WIDTH, run.y + top * CELL_HEIGHT
        return _box(x, y, wide * CELL_WIDTH, high * CELL_HEIGHT, run.ink)
    if text in ARMS or text in CORNERS:
        return _stroke(text, x, run)
    face = ' font-weight="bold"' * bool(run.style.bold)
    face += ' font-style="italic"' * bool(run.style.italic)
    place = f'x="{x + cells * CELL_WIDTH / 2:g}" y="{run.y + BASELINE}" text-anchor="middle"'
    return f'<text {place} fill="{run.ink}"{face}>{escape(text)}</text>'


def _stroke(character: str, x: int, run: Run) -> str:
    across, down = CELL_WIDTH / 2, CELL_HEIGHT / 2
    centre = f"M{x + across} {run.y + down}"
    if character in CORNERS:
        right, below = CORNERS[character]
        bend = f"q{-right * across} 0 {-right * across} {below * across}"
        path = f"{centre}m{right * across} 0{bend}v{below * (down - across)}"
    else:
        arms = {"l": f"h{-across}", "r": f"h{across}", "u": f"v{-down}", "d": f"v{down}"}
        path = "".join(centre + arms[side] for side in ARMS[character])
    pen = f'stroke="{run.ink}" stroke-width="{3 if character in HEAVY else 1}"'
    return f'<path d="{path}" fill="none" {pen} shape-rendering="crispEdges"/>'


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    place = f'x="{x:g}" y="{y:g}" width="{width:g}" height="{height:g}"'
    return f'<rect {place} fill="{colour}" shape-rendering="crispEdges"/>'
