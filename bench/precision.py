"""Races `--precision bf16` against OpenVINO's bfloat16, with each one's error beside its time."""

from functools import partial

import numpy as np

from bench import judge
from bench.contest import OURS, Contest, Rules
from bench.corpus import Entry
from bench.inference import ABSENT, contests
from bench.judge import Array
from bench.peers import openvino
from bench.report import Score, Table, figure, summary
from bench.worker import Workers


def relative_error(results: list[Array], wanted: list[Array]) -> float:
    """Of the worst float output, as a share of its largest value. OpenVINO reorders outputs, so the nearest counts."""
    errors = [
        np.min([judge.distance(result, want, quantised=False) for result in results]) / np.abs(want).max()
        for want in wanted
        if want.dtype.kind == "f" and want.any()
    ]
    return float(np.max(errors, initial=0))


def race(entries: list[Entry], rules: Rules) -> tuple[list[Score], bool]:
    over_openvino: list[Score] = []
    over_float32: list[Score] = []

    def play(contest: Contest) -> list[str]:
        del contest.sides[contest.referee]
        ours = contest.add_ours("bf16", "--precision=bf16")
        contest.add_peer("OpenVINO", partial(openvino, precision="bf16"))
        contest.take_turns()
        float32_ms = contest.sides[OURS].warm_ms
        over_float32.append(Score.of(contest.job, float32_ms, float32_ms / ours.warm_ms))
        cells = [figure(float32_ms), figure(ours.warm_ms), f"{relative_error(ours.results, contest.wanted):.1e}"]
        if not (peer := contest.sides.get("OpenVINO")):
            return [*cells, ABSENT, ABSENT, ABSENT]
        over_openvino.append(Score.of(contest.job, peer.warm_ms, peer.warm_ms / ours.warm_ms))
        error = relative_error(peer.results, contest.wanted)
        return [*cells, figure(peer.warm_ms), f"{error:.1e}", str(over_openvino[-1])]

    table = Table(["nnferry float32, ms", "nnferry bf16, ms", "Error", "OpenVINO bf16, ms", "Error", "Speed-up"])
    with Workers() as workers:
        contests(table, entries, rules, workers, play, takes=lambda job: not job.quantised)
    table.notes += [
        "An error is the largest difference from the float32 result of the format's own runtime, over that result's"
        " largest value, in the worst output. Quantised models are left out."
    ]
    lines = {"Against OpenVINO's bf16": over_openvino, "Against nnferry's float32": over_float32}
    return over_openvino, table.close(summary(lines))
