"""Complex numbers, Fourier transforms and the audio front end."""

import io
import wave
from pathlib import Path

import numpy as np
import onnx_models
import pytest
import tensorflow as tf
from harness import (
    assert_close,
    call,
    check,
    check_graphdef,
    convert,
    freeze,
    nnferry,
    run_litert,
    run_nnferry,
    run_onnxruntime,
    sample,
)


def parts(z):
    return [tf.math.real(z), tf.math.imag(z)]


@pytest.mark.parametrize(("size", "length"), [(16, 16), (10, 32), (20, 8), (12, 12), (7, 7), (30, 31), (3, 1)])
def test_real_transform(rng, size, length):
    def build(x):
        spectrum = tf.signal.rfft(x, [length])
        return [*parts(spectrum), tf.abs(tf.reshape(spectrum, [-1]))]

    written = check(build, sample(rng, 2, 3, size), shapes=[[None, 3, size]], also=[[sample(rng, 1, 3, size)]])
    assert ("RFFT2D" in written) == (length in (8, 16, 32))


@pytest.mark.parametrize("name", ["fft", "ifft", "fft2d", "ifft2d", "irfft", "irfft2d"])
@pytest.mark.parametrize("shape", [(2, 4, 8), (1, 3, 6)])
def test_complex_transforms(rng, name, shape):
    def build(re, im):
        result = getattr(tf.signal, name)(tf.complex(re, im))
        return parts(result) if result.dtype.is_complex else result

    check(build, sample(rng, *shape), sample(rng, *shape))


def test_two_real_axes(rng):
    check(lambda x: parts(tf.signal.rfft2d(x, [4, 8])), sample(rng, 2, 3, 8))


def test_a_masked_spectrum_goes_back_to_sound(rng):
    def build(x, mask):
        spectrum = tf.transpose(tf.signal.stft(x, 24, 8, 32), [0, 2, 1])
        masked = tf.math.conj(spectrum * tf.cast(mask, tf.complex64)) / tf.exp(tf.complex(mask, -mask)) - spectrum
        return tf.signal.inverse_stft(tf.transpose(-masked, [0, 2, 1]), 24, 8, 32)

    check(build, sample(rng, 2, 100), sample(rng, 17, 1))


def test_a_long_odd_length_in_float64(rng):
    model, x = freeze(lambda x: parts(tf.signal.rfft(x)), [np.zeros(5003)]), {"x0": rng.standard_normal(5003)}
    wanted = np.fft.rfft(x["x0"])
    assert_close(run_nnferry(model.write(), x), {"y0": wanted.real, "y1": wanted.imag}, 1e-12)
    assert "RFFT" in nnferry("convert", model.write(), "converted.tflite", status=3)


@pytest.mark.parametrize(("window", "stride", "squared"), [(64, 32, True), (50, 21, False), (32, 40, True)])
def test_spectrogram_of_any_length(rng, window, stride, squared):
    def build(x):
        return call("AudioSpectrogram", x, window_size=window, stride=stride, magnitude_squared=squared)

    check(build, sample(rng, 300, 2), shapes=[[None, 2]], also=[[sample(rng, 64, 2)], [sample(rng, 171, 2)]])


def cepstrum(samples, rate):
    spectra = call("AudioSpectrogram", samples, window_size=200, stride=80, magnitude_squared=True)
    return call("Mfcc", spectra, rate, upper_frequency_limit=3800, filterbank_channel_count=20, dct_coefficient_count=9)


def test_cepstrum_at_a_constant_rate(rng):
    assert "CUSTOM:Mfcc" not in check(lambda x: cepstrum(x, 8000), sample(rng, 1000, 1))


def test_cepstrum_at_a_rate_that_is_fed(rng):
    feeds = {"x0": sample(rng, 1000, 2), "x1": np.array(11025, np.int32)}
    model = freeze(cepstrum, feeds.values())
    wanted = model.run(feeds)
    converted = convert(model.write(), "--no-verify")
    for got in run_nnferry(model.write(), feeds), run_litert(converted, feeds), run_nnferry(converted, feeds):
        assert_close(got, wanted)


def wav_bytes(samples, rate):
    with wave.open(content := io.BytesIO(), "wb") as file:
        file.setparams((samples.shape[1], 2, rate, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    return content.getvalue()


@pytest.mark.parametrize(("channels", "samples"), [(-1, -1), (1, 900), (3, 1200)])
def test_a_model_decodes_its_own_file(rng, channels, samples):
    def build(text):
        sound, rate = call("DecodeWav", text, desired_channels=channels, desired_samples=samples)
        return sound, cepstrum(sound, rate)

    content = wav_bytes(rng.integers(-32768, 32767, (1000, 2), np.int16), 8000)
    Path("sound.wav").write_bytes(content)
    model, feeds = freeze(build, [np.array(content, object)]), {"x0": content}
    nnferry("run", model.write(), "sound.wav", "-o", "outputs.npz")
    assert_close(dict(np.load("outputs.npz")), model.run(feeds))
    check_graphdef(model.write(), [(feeds, model.run(feeds))], flags=["sound.wav"])
    assert "DecodeWav" in nnferry("convert", model.write(), "converted.tflite", status=3)


@pytest.mark.parametrize("onesided", [0, 1])
def test_onnx_short_time_transform(rng, onesided):
    path = onnx_models.write(
        f"""(float[N, T, 1] x) => (float[N, F, B, 2] y) {{
            window = HannWindow(size)
            y = STFT<onesided = {onesided}>(x, step, window)
        }}""",
        size=np.array(16),
        step=np.array(6),
    )
    converted, rewritten = convert(path), convert(path, target="converted.onnx")
    for shape in (1, 40, 1), (3, 77, 1):
        feeds = {"x": sample(rng, *shape)}
        for got in run_nnferry(path, feeds), run_litert(converted, feeds), run_onnxruntime(rewritten, feeds):
            assert_close(got, run_onnxruntime(path, feeds))
