"""libnbg_parser, called as C programs call it."""

import ctypes
import mmap
import random
import re
import struct
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from nbg_files import IMAGE, LAYOUTS, nbg, patched, published

ROOT = Path(__file__).resolve().parents[2]
SHARED_LIBRARY = ROOT / "build/lib/libnbg_parser.so"
FAILURE, FORMAT, INVALID_ARGUMENTS, NOT_SUPPORT = -1, -2, -3, -4
FIELDS = {"quant_format": 0, "data_format": 3, "fixed_point_pos": 4, "zero_point": 6, "buffer_type": 8}


@pytest.fixture(scope="module")
def library():
    return ctypes.CDLL(SHARED_LIBRARY)


def init(library, data):
    """The data ends at a page that cannot be read, at any alignment, and is gone before the first query."""
    room = -(-len(data) // mmap.PAGESIZE) * mmap.PAGESIZE
    with mmap.mmap(-1, room + mmap.PAGESIZE) as pages:
        pages[room - len(data) : room] = data
        end = ctypes.addressof(ctypes.c_char.from_buffer(pages)) + room
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(end), mmap.PAGESIZE, 0) == 0
        handle = ctypes.c_void_p()
        status = library.nbg_parser_init(ctypes.c_void_p(end - len(data)), len(data), ctypes.byref(handle))
    assert (status == 0) == bool(handle)
    return status, handle


def query(call, *key, size=4):
    """The bytes, or the status of a failure. Nothing is written past `size`, nor on a failure."""
    value = ctypes.create_string_buffer(b"\xee" * 128, 128)
    status = call(*key, value, size)
    assert set(value.raw[0 if status else size :]) == {0xEE}
    return status or value.raw[:size]


def number(call, *key):
    return struct.unpack("i", query(call, *key))[0]


def name(call, *key, prop):
    size = number(call, *key, 128 + prop)
    assert query(call, *key, prop, size=size - 1) == FAILURE
    text = query(call, *key, prop, size=size)
    assert text[-1] == 0
    return text[:-1].decode(errors="replace")


def ports(library, handle, side):
    call, found = getattr(library, f"nbg_parser_query_{side}"), []
    for i in range(number(library.nbg_parser_query_network, handle, 1 if side == "input" else 2)):
        rank = number(call, handle, i, 1)
        dims = struct.unpack_from(f"{rank}I", query(call, handle, i, 2, size=24))
        scale = struct.unpack("f", query(call, handle, i, 5))[0]
        fields = {field: number(call, handle, i, prop) for field, prop in FIELDS.items()}
        found.append({"name": name(call, handle, i, prop=7), "dims": list(dims), "scale": scale, **fields})
    return found


@pytest.mark.parametrize("version", LAYOUTS, ids=hex)
def test_every_layout(library, version):
    _, handle = init(library, nbg(version=version))
    assert name(library.nbg_parser_query_network, handle, prop=0) == "net"
    assert number(library.nbg_parser_query_network, handle, 3) == 0x88
    stored = {"quant_format": 2, "data_format": 3, "fixed_point_pos": -71, "zero_point": -128, "buffer_type": 0}
    port_name = "input[0]" if version >= 4 else "dummy_name"
    assert ports(library, handle, "input") == [{"name": port_name, "dims": [3, 5, 4, 1], "scale": 0.25, **stored}]
    assert [port["dims"] for port in ports(library, handle, "output")] == [[4, 6, 1], [6, 1]]
    assert library.nbg_parser_destroy(handle) == 0


def test_names_need_no_nul(library):
    _, handle = init(library, nbg([replace(IMAGE, name="i" * 64)], name="n" * 64))
    assert name(library.nbg_parser_query_network, handle, prop=0) == "n" * 64
    assert name(library.nbg_parser_query_input, handle, 0, prop=7) == "i" * 64


