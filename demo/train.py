"""Trains the demo's digit classifier and writes digits.pb, labels.txt and seven.png next to this script.

The data is scikit-learn's copy of the test set of "Optical Recognition of Handwritten Digits", created by E. Alpaydin
(July 1998): https://archive.ics.uci.edu/ml/datasets/Optical+Recognition+of+Handwritten+Digits
See E. Alpaydin, C. Kaynak (1998), Cascading Classifiers, Kybernetika.

Run it with `./dev train`.
"""

from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

SEED = 0
EPOCHS = 20
BATCH = 32
LABELS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
KERNELS = {"stem": (3, 3, 1, 16), "depthwise": (3, 3, 16, 1), "pointwise": (1, 1, 16, 32), "dense": (512, 10)}

Images: TypeAlias = NDArray[np.float32]
Weights: TypeAlias = dict[str, tf.Tensor]


def initial_weights(random: np.random.Generator) -> Weights:
    weights = {"dense/bias": np.zeros(len(LABELS))}
    for layer, shape in KERNELS.items():
        weights[f"{layer}/kernel"] = random.normal(0, np.sqrt(2 / np.prod(shape[:-1])), shape)
    for layer, channels in {"stem": 16, "depthwise": 16, "pointwise": 32}.items():
        weights[f"{layer}/scale"] = np.ones(channels)
        weights[f"{layer}/offset"] = np.zeros(channels)
    return {name: tf.Variable(value, dtype=tf.float32) for name, value in weights.items()}


def logits(image: tf.Tensor, weights: Weights, statistics: Weights, *, training: bool) -> tf.Tensor:
    """Training stores each batch norm's mean and variance in `statistics`; inference reads them from there."""

    def block(layer: str, convolve: Callable[..., tf.Tensor], x: tf.Tensor) -> tf.Tensor:
        x = convolve(x, weights[f"{layer}/kernel"], [1, 1, 1, 1], "SAME", name=f"{layer}/conv")
        x, mean, variance = tf.compat.v1.nn.fused_batch_norm(
            x,
            weights[f"{layer}/scale"],
            weights[f"{layer}/offset"],
            None if training else statistics[f"{layer}/mean"],
            None if training else statistics[f"{layer}/variance"],
            is_training=training,
            name=f"{layer}/batch_norm",
        )
        if training:
            statistics.update({f"{layer}/mean": mean, f"{layer}/variance": variance})
        return tf.nn.relu(x, name=f"{layer}/relu")

    x = block("stem", tf.nn.conv2d, image)
    x = block("depthwise", tf.nn.depthwise_conv2d, x)
    x = block("pointwise", tf.nn.conv2d, x)
    x = tf.nn.max_pool2d(x, 2, 2, "VALID", name="pool")
    x = tf.reshape(x, [-1, KERNELS["dense"][0]], name="flatten")
    x = tf.matmul(x, weights["dense/kernel"], name="dense/matmul")
    return tf.nn.bias_add(x, weights["dense/bias"], name="logits")


def train(images: Images, digits: NDArray[np.int64]) -> Weights:
    """The weights, and the batch norms' statistics over the whole training set."""
    random = np.random.default_rng(SEED)
    weights = initial_weights(random)
    variables = list(weights.values())
    optimizer = tf.compat.v1.train.AdamOptimizer(0.003)

    def step(batch: tf.Tensor, truth: tf.Tensor) -> None:
        with tf.GradientTape() as tape:
            scores = logits(batch, weights, {}, training=True)
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(truth, scores))
        optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables, strict=True))

    compiled_step = tf.function(step, autograph=False)
    for _ in range(EPOCHS):
        for rows in np.array_split(random.permutation(len(images)), len(images) // BATCH):
            compiled_step(images[rows], digits[rows])

    statistics: Weights = {}
    logits(images, weights, statistics, training=True)
    return weights | statistics


def freeze(trained: Weights) -> tf.compat.v1.GraphDef:
    values = {name: tensor.numpy() for name, tensor in trained.items()}
    graph = tf.Graph()
    with graph.as_default():
        image = tf.compat.v1.placeholder(tf.float32, [None, 8, 8, 1], name="image")
        constants = {name: tf.constant(value, name=name) for name, value in values.items()}
        tf.nn.softmax(logits(image, constants, constants, training=False), name="probabilities")
    # TensorFlow's helpers leave unused constants behind, which a reader would take for outputs.
    return tf.compat.v1.graph_util.extract_sub_graph(graph.as_graph_def(), ["probabilities"])


def main() -> None:
    tf.config.threading.set_intra_op_parallelism_threads(1)  # The order of sums, and so the weights, depend on it.
    data = load_digits()
    images = (data.images / 16).astype(np.float32)[..., np.newaxis]
    train_images, held_out, train_digits, truth = train_test_split(
        images, data.target, test_size=0.2, stratify=data.target, random_state=SEED
    )

    graph = freeze(train(train_images, train_digits))
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.import_graph_def(graph, name="")
        correct = session.run("probabilities:0", {"image:0": held_out}).argmax(axis=1) == truth
    print(f"held-out accuracy: {correct.mean():.1%} ({correct.sum()} of {len(correct)})")

    folder = Path(__file__).parent
    (folder / "digits.pb").write_bytes(graph.SerializeToString(deterministic=True))
    (folder / "labels.txt").write_text("\n".join(LABELS) + "\n")
    seven = np.round(held_out[truth == 7][0, :, :, 0] * 255).astype(np.uint8)
    Image.fromarray(seven).resize((128, 128), Image.Resampling.NEAREST).save(folder / "seven.png")


if __name__ == "__main__":
    main()
