"""Each release of TFLite that is installed judges the files that are fitted to it, and what `inspect` says of it."""

import contextlib

import pytest
from fitting import BUILDERS, MODELS, RELEASES, assert_alike, expected, fit, installed, run_fitted
from harness import inspect
from runtimes import RuntimeFailure, run_in
from tflite_models import OPERATOR_NAMES, Model, schema


@pytest.mark.parametrize(("name", "kind"), MODELS)
def test_a_fitted_file_computes_the_same_in_its_release_and_the_last(rng, name, kind):
    m = Model(rng, kind)
    BUILDERS[name](m)
    wanted = expected(m, name)
    for release in installed():
        if printed := fit(m.write(), f"tflite:{release}"):
            for judge in (release, installed()[-1]):
                assert_alike(m, name, run_fitted(f"tflite:{judge}", printed, [m.feeds.values()] * 2), wanted)


def loads(release, path):
    with contextlib.suppress(RuntimeFailure):
        return run_in(f"tflite:{release}", path, []) == []
    return False


@pytest.mark.parametrize("code", OPERATOR_NAMES, ids=OPERATOR_NAMES.get)
def test_inspect_knows_from_which_release_on_each_version_loads(rng, code):
    if OPERATOR_NAMES[code] == "CUSTOM":
        return
    m = Model(rng)
    m.graph.outputs = [m.input([1])]
    for version in range(1, 16):
        m.file.operatorCodes = [schema.OperatorCodeT(min(code, 127), None, version, code)]
        oldest = inspect(m.write())["oldest_release"]
        first = RELEASES.index(oldest) if oldest in RELEASES else len(RELEASES)
        for release in set(installed()) & set(RELEASES[max(first - 1, 0) :]):
            assert loads(release, m.write()) == (RELEASES.index(release) >= first), (version, release)
        if oldest is None and version > 1:
            return
