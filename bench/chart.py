"""Draws speed-ups as bars that start from a tie, so that losses point the other way."""

from math import ceil, floor, log2
from pathlib import Path

from bench.report import SHORTEST_COUNTED_MS, Score

FLOAT, QUANTISED, SLOWER = "Float model", "Quantised model", "Slower than the peer"
UNCOUNTED = f"Peer under {SHORTEST_COUNTED_MS} ms: not in the means"
COLOURS = {FLOAT: "#2b6cb0", QUANTISED: "#2a9d8f", SLOWER: "#d1495b", UNCOUNTED: "#b8bec6"}
MOST_ROWS, MOST_TICKS, ROW_INCHES, MARGIN_INCHES = 45, 7, 0.19, 1.2
# Text stays text, which keeps the file small, and the same figures give the same file.
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "nnferry",
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": 8,
    "text.parse_math": False,
}


def kind_of(score: Score) -> str:
    if score.speedup < 1:
        return SLOWER
    return UNCOUNTED if not score.counts else QUANTISED if score.quantised else FLOAT


def draw(scores: list[Score], title: str, path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch

    scores = sorted(scores, key=lambda score: -score.speedup)
    columns = 1 if len(scores) <= MOST_ROWS else 2
    rows = ceil(len(scores) / columns)
    least, most = min(log2(scores[-1].speedup), 0), max(log2(scores[0].speedup), 1)
    room = 0.2 * (most - least)  # for the figure at a bar's end
    stride = ceil((most - least) / MOST_TICKS)
    ticks = range(stride * floor(least / stride), ceil(most) + 1, stride)

    with matplotlib.rc_context(STYLE):
        figure = Figure((3 + 4.5 * columns, rows * ROW_INCHES + MARGIN_INCHES), layout="constrained")
        for column, axes in enumerate(figure.subplots(1, columns, squeeze=False)[0]):
            shown = scores[column * rows : (column + 1) * rows]
            lengths, colours = [log2(score.speedup) for score in shown], [COLOURS[kind_of(score)] for score in shown]
            bars = axes.barh(range(len(shown)), lengths, height=0.72, color=colours)
            axes.bar_label(bars, [str(score) for score in shown], padding=3, fontsize=7)
            axes.set_yticks(range(len(shown)), [score.model for score in shown])
            axes.set_xticks(ticks, [f"{2**power if power >= 0 else round(2**power, 2)}x" for power in ticks])
            axes.set(xlim=(least - room * (least < 0), most + room), ylim=(rows - 0.4, -0.6), axisbelow=True)
            axes.axvline(0, color="#333333", linewidth=0.8)
            axes.grid(axis="x", color="#e6e6e6")
            axes.tick_params(length=0)
            axes.spines[:].set_visible(False)
        kinds = [kind for kind in COLOURS if kind in map(kind_of, scores)]
        keys = [Patch(color=COLOURS[kind], label=kind) for kind in kinds]
        figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
        figure.suptitle(title, fontsize=11)
        figure.savefig(path, metadata={"Date": None, "Creator": None})