def test_bad_queries(library, capfd):
    _, handle = init(library, nbg())
    network, output = library.nbg_parser_query_network, library.nbg_parser_query_output
    for call, *index in (network,), (output, 0):
        assert query(call, None, *index, 1) == call(handle, *index, 1, None, 4) == FAILURE
        assert query(call, handle, *index, 99) == INVALID_ARGUMENTS
        assert query(call, handle, *index, 99, size=0) == FAILURE
        assert query(call, handle, *index, 3, size=3) == FAILURE
        assert query(call, handle, *index, 1, size=8)[4:] == b"\xee" * 4
    assert query(output, handle, 0, 2, size=11) == FAILURE
    assert query(output, handle, 2, 1) == query(library.nbg_parser_query_input, handle, 1, 1) == INVALID_ARGUMENTS
    assert library.nbg_parser_destroy(None) == 0
    ctypes.CDLL(None).fflush(None)
    assert capfd.readouterr() == ("", "")


def test_bad_files(library):
    whole = nbg()
    assert library.nbg_parser_init(None, 9, ctypes.byref(ctypes.c_void_p())) == INVALID_ARGUMENTS
    assert library.nbg_parser_init(whole, len(whole), None) == INVALID_ARGUMENTS
    assert init(library, b"RKNN" + whole[4:])[0] == FAILURE
    assert init(library, patched(whole, 4, 0x20000))[0] == NOT_SUPPORT
    assert init(library, nbg([replace(IMAGE, shape=(1,) * 7)]))[0] == FORMAT
    assert init(library, patched(whole, 376, 2**32 - 116))[0] == FORMAT  # offset + size is 0 in 32 bits
    for count in 76, 80, 84, 88:
        assert init(library, patched(whole, count, 2**30))[0] == FORMAT


@pytest.mark.parametrize("version", LAYOUTS, ids=hex)
def test_damage_never_reads_past_the_end(library, version):
    rng, whole = random.Random(version), nbg(version=version)
    assert [init(library, whole[:size])[0] for size in range(len(whole))] == [FAILURE] * 4 + [FORMAT] * (len(whole) - 4)
    opened = 0
    for _ in range(200):
        word = rng.choice([rng.randrange(8), rng.randrange(2048), rng.randrange(2**32)])
        status, handle = init(library, patched(whole, rng.randrange(len(whole) // 4) * 4, word))
        if status == 0:
            opened += len(ports(library, handle, "input"))
            library.nbg_parser_destroy(handle)
    assert opened > 0


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_it_is_small_and_stands_alone():
    assert SHARED_LIBRARY.stat().st_size < 100_000
    assert re.findall(r"NEEDED.*\[(.*)\]", output_of("readelf", "-d", SHARED_LIBRARY)) == ["libc.so.6"]
    exported = output_of("nm", "-D", "--defined-only", "--format=just-symbols", SHARED_LIBRARY).split()
    calls = "destroy", "init", "query_input", "query_network", "query_output", "version"
    assert exported == [f"nbg_parser_{call}" for call in calls]


@pytest.mark.parametrize("linking", ["-l:libnbg_parser.so", "-l:libnbg_parser.a"])
def test_the_docs_program_builds_as_c_against_the_installed_component(tmp_path, linking):
    output_of("cmake", "--install", ROOT / "build", "--component", "nbg_parser", "--prefix", tmp_path)
    installed = {path.name: path.parent for path in tmp_path.rglob("*.*")}
    assert sorted(installed) == ["libnbg_parser.a", "libnbg_parser.so", "nbg_parser.h"]
    source, program, model = tmp_path / "main.c", tmp_path / "main", tmp_path / "model.nb"
    source.write_text(re.search(r"```c\n(.*?)```", (ROOT / "docs/nbg.md").read_text(), re.DOTALL)[1])
    folder = installed["libnbg_parser.so"]
    flags = "-std=c89", "-Wall", "-Werror", f"-I{installed['nbg_parser.h']}", f"-L{folder}", f"-Wl,-rpath,{folder}"
    output_of("gcc", *flags, source, linking, "-o", program)
    model.write_bytes(nbg())
    assert output_of(program, model) == "input[0] has 4 axes\n"


def test_the_version_is_the_vendors(library):
    assert library.nbg_parser_version() == 0x010102


@pytest.mark.parametrize(("path", "known"), published())
def test_published_files(library, path, known):
    _, handle = init(library, path.read_bytes()[known.get("nbg_offset", 0) :][: known.get("nbg_size")])
    assert name(library.nbg_parser_query_network, handle, prop=0) == known["network_name"]
    for side in "input", "output":
        for found, stored in zip(ports(library, handle, side), known[f"{side}s"], strict=True):
            assert found == {field: stored[field] for field in found}
