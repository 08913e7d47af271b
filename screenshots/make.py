"""Takes the screenshots from the real app: `python -m screenshots.make`, in the project's root.

It plays `goaltui demo` in tmux. It needs rsvg-convert and the fonts DejaVu Sans Mono and Symbola.
"""

from pathlib import Path

from tests.support.harness import Screen, Workspace
from tests.support.picture import save_png
from tests.support.strict_api import StrictApi, say, scripted

WIDTH, HEIGHT = 120, 40


def take(screen, name, pattern):
    screen.see(pattern, seconds=60)
    picture = screen.tmux("capture-pane", "-p", "-e", "-N")
    return Path(__file__).with_name(f"{name}.png"), picture


def play(open_demo):
    screen = open_demo()
    yield take(screen, "rejected", r"(?s)Continuing: turn 2.*Pursuing goal\W+2/20")
    yield take(screen, "pursuing", r"Skipping the test hid the bug\. It goes back in\.")
    yield take(screen, "achieved", r"(?s)step 8 of 8.*three more goals.*Goal achieved")
    yield take(screen, "board", r"(?s)3 achieved.*Files changed")
    screen.press("Enter")
    yield take(screen, "review", r"Review goal 1")
    screen.press("C-q")
    screen = open_demo()
    screen.see("Integer division drops the remainder", seconds=60)
    screen.press("C-p")
    yield take(screen, "paused", r"(?s)Next: /goal resume.*Goal paused 3/20 · by you  ")


def main():
    space = Workspace()
    space.env["COLORTERM"] = "truecolor"
    try:
        with StrictApi(scripted([say("The demo calls no server.")])) as api:
            pictures = list(play(lambda: Screen(space, api.url, "demo", size=f"{WIDTH}x{HEIGHT}")))
    finally:
        space.close()
    for file, picture in pictures:
        save_png(picture, WIDTH, file)


if __name__ == "__main__":
    main()
