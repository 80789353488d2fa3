"""Passes a benchmark's output on, and puts a full run's into the validation page. Usage: record NAME < OUTPUT."""

import sys

from tests.benchmarks.validation_page import PAGE, with_run_recorded


def main(benchmark):
    lines = []
    for line in sys.stdin:
        print(line, end="", flush=True)
        lines.append(line.rstrip())
    PAGE.write_text(with_run_recorded(PAGE.read_text("utf-8"), benchmark, lines), "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
