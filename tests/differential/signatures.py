"""TensorFlow's operators in the notation of Signature. Run it to rewrite the list of those outside the table."""

import json
import re
from pathlib import Path

import tensorflow as tf
from harness import nnferry
from tensorflow.python.framework import op_def_registry

SIGNATURES = Path(__file__).resolve().parents[2] / "src/tensorflow/signatures.inc"
HEADING = (
    "// TensorFlow's operators that can be built but are not run here. Written by tests/differential/signatures.py."
)
LEFT_OUT = re.compile("TPU|Xla|Nccl|Cudnn|Collective|Dataset|Experimental|BoostedTrees|Debug")


def describe_arguments(arguments):
    def describe(argument):
        dtype = argument.type_attr or argument.type_list_attr or tf.as_dtype(argument.type).name
        return f"{argument.name}: {argument.number_attr + ' * ' if argument.number_attr else ''}{dtype}"

    return ", ".join(map(describe, arguments))


def describe_attribute(attribute):
    value = attribute.default_value
    kind = value.WhichOneof("value")
    if kind is None:
        return f"{attribute.name}: {attribute.type}"
    default = {
        "b": lambda: str(value.b).lower(),
        "i": lambda: value.i,
        "f": lambda: f"{value.f:g}",
        "s": lambda: f"'{value.s.decode()}'",
        "type": lambda: tf.as_dtype(value.type).name,
        "shape": lambda: "unknown" if value.shape.unknown_rank else value.shape,
        "list": lambda: [*value.list.i, *(float(f"{real:g}") for real in value.list.f)],
    }[kind]()
    return f"{attribute.name}: {attribute.type} = {default}"


def can_be_stated(attribute):
    """The others are left out, and so are optional."""
    value = attribute.default_value
    kind = value.WhichOneof("value")
    return (
        kind in (None, "b", "i", "f")
        or (kind == "s" and re.fullmatch(rb"[ -:<-~]*", value.s))
        or (kind == "type" and value.type != 0)
        or (kind == "shape" and value.shape.unknown_rank)
        or (kind == "list" and all(field.name in ("i", "f") for field, _ in value.list.ListFields()))
    )


def line_for(name):
    definition = op_def_registry.get(name)
    arguments = " -> ".join(map(describe_arguments, (definition.input_arg, definition.output_arg))).strip()
    attributes = map(describe_attribute, filter(can_be_stated, definition.attr))
    # The arguments imply these.
    implied = {f"{argument.type_attr}: type" for argument in [*definition.input_arg, *definition.output_arg]}
    return json.dumps("; ".join([f"{name} {arguments}", *(text for text in attributes if text not in implied)]) + "\n")


def wanted_operators():
    table = {row["name"] for row in json.loads(nnferry("operators", "--json")) if row["format"] == "graphdef"}
    names = (name for name in dir(tf.raw_ops) if op_def_registry.get(name) and not LEFT_OUT.search(name))
    return sorted(set(names) - table)


if __name__ == "__main__":
    SIGNATURES.write_text("\n".join([HEADING, *map(line_for, wanted_operators())]) + "\n")
