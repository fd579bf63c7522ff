"""The command against NumPy. $RESTRIDE is the command, and $SHARED holds the reference data."""

import hashlib
import io
import json
import os
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest

RESTRIDE = os.environ["RESTRIDE"]
DATA = Path(os.environ["SHARED"], "data")
MANIFEST = json.loads((DATA / "npy/manifest.json").read_text())
CHELSEA = DATA / "real/chelsea_uint8.npy"


def run(*arguments):
    return subprocess.run([RESTRIDE, *map(str, arguments)], capture_output=True)


def output(*arguments):
    result = run(*arguments)
    assert (result.returncode, result.stderr) == (0, b"")
    return result.stdout


def saved(array, order="C"):
    """The file that NumPy writes."""
    file = io.BytesIO()
    np.save(file, np.asarray(array, order=order))
    return file.getvalue()


def entries(loadable):
    chosen = [entry for entry in MANIFEST if (entry["expect"] == "load") == loadable]
    return pytest.mark.parametrize("entry", chosen, ids=lambda entry: entry["file"])


def test_the_manifest_lists_every_file():
    files = {str(path.relative_to(DATA / "npy")) for path in DATA.glob("npy/**/*.npy")}
    assert files and files == {entry["file"] for entry in MANIFEST}


@entries(loadable=True)
@pytest.mark.parametrize("order", "CF")
def test_a_file_matches_its_manifest(entry, order, tmp_path):
    source, target = DATA / "npy" / entry["file"], tmp_path / "out.npy"
    expected = entry[f"sha256_{order.lower()}_order"]
    raw = output("convert", source, "-", "--to", "raw", "--order", order)
    assert hashlib.sha256(raw).hexdigest() == expected

    output("convert", source, target, "--order", order)
    loaded = np.load(target)
    assert (loaded.dtype, list(loaded.shape)) == (np.dtype(entry["descr"]), entry["shape"])
    assert loaded.flags[order] and hashlib.sha256(loaded.tobytes(order)).hexdigest() == expected


@entries(loadable=False)
def test_a_file_of_objects_is_refused(entry, tmp_path):
    result = run("convert", DATA / "npy" / entry["file"], tmp_path / "out.npy")
    assert result.returncode == 1 and b"Python objects" in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.filterwarnings("ignore:Stored array in format")
@pytest.mark.parametrize("shape", [(), (3,), (0, 4), (2, 3, 4)])
@pytest.mark.parametrize(
    "dtype",
    [
        ">u2",
        "<U3",
        "S5",
        "V7",
        "<M8[25s]",
        "longdouble",
        [("a", "u1"), ("b", "<f8")],
        [("λ", "<f4"), ("it's", "u1")],
        [("é", [("inner", ">i2", (2, 3))]), (("title", "name"), "?")],
        {"names": ["a", "b"], "formats": ["u1", "<f8"], "offsets": [1, 8], "itemsize": 24},
        [(f"field{number}", "u1") for number in range(5000)],
    ],
)
def test_numpy_would_write_the_same_file(dtype, shape, tmp_path):
    dtype, path = np.dtype(dtype), tmp_path / "both.npy"
    items = np.random.default_rng(0).integers(256, size=(*shape, dtype.itemsize), dtype="u1")
    np.save(path, np.ndarray(shape, dtype, items))
    output("convert", path, path, "--permute", tuple(range(len(shape)))[::-1])
    # NumPy's own copy of a record would leave out its padding.
    reversed_items = items.transpose(*range(len(shape))[::-1], -1).copy()
    expected = np.ndarray(shape[::-1], dtype, reversed_items)
    assert path.read_bytes() == saved(expected)
    assert np.load(path, max_header_size=1 << 20).dtype == dtype


