"""Coordinates of a success-against-budget chart, as percentages of the plot area."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from wordflip.runs.comparison import UNION, Cell, Comparison


@dataclass(frozen=True)
class Axes:
    budgets: Sequence[int]
    """The ticks, ascending, on a logarithmic scale."""
    max_rate: float
    inset: float = 0

    @property
    def axis_maximum(self) -> float:
        return next(
            (limit for limit in (0.04, 0.08, 0.2, 0.4, 0.6, 0.8) if self.max_rate <= limit), 1.0
        )

    @property
    def rates(self) -> list[float]:
        return [self.axis_maximum * n / 4 for n in range(5)]

    def x(self, budget: int) -> float:
        first, last = self.budgets[0], self.budgets[-1]
        fraction = math.log(budget / first) / math.log(last / first) if last > first else 0.5
        return round(self.inset + fraction * (100 - 2 * self.inset), 2)

    def y(self, rate: float) -> float:
        return round(100 - 100 * rate / self.axis_maximum, 2)


def build_run_axes(budget: int, max_rate: float) -> Axes:
    leading = (1, 2, 5) if budget <= 200 else (1,)
    ticks = (digit * 10**power for power in range(7) for digit in leading)
    return Axes([*(tick for tick in ticks if 1.6 * tick < budget), budget], max_rate)


class Point(NamedTuple):
    x: float
    y: float
    low: float
    high: float


class Chart(NamedTuple):
    axes: Axes
    series: dict[str, list[Point]]


def build_comparison_chart(comparison: Comparison) -> Chart:
    cells = [c for c in comparison.cells if c.method != UNION and c.success_rate is not None]
    budgets = sorted({trial.budget for trial in comparison.trials})
    axes = Axes(budgets, max((cell.success_interval[1] for cell in cells), default=1), inset=10)
    # The legend lists the best at the largest budget first.
    ranked = sorted(cells, key=lambda cell: -cell.budget)
    methods = list(dict.fromkeys(cell.method for cell in ranked))
    # Side by side, so that no interval hides another.
    max_step, width = (12, 80) if len(budgets) == 1 else (1.5, 14)
    step = min(max_step, width / max(1, len(methods)))

    def locate_point(cell: Cell) -> Point:
        shift = step * (methods.index(cell.method) - (len(methods) - 1) / 2)
        rates = (cell.success_rate or 0, *cell.success_interval)
        return Point(round(axes.x(cell.budget) + shift, 2), *map(axes.y, rates))

    return Chart(
        axes, {name: [locate_point(c) for c in cells if c.method == name] for name in methods}
    )
