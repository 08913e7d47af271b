"""Python runs this at start-up, in place of any other `sitecustomize`, so it loads that too."""

import os
import sys

if __name__ == "sitecustomize":
    here = os.path.dirname(__file__)
    sys.path[:] = [path for path in sys.path if path != here]
    if sys.version_info[:2] >= (3, 8):  # noqa: UP036
        with open(os.path.join(here, "finder.py"), "rb") as file:
            finder = {"__name__": "_goaltui_shims", "__file__": file.name}
            exec(compile(file.read(), "<goaltui>", "exec"), finder)
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = this
