"""WAV files as recorders and editors save them, seen through a model that returns its input."""

import struct
from pathlib import Path

import numpy as np
import pytest
from command_line import ROOT, identity, nnferry
from scipy import signal
from scipy.io import wavfile

YAMNET = ROOT.parent / "shared/models/tflite/yamnet_audio.tflite"


def tone(rate, seconds=0.1, hertz=440):
    return 0.5 * np.sin(2 * np.pi * hertz * np.arange(round(rate * seconds)) / rate)


def write_wav(samples, rate=16000, kind="i2", extensible=False, size=None):
    samples = samples.reshape(len(samples), -1)
    width, channels = int(kind[1]), samples.shape[1]
    if kind[0] == "f":
        data = samples.astype(kind).tobytes()
    else:
        whole = np.round(samples * 2.0 ** (8 * width - 1)).astype("<i8") + (128 if width == 1 else 0)
        data = whole[..., None].view("u1")[..., :width].tobytes()
    coding, frame = 3 if kind[0] == "f" else 1, width * channels
    head = struct.pack("<HHIIHH", 0xFFFE if extensible else coding, channels, rate, rate * frame, frame, 8 * width)
    head += struct.pack("<HHIH14x", 22, 8 * width, 0, coding) if extensible else b""
    chunks = b"WAVELIST\3\0\0\0abc\0fmt " + struct.pack("<I", len(head)) + head
    chunks += b"data" + struct.pack("<I", size or len(data)) + data
    Path("sound.wav").write_bytes(b"RIFF" + struct.pack("<I", len(chunks)) + chunks)
    return "sound.wav"


def result(model, *arguments):
    nnferry("run", model, *arguments, "-o", "out.npz")
    return next(iter(np.load("out.npz").values()))


@pytest.mark.parametrize("kind", ["i1", "i2", "i3", "i4", "f4", "f8"])
@pytest.mark.parametrize("extensible", [False, True])
def test_every_coding_in_stereo(kind, extensible):
    stereo = np.stack([tone(16000) + 0.25, tone(16000) - 0.25], 1)
    got = result(identity([-1, -1]), write_wav(stereo, kind=kind, extensible=extensible))
    np.testing.assert_allclose(got, tone(16000)[None], atol=max(2.0 ** (1 - 8 * int(kind[1])), 1e-7))


@pytest.mark.parametrize("rate", [8000, 44100])
def test_another_rate_is_asked_for_and_resampled(rate):
    too_high = tone(rate, hertz=12000) if rate > 24000 else 0
    model, sound = identity([-1]), write_wav(tone(rate) + too_high, rate, "f4")
    assert "--sample-rate" in nnferry("run", model, sound, status=2)
    np.testing.assert_allclose(result(model, sound, "--sample-rate", 16000)[50:-50], tone(16000)[50:-50], atol=1e-3)


@pytest.mark.parametrize("rate", [8000, 11025, 22050, 44100, 48000])
@pytest.mark.parametrize("kind", ["i3", "f4"])
def test_a_chord_in_stereo_is_read_and_resampled_as_by_scipy(rate, kind):
    chord = np.stack([tone(rate, 0.2, 300) + tone(rate, 0.2, 2900) / 2, tone(rate, 0.2, 1700)], 1)
    sound = write_wav(chord, rate, kind)
    mono = wavfile.read(sound)[1].mean(1, dtype="f8") / (2**31 if kind == "i3" else 1)
    wanted = signal.resample_poly(mono, 16000, rate, window=("kaiser", 9))
    got = result(identity([-1]), sound, "--sample-rate", 16000)
    assert got.shape == wanted.shape
    np.testing.assert_allclose(got[50:-50], wanted[50:-50], atol=1e-3)


def test_a_recording_whose_header_was_never_finished_is_no_silence():
    whole = Path(write_wav(tone(16000))).read_bytes()
    at = whole.index(b"data") + 4
    Path("sound.wav").write_bytes(whole[:at] + bytes(4) + whole[at + 4 :])
    assert "no samples" in nnferry("run", identity([1600]), "sound.wav", status=2)


def test_other_kinds_of_sound_are_told_of_wav():
    Path("sound.mp3").write_bytes(b"ID3\4" + bytes(100))
    assert "WAV" in nnferry("run", identity([-1]), "sound.mp3", status=2)


def test_fixed_lengths():
    sound = write_wav(tone(16000), size=0xFFFFFFFF)
    padded = result(identity([1, 2000, 1], "DT_INT16"), sound)
    np.testing.assert_array_equal(padded.ravel(), np.pad(np.round(tone(16000) * 32768), (0, 400)))
    np.testing.assert_allclose(result(identity([1560]), sound), tone(16000)[:1560], atol=2e-5)
    assert "1600 samples" in nnferry("run", identity([800]), sound, status=2)
    assert "spectrogram" in nnferry("run", identity([1, 49, 40]), sound, status=2)
    assert "cut short" in nnferry("run", identity([-1]), write_wav(tone(16000), size=9000), status=2)


@pytest.mark.skipif(not YAMNET.exists(), reason="the published models are not beside the checkout")
def test_the_rate_comes_from_the_metadata():
    best = [result(YAMNET, write_wav(tone(rate, 1), rate)).argmax() for rate in (16000, 48000)]
    assert best[0] == best[1]
