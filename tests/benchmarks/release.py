"""Makes each result on the validation page the released value, with which later runs are compared."""

from tests.benchmarks.validation_page import PAGE, with_results_released

if __name__ == "__main__":
    PAGE.write_text(with_results_released(PAGE.read_text("utf-8")), "utf-8")
