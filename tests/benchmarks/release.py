"""Makes each recorded result the released value, with which later runs are compared."""

from tests.benchmarks.result_files import RESULTS, release

if __name__ == "__main__":
    for path in RESULTS.glob("bench_*.md"):
        release(path)
