"""Writes standard Keras networks with seeded weights, each as a frozen GraphDef and as TensorFlow's own TFLite file.

usage: python -m bench.networks FOLDER
"""

import sys
from contextlib import redirect_stdout
from pathlib import Path

NETWORKS = ["MobileNetV2", "EfficientNetB0", "ResNet50"]
SHAPE = (1, 224, 224, 3)


def write(name: str, graph_file: Path, tflite_file: Path) -> None:
    # These take seconds, and are not needed once the files exist.
    import keras
    import tensorflow as tf
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    keras.utils.set_random_seed(0)
    network = getattr(keras.applications, name)(weights=None)
    # Without real batch norm statistics, activations fade into denormal numbers, which would distort the timings.
    for layer in network.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
    network(tf.random.uniform((2, *SHAPE[1:])), training=True)

    function = tf.function(lambda image: network(image, training=False), autograph=False)
    frozen = convert_variables_to_constants_v2(function.get_concrete_function(tf.TensorSpec(SHAPE, name="image")))
    graph_file.write_bytes(frozen.graph.as_graph_def().SerializeToString())
    converter = tf.compat.v1.lite.TFLiteConverter.from_frozen_graph(
        str(graph_file), ["image"], [frozen.outputs[0].op.name]
    )
    tflite_file.write_bytes(converter.convert())


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name in NETWORKS:
        graph_file, tflite_file = folder / f"{name.lower()}.pb", folder / f"{name.lower()}.tflite"
        if not (graph_file.exists() and tflite_file.exists()):
            with redirect_stdout(sys.stderr):  # Standard output is for the table.
                print(f"Building {name} in {folder}")
                write(name, graph_file, tflite_file)


if __name__ == "__main__":
    main()
