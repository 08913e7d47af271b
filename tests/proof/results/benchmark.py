"""Measures what the shims add to a run, and the time and memory that many results take to read.

python -m tests.proof.results.benchmark
"""

import asyncio
import json
import resource
import statistics
import sys
import tempfile
import time
from pathlib import Path

from goaltui.proof.results.reading import read_report
from goaltui.proof.results.running import run_tests
from goaltui.sandbox.shell import Shell

ROUNDS = 9


async def overhead(workspace):
    (workspace / "test_a.py").write_text("def test_a(): pass\n")
    (workspace / "a.test.js").write_text('require("node:test")("a", () => {});\n')
    shell = Shell(workspace, None)
    for command in ("true", f"'{sys.executable}' -m pytest", "node --test"):
        added = []
        for _ in range(ROUNDS):
            plain = (await shell.run(command, timeout=60, is_check=True)).seconds
            began = time.monotonic()
            await run_tests(shell, command, timeout=60)
            added.append(time.monotonic() - began - plain)
        print(f"{command.split('/')[-1]}: {statistics.median(added) * 1000:.0f} ms added")
    await shell.close()


def reading(folder, count):
    (folder / "results").mkdir(exist_ok=True)
    (folder / "root").write_text("/project\n")
    with (folder / "results/1").open("w") as file:
        for n in range(count):
            ending = ["failed", f"line {n}\n" * 500] if n % 2 else ["passed", ""]
            print(
                json.dumps([f"/project/test_{n // 100}.py", f"test_row[{n}]", *ending]), file=file
            )
        print('"end"', file=file)
    began = time.process_time()
    assert len(read_report(folder, folder).tests) == count
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{count:,} results, half failed: {time.process_time() - began:.2f} s, {peak:.0f} MiB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        asyncio.run(overhead(Path(name)))
        for count in (10_000, 100_000, 200_000):
            reading(Path(name), count)
