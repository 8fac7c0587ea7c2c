"""Operators on strings."""

from pathlib import Path

import numpy as np
import onnx
import pytest
import tensorflow as tf
from harness import call, convert, freeze, nnferry
from text_harness import check_file, check_text, run_written, words

PB = ("pb",)


def random_texts(rng, count, alphabet="abZ ,\t\né", longest=9):
    return words(*["".join(rng.choice(list(alphabet), rng.integers(longest))) for _ in range(count)])


def test_hash_of_each_length(rng):
    texts = np.array([bytes(rng.integers(1, 256, length).astype(np.uint8)) for length in range(300)])
    check_text(lambda x: [tf.strings.to_hash_bucket_fast(x, n) for n in (5000, 2**63 - 1)], texts, targets=PB)


def test_case_space_and_length(rng):
    def build(x):
        return [f(x) for f in (tf.strings.lower, tf.strings.upper, tf.strings.strip, tf.strings.length)] + [
            tf.strings.length(x, unit="UTF8_CHAR")
        ]

    check_text(build, random_texts(rng, 60, "azAZ@[`{ \t\v\f\r\néÉ").reshape(6, 10), targets=PB)


def test_splitting(rng):
    def build(x):
        old = [call("StringSplit", x, by, skip_empty=skip) for by in ("", " ", ", \t") for skip in (False, True)]
        new = [call("StringSplitV2", x, by, maxsplit=most) for by in ("", " ", "a ", "aa") for most in (-1, 0, 1, 2)]
        return [list(results) for results in old + new]

    check_text(build, random_texts(rng, 200, "aab  ,\té"), also=[[words("")], [words()]], targets=PB)


def test_ngrams(rng):
    def build(tokens, splits):
        settings = [(widths, pad, short) for widths in ([1], [2, 3], [5]) for pad in (0, 1, -1) for short in (0, 1)]
        pads = {"separator": "|", "left_pad": "<", "right_pad": ">>"}
        return [
            list(
                call(
                    "StringNGrams", tokens, splits, ngram_widths=w, pad_width=p, preserve_short_sequences=s > 0, **pads
                )
            )
            for w, p, s in settings
        ]

    nothing = [words(), np.zeros(3, np.int64)]
    check_text(build, random_texts(rng, 12), np.array([0, 0, 1, 3, 3, 6, 12]), also=[nothing], targets=PB)


def test_numbers_in_strings():
    def build(whole, real):
        return [tf.strings.to_number(whole, t) for t in (tf.int32, tf.int64)] + [
            tf.strings.to_number(real, t) for t in (tf.float32, tf.float64)
        ]

    check_text(
        build, words("0", " -17 ", "+007", "2147483647"), words("1.5", " -2e-3", ".5", "+4.", "-inf"), targets=PB
    )


@pytest.mark.parametrize("text", ["", "1.5", "12a", "2147483648", "+-1"])
def test_what_is_no_number_fails(text):
    path = freeze(lambda x: tf.strings.to_number(x, tf.int32), [words(text)]).write()
    np.save("x.npy", words(text))
    assert "is no decimal number" in nnferry("run", path, "x.npy", status=2)


def test_joining_and_digits(rng):
    def build(x, y, n):
        return tf.strings.join([x, "!", y, tf.as_string(n), tf.as_string(n > 0)], "--"), tf.strings.join([y, x])

    numbers = np.array([0, -5, 2**63 - 1, -(2**63)])
    check_text(build, random_texts(rng, 4), random_texts(rng, 4), numbers, targets=("pb", "onnx"))


def test_regular_expressions(rng):
    texts = random_texts(rng, 50)
    check_text(lambda x: tf.strings.regex_full_match(x, r"\pL+\s?.*"), texts, targets=("pb", "onnx"))
    check_text(
        lambda x: [tf.strings.regex_replace(x, r"(a|é)(b*)|^", r"\2<\1>", everywhere) for everywhere in (False, True)],
        texts,
        targets=PB,
    )


def test_comparing_and_moving():
    def build(x, i):
        names = tf.gather(["zero", "", "twö"], i)
        return tf.equal(x, names), tf.not_equal(x, ""), tf.tile(x[None], [2, 1]), x[1:], names

    check_text(build, words("zero", "", "two"), np.array([0, 1, 2], np.int32))
    check_text(
        lambda x: [tf.where(tf.equal(x, "a"), "yes", x), tf.concat([x, ["end"]], 0)],
        words("a", "b", ""),
        targets=("pb", "onnx"),
    )


def test_what_needs_unicode_tables_or_float_formats_is_refused():
    path = freeze(lambda x, y: [tf.strings.lower(x, "utf-8"), tf.as_string(y)], [words("É"), np.ones(1)]).write()
    refusal = nnferry("convert", path, "out.pb", status=3)
    assert "StringLower: only the case of ASCII" in refusal
    assert "AsString: only integers" in refusal


def test_decoders_of_inputs_are_refused_with_the_way_round_them():
    def build(x):
        features = tf.io.parse_example(x, {"picture": tf.io.FixedLenFeature([], tf.string)})
        return tf.io.decode_gif(features["picture"][0])

    refusal = nnferry("convert", freeze(build, [words("")]).write(), "out.pb", status=3)
    assert all(part in refusal for part in ("ParseExampleV2", "DecodeGif", "--inputs"))


def test_run_prints_strings_on_one_line_and_without_control_bytes():
    texts = np.array([b'a\n"b"', b"\x1b[2J\xff", "é".encode(), b"x" * 100])
    np.save("x.npy", texts)
    printed = nnferry("run", freeze(lambda x: x, [texts]).write(), "x.npy")
    assert printed.splitlines()[1].endswith(r'"a\n\"b\"" "\x1b[2J\xff" "é" "' + "x" * 60 + '"...')


def test_compare_and_the_check_make_up_strings():
    lower, upper = (
        freeze(f, [words("a", "b", "c")]).write(f"{i}.pb") for i, f in enumerate([tf.strings.lower, tf.strings.upper])
    )
    assert "not verified" not in nnferry("convert", lower, "out.pb")
    nnferry("compare", lower, "out.pb")
    nnferry("compare", lower, upper, status=1)


def test_strings_read_back_from_tflite_and_onnx():
    feeds = {"x0": words("b", "a"), "x1": np.array([1, 0], np.int32)}
    model = freeze(lambda x, i: [tf.gather(["a", "b"], i), tf.equal(x, "a")], feeds.values())
    for target in ("source.tflite", "source.onnx"):
        check_file(convert(model.write(), target=target), [(feeds, model.run(feeds))])


def test_onnx_concat_broadcasts():
    text = """<ir_version: 9, opset_import: ["" : 20]>
        g (string[N, 1] a, string[3] b) => (string[N, 3] y) {y = StringConcat(a, b)}"""
    onnx.save(onnx.parser.parse_model(text), path := Path("model.onnx"))
    feeds = {"a": words("x", "y").reshape(2, 1), "b": words("1", "", "3")}
    check_file(path, [(feeds, run_written(path, feeds, ["y"]))], ("pb", "onnx"))
