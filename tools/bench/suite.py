"""What a benchmark is: a named function in a bench_*.py file that returns a Table."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent


def medians(rounds: Sequence[Mapping[str, float]]) -> dict[str, float]:
    return {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}


@dataclass(frozen=True)
class Settings:
    quick: bool
    rounds: int
    spent_arguments: Sequence[str]

    def size(self, full: int) -> int:
        return max(1, full // 5) if self.quick else full

    def medians(self, measures: Mapping[str, Callable[[], float]]) -> dict[str, float]:
        """Takes turns between the measures, so that a machine's drift falls on all alike."""
        return medians(
            [{name: take() for name, take in measures.items()} for _ in range(self.rounds)]
        )


@dataclass
class Table:
    title: str
    columns: Sequence[str]
    rows: list[list[str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, *cells: object) -> None:
        self.rows.append([*map(str, cells), *[""] * (len(self.columns) - len(cells))])

    def markdown(self) -> str:
        widths = [max(map(len, column)) for column in zip(self.columns, *self.rows)]
        rows = [self.columns, ["-" * width for width in widths], *self.rows]
        lines = ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows]
        return "\n\n".join([f"### {self.title}", "\n".join(lines), *self.notes]) + "\n"


def at_most(value: float, limit: float, form: str = "{:.2f}") -> str:
    """A cell with a figure, its target, and whether it missed."""
    return f"{form.format(value)} ({'' if value <= limit else 'MISSES '}≤ {form.format(limit)})"


def at_least(value: float, limit: float, form: str = "{:.2f}") -> str:
    return f"{form.format(value)} ({'' if value >= limit else 'MISSES '}≥ {form.format(limit)})"


Benchmark = Callable[[Settings], Table]
BENCHMARKS: dict[str, Benchmark] = {}
# Those that a run of everything leaves out, because another includes them.
PARTS: dict[str, Benchmark] = {}


def benchmark(name: str) -> Callable[[Benchmark], Benchmark]:
    def register(function: Benchmark) -> Benchmark:
        BENCHMARKS[name] = function
        return function

    return register
