"""Passes a benchmark's output on, and keeps a full run's in results/NAME.md. Usage: record NAME < OUTPUT."""

import sys

from tests.benchmarks.result_files import RESULTS, record


def main(benchmark):
    lines = []
    for line in sys.stdin:
        print(line, end="", flush=True)
        lines.append(line.rstrip())
    record(RESULTS / f"{benchmark}.md", lines)


if __name__ == "__main__":
    main(*sys.argv[1:])