@pytest.mark.parametrize("memory", ["1M", "256M"])
@pytest.mark.parametrize("order", "CF")
def test_a_brain_scan_is_read_as_raw(memory, order, tmp_path):
    source, target = DATA / "real/example4d.nii", tmp_path / "scan.npy"
    scan = np.fromfile(source, "<i2", offset=416).reshape((128, 96, 24, 2), order="F")
    options = f"--dtype <i2 --shape 128,96,24,-1 --offset 416 --input-order f --memory {memory}"
    for chain, expected in [("", scan), ("--permute 3,0,2,1", scan.transpose(3, 0, 2, 1))]:
        output("convert", source, target, "--order", order, *options.split(), *chain.split())
        assert target.read_bytes() == saved(expected, order)


@pytest.mark.parametrize(
    "chain, in_numpy",
    [
        ("--permute 2,0,1", lambda x: x.transpose(2, 0, 1)),
        ("--flip 1 --permute 1,0,2", np.rot90),
        ("--stretch 2,2,1", lambda x: x.repeat(2, 0).repeat(2, 1)),
    ],
)
def test_a_photograph_goes_through_a_vector_kernel(chain, in_numpy, tmp_path):
    command = ["convert", CHELSEA, tmp_path / "out.npy", *chain.split()]
    plan = output(*command, "--explain").decode()
    kernels = [line for line in plan.splitlines() if line.lstrip().startswith("kernel:")]
    assert "passes: 1" in plan and len(kernels) == 1, plan
    assert any(family in kernels[0] for family in ("shuffle", "transpose")), plan
    assert any(vectors in kernels[0] for vectors in ("avx2", "avx512", "neon")), plan
    output(*command)
    assert (tmp_path / "out.npy").read_bytes() == saved(in_numpy(np.load(CHELSEA)))


@pytest.mark.parametrize(
    "chain, in_numpy",
    [
        ("--slice 10:-20,::-7,1", lambda x: x[10:-20, ::-7, 1]),
        ("--rebin 150,41,6", lambda x: x[::2, ::11].repeat(2, 2)),
        ("--tile 2,3,1 --slice 250:400,5::4", lambda x: np.tile(x, (2, 3, 1))[250:400, 5::4]),
        (
            "--permute 1,0,2 --reshape 900,-1 --flip 0",
            lambda x: x.transpose(1, 0, 2).reshape(900, -1)[::-1],
        ),
        (
            "--pattern '(h p) (w q) c -> (h w) (p q c)' --size p=10 --size q=11",
            lambda x: x.reshape(30, 10, 41, 11, 3).transpose(0, 2, 1, 3, 4).reshape(-1, 330),
        ),
    ],
)
def test_a_chain_gives_what_numpy_does(chain, in_numpy):
    written = output("convert", CHELSEA, "-", "--memory", "1M", *shlex.split(chain))
    assert written == saved(in_numpy(np.load(CHELSEA)))


@pytest.mark.parametrize("subscript", ["...", "0", "..., 1", ":4, :30, 0", "7, 7, 0", ":0"])
def test_show_prints_what_numpy_does(subscript):
    expected = eval(f"x[{subscript}]", {"x": np.load(CHELSEA)})
    assert output("show", CHELSEA, "--slice", subscript).decode() == f"{expected}\n"


@pytest.mark.parametrize(
    "chain, in_numpy",
    [
        (
            "--pad 3:400,0:5,0 --pad-mode symmetric",
            lambda x: np.pad(x, ((3, 400), (0, 5), (0, 0)), "symmetric"),
        ),
        (
            "--roll 7,-180,1 --take 1=400,3,3,-1",
            lambda x: np.roll(x, (7, -180, 1), (0, 1, 2))[:, [400, 3, 3, -1]],
        ),
        (
            "--astype float32 --scale 0.5,1/255,3 --bias -1 --permute 2,0,1",
            lambda x: (x.astype("f4") * np.float32([0.5, 1 / 255, 3]) - 1).transpose(2, 0, 1),
        ),
    ],
)
def test_padding_rolling_and_converting_give_what_numpy_does(chain, in_numpy):
    written = output("convert", CHELSEA, "-", "--memory", "1M", *shlex.split(chain))
    assert written == saved(in_numpy(np.load(CHELSEA)))
