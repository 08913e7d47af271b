"""Code that runs inside the project's test runners, and writes down each test's result.

This folder is copied for each run. Its Python must work from 3.8, with only the standard library.

Each runner writes one file in `../results`, as lines of JSON: `[file, name, status, output]` for
each test, and `"end"` once it has finished. While it runs, it takes every mention of the run's
folder out of its environment, so that a runner which a test starts is left alone.
"""
