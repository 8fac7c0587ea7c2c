"""The Go and Rust bindings of TensorFlow, unmodified. Each program runs on our library and on TensorFlow's."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
OURS = ROOT / "build/lib"
REAL = os.environ.get("LIBTENSORFLOW_PREFIX")
PUBLISHED = ROOT.parent / "shared/models/tensorflow/kws_dscnn_savedmodel"
SHAPE = [3, 49, 10, 1]

pytestmark = pytest.mark.skipif(not REAL, reason="runs by ./dev test --clients")


def output_of(*command, cwd=None, **environment):
    done = subprocess.run(command, cwd=cwd, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def flags(kind):
    return output_of("pkg-config", kind, "tensorflow", PKG_CONFIG_PATH=str(OURS / "pkgconfig")).strip()


def go_client():
    program = ROOT / "build/clients/go"
    environment = {"CGO_CFLAGS": flags("--cflags"), "CGO_LDFLAGS": flags("--libs")}
    output_of("go", "build", "-buildvcs=false", "-o", program, cwd=HERE / "go", **environment)
    return program


def rust_client():
    # Where pkg-config finds nothing, the crate downloads TensorFlow.
    assert "-ltensorflow" in flags("--libs")
    folder = ROOT / "build/clients/rust"
    command = ["nice", "cargo", "build", "--locked", "--jobs=1", "--target-dir", folder]
    output_of(*command, cwd=HERE / "rust", PKG_CONFIG_PATH=str(OURS / "pkgconfig"))
    return folder / "debug/client"


@pytest.fixture(scope="module", params=[go_client, rust_client])
def client(request):
    return request.param()


def published(folder):
    if not PUBLISHED.exists():
        pytest.skip(f"{PUBLISHED} is absent")
    shutil.copytree(PUBLISHED, folder)


def generated(folder):
    import tensorflow as tf

    random = np.random.default_rng(1)
    model = tf.Module()
    model.filter = tf.Variable(random.normal(size=[3, 3, 1, 12]), dtype=tf.float32)
    model.serve = tf.function(
        lambda x: tf.nn.softmax(tf.reduce_mean(tf.nn.relu(tf.nn.conv2d(x, model.filter, 2, "SAME")), [1, 2])),
        input_signature=[tf.TensorSpec([None, *SHAPE[1:]])],
    )
    tf.saved_model.save(model, folder, model.serve)


@pytest.mark.parametrize("write_model", [generated, published])
def test_a_client_gets_the_same_results_from_both_libraries(client, write_model, tmp_path):
    write_model(tmp_path / "model")
    np.random.default_rng(0).normal(size=SHAPE).astype(np.float32).tofile(tmp_path / "input")
    command = [client, tmp_path / "model", tmp_path / "input", *map(str, SHAPE)]
    (our_version, our_built, our_scores), (version, built, scores) = (
        map(json.loads, output_of(*command, LD_LIBRARY_PATH=str(library)).splitlines())
        for library in (OURS, Path(REAL, "lib"))
    )
    assert "nnferry" in our_version and "nnferry" not in version
    assert np.ravel(our_built).tolist() == np.ravel(built).tolist() == [31, 0]
    assert np.size(scores) == 36
    np.testing.assert_allclose(our_scores, scores, rtol=1e-4, atol=1e-6)
