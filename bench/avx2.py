"""Races with the instruction set capped at AVX2, and sets large products beside the core's arithmetic limit."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from bench.command import ROOT, output_of
from bench.contest import OURS, Contest, Rules
from bench.corpus import Entry
from bench.inference import ABSENT, MnnColumns, contests, fastest_peer
from bench.peers import openvino
from bench.report import Score, Table, figure, summary
from bench.worker import Workers

CAPS = {"NNFERRY_MAX_ISA": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2"}
UNCAPPED = ["LiteRT", "ONNX Runtime"]
PRODUCTS = [(1024, 1024, 1024), (3136, 576, 256)]  # rows, depth and columns


def take_capped_turns(contest: Contest) -> None:
    if contest.referee in UNCAPPED:
        del contest.sides[contest.referee]
    contest.add_peer("OpenVINO", openvino)
    contest.take_turns()


def write_product(path: Path, rows: int, depth: int, columns: int) -> None:
    from onnx import TensorProto, helper, numpy_helper, save

    weights = numpy_helper.from_array(np.random.default_rng(0).standard_normal((depth, columns), np.float32), "w")
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, [rows, depth])
    y = helper.make_tensor_value_info("y", TensorProto.FLOAT, [rows, columns])
    graph = helper.make_graph([helper.make_node("MatMul", ["x", "w"], ["y"])], "product", [x], [y], [weights])
    save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path)


def shares_of_limit(rounds: int, workers: Workers) -> list[str]:
    """A share beyond the limit shows that a cap does not hold."""
    with TemporaryDirectory() as folder:
        program, model = Path(folder, "limit"), Path(folder, "product.onnx")
        output_of("gcc", "-O2", "-mavx2", "-mfma", ROOT / "bench/avx2_limit.c", "-o", program)
        limit = max(float(output_of(program)) for _ in range(rounds))
        lines = [f"One core's limit in float32 with AVX2, as measured: {figure(limit)} GFLOP/s."]
        for sizes in PRODUCTS:
            write_product(model, *sizes)
            contest = Contest(Entry(model).job(), Rules(1, rounds), workers, Path(folder))
            take_capped_turns(contest)
            rates = {name: 2e-6 * np.prod(sizes) / side.warm_ms for name, side in contest.sides.items()}
            shares = ", ".join(f"{name} {figure(rate)} GFLOP/s ({rate / limit:.0%})" for name, rate in rates.items())
            lines.append(f"A product of {'x'.join(map(str, sizes))} on one core: {shares}.")
    return lines


def race(entries: list[Entry], rules: Rules, mnn_cache: Path) -> tuple[list[Score], bool]:
    os.environ.update(CAPS)
    scores: list[Score] = []

    def play(contest: Contest) -> list[str]:
        over_mnn.enter(contest)
        take_capped_turns(contest)
        ours_ms = contest.sides[OURS].warm_ms
        if (fastest := fastest_peer(contest)) is None:
            return [ABSENT, ABSENT, figure(ours_ms), ABSENT, *over_mnn.cells(contest)]
        peer_ms = contest.sides[fastest].warm_ms
        scores.append(Score.of(contest.job, peer_ms, peer_ms / ours_ms))
        return [fastest, figure(peer_ms), figure(ours_ms), str(scores[-1]), *over_mnn.cells(contest)]

    with Workers() as workers:
        over_mnn = MnnColumns(entries, mnn_cache, workers)
        shares = shares_of_limit(rules.rounds, workers)
        table = Table(["Fastest capped peer", "Peer, ms", "nnferry, ms", "Speed-up", *MnnColumns.HEADINGS])
        contests(table, entries, rules, workers, play)
    table.notes += [
        f"The caps: {', '.join(f'`{name}={value}`' for name, value in CAPS.items())}. The second is for OpenVINO and"
        f" TensorFlow. {' and '.join(UNCAPPED)} have no such setting, and are not timed.",
        "OpenVINO's float products with constant weights escape the cap, which favours it on models with dense layers.",
        MnnColumns.NOTE,
    ]
    lines = {"Warm run": scores, "Quantised models alone": [score for score in scores if score.quantised]}
    return scores, table.close([*summary(lines | {"Against MNN": over_mnn.scores}), *shares])
