"""Races `nnferry bench` against the runtimes that open the same file, and against MNN."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import mnn
from bench.command import Failure, Job
from bench.contest import OURS, Contest, Rules
from bench.corpus import Entry
from bench.peers import RUNTIMES, openvino
from bench.report import Score, Table, figure, summary
from bench.worker import Workers

ABSENT = "–"


def contests(
    table: Table,
    entries: list[Entry],
    rules: Rules,
    workers: Workers,
    play: Callable[[Contest], list[str]],
    takes: Callable[[Job], bool] = lambda _: True,
) -> None:
    """Prints the cells that `play` gives for each model, and notes who could not run what."""
    dropped: dict[str, list[str]] = {}
    for entry in entries:
        with table.attempt(entry.path.name), TemporaryDirectory() as scratch:
            if takes(job := entry.job()):
                contest = Contest(job, rules, workers, Path(scratch))
                table.add(entry.path.name, play(contest))
                for peer in contest.dropped:
                    dropped.setdefault(peer, []).append(f"`{entry.path.name}`")
    table.notes += [rules.described(), *(f"{peer} cannot run {', '.join(names)}." for peer, names in dropped.items())]


def fastest_peer(contest: Contest) -> str | None:
    return min(RUNTIMES.keys() & contest.sides, key=lambda name: contest.sides[name].warm_ms, default=None)


class MnnColumns:
    """MNN stands apart from the peers, which open the model's own file."""

    HEADINGS = ("MNN, ms", "Speed-up")
    NOTE = "MNN, at its high precision, counts only in the last two columns. Its package has no AVX-512 kernels."

    def __init__(self, entries: list[Entry], cache: Path, workers: Workers) -> None:
        self.files = {str(entry.path.absolute()): mnn.converted(entry.path, cache, workers) for entry in entries}
        self.scores: list[Score] = []

    def enter(self, contest: Contest) -> None:
        if (file := self.files[contest.job.path]) is None:
            return
        real = mnn.RealNumbers(contest.job)
        if side := contest.add_peer("MNN", mnn.runtime, replace(contest.job, path=str(file)), real.of(contest.inputs)):
            side.results = real.as_stored(side.results)
            if not contest.is_right(side):
                del contest.sides["MNN"]

    def cells(self, contest: Contest) -> list[str]:
        if side := contest.sides.get("MNN"):
            self.scores.append(Score.of(contest.job, side.warm_ms, side.warm_ms / contest.sides[OURS].warm_ms))
            return [figure(side.warm_ms), str(self.scores[-1])]
        if self.files[contest.job.path] is None:
            return ["not converted", ABSENT]
        return ["does not run" if contest.dropped.pop("MNN", None) else "differs", ABSENT]


def race(entries: list[Entry], rules: Rules, mnn_cache: Path) -> tuple[list[Score], bool]:
    """The warm speed-ups, and whether every model was measured."""
    warm: list[Score] = []
    first: list[Score] = []

    def play(contest: Contest) -> list[str]:
        contest.add_peer("OpenVINO", openvino)
        over_mnn.enter(contest)
        contest.take_turns()
        if (fastest := fastest_peer(contest)) is None:
            raise Failure("no peer runs it")
        ours, peer_ms = contest.sides[OURS], contest.sides[fastest].warm_ms
        first_ms = min(contest.sides[name].first_result_ms for name in RUNTIMES.keys() & contest.sides)
        warm.append(Score.of(contest.job, peer_ms, peer_ms / ours.warm_ms))
        first.append(Score.of(contest.job, peer_ms, first_ms / ours.first_result_ms))
        first_cells = [f"{figure(first_ms)} / {figure(ours.first_result_ms)}", str(first[-1])]
        return [fastest, figure(peer_ms), figure(ours.warm_ms), str(warm[-1]), *first_cells, *over_mnn.cells(contest)]

    with Workers() as workers:
        over_mnn = MnnColumns(entries, mnn_cache, workers)
        headings = ["Fastest peer", "Peer, ms", "nnferry, ms", "Speed-up", "First result, ms", "Speed-up"]
        table = Table([*headings, *MnnColumns.HEADINGS])
        contests(table, entries, rules, workers, play)
    table.notes += [
        "The first result is the quickest peer's / nnferry's, from opening the file, without Python's imports.",
        MnnColumns.NOTE,
    ]
    quantised = [score for score in warm if score.quantised]
    lines = {"Warm run": warm, "Quantised models alone": quantised, "First result": first}
    return warm, table.close(summary(lines | {"Against MNN": over_mnn.scores}))
