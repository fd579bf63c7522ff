"""Jobs that are no workload of the two lists: each is a call of ours beside one of a peer's."""

from collections.abc import Iterator
from functools import partial
from math import isqrt
from typing import Any

import einops
import fastremap
import numpy as np

import restride

from .contest import Call, Contest
from .ready import random_items
from .results import PLAIN_COPY, SUBJECT
from .workloads import Shape


def _names(setup: str) -> dict[str, Any]:
    names: dict[str, Any] = {"random": random_items, "rng": np.random.default_rng(0)}
    names |= {"np": np, "einops": einops, "fastremap": fastremap, "restride": restride}
    exec(setup, names)
    return names


def _calls(setup: str, codes: dict[str, str], with_peers: bool) -> list[Call]:
    """The calls must agree on their value, or on the array `changed` if the setup makes one."""
    results = []
    for code in codes.values():
        names = _names(setup)
        value = eval(code, names)
        value = value.detach() if hasattr(value, "detach") else value
        results.append(np.asarray(names.get("changed", value)))
    if not np.array_equal(results[0], results[1]):
        raise SystemExit(f"error: these differ: {codes}, after {setup}")
    return [Call(library, code, names) for library, code in codes.items()][: 1 + with_peers]


def _race(
    name: str, family: str, setup: str, ours: str, theirs: str, peer: str = "NumPy"
) -> Contest:
    return Contest(name, family, partial(_calls, setup, {SUBJECT: ours, peer: theirs}))


def _into(name: str, family: str, setup: str) -> Contest:
    return _race(name, family, setup, "restride.copy(x, out=out)", "np.copyto(out, x)")


def cliffs() -> Iterator[Contest]:
    """The kinds of copy for which NumPy's plain loops are hardest to beat."""
    for label, n in {"2K": 2000, "20K": 20_000, "1M": 10**6, "20M": 2 * 10**7}.items():
        side = isqrt(n)
        for name, dtype, width in [
            ("u8_of_2", "u1", 2),
            ("u8_of_3", "u1", 3),
            ("f32_of_4", "f4", 4),
        ]:
            count = n // np.dtype(dtype).itemsize
            setup = (
                f"x = random({count}, '{dtype}'); changed = np.ones(({count}, {width}), x.dtype)"
            )
            yield _into(f"into_{name}_{label}", "strided_out", f"{setup}; out = changed[:, 0]")
        for dtype, stride in [("f8", 8), ("f4", 5), ("u1", 16)]:
            setup = f"x = random({n // np.dtype(dtype).itemsize * stride}, '{dtype}')[::{stride}]"
            name = f"every_{stride}_{dtype}_{label}"
            yield _race(name, "sparse_source", setup, "restride.copy(x)", "x.copy()")
        for name, dtype, sides in [
            ("down", "f8", "[1:], changed[:-1]"),
            ("up", "u1", "[:-1], changed[1:]"),
        ]:
            setup = f"changed = random({n // np.dtype(dtype).itemsize}, '{dtype}')"
            yield _into(f"shift_{name}_{label}", "shift", f"{setup}; x, out = changed{sides}")
        for dtype in ("u1", "f8"):
            setup = f"changed = out = np.zeros({n // np.dtype(dtype).itemsize}, '{dtype}')"
            setup += "; x = np.broadcast_to(out.dtype.type(1), out.shape)"
            yield _into(f"fill_{dtype}_{label}", "fill", setup)
        setup = f"x = random({n // 200}, 'u2')"
        yield _race(
            f"stretch_{label}", "stretch", setup, "restride.repeat(x, 100)", "x.repeat(100)"
        )
        setup = f"x = random(({max(100, n // 256)}, 64), 'f4')"
        setup += "; counts = (np.arange(len(x)) % 100 == 7)[rng.permutation(len(x))].astype(int)"
        ours, theirs = "restride.repeat(x, counts, 0)", "x.repeat(counts, 0)"
        yield _race(f"rare_counts_{label}", "rare_counts", setup, ours, theirs)
        ours, theirs = (
            "restride.repeat(x, counts, -1, out=out)",
            "np.copyto(out, x.repeat(counts, -1))",
        )
        rows, columns = side // 3, side // 3
        setup = f"x = random(({rows}, {columns}), 'u1'); counts = np.full({columns}, 10)"
        setup += f"; changed = np.zeros(({rows}, {10 * columns + 9}), 'u1'); out = changed[:, 4:-5]"
        yield _race(f"counts_into_crop_{label}", "counts_out", setup, ours, theirs)
        setup = f"x = random({n // 8}, 'f4'); counts = rng.integers(0, 4, len(x))"
        setup += "; changed = np.zeros(counts.sum(), 'f4'); out = changed[::-1]"
        yield _race(f"counts_into_flip_{label}", "counts_out", setup, ours, theirs)
    for shape, dtype, axis, most in [
        ((16,), "f8", 0, 3),
        ((10_000,), "f8", 0, 3),
        ((2_000_000,), "u1", 0, 3),
        ((2_000_000,), "f4", 0, 3),
        ((20_000,), "f8", 0, 200),
        ((500_000, 3), "u1", 0, 3),
        ((2000, 1000), "f4", 0, 3),
        ((2000, 1000), "f4", 1, 3),
    ]:
        setup = (
            f"x = random({shape}, '{dtype}'); counts = rng.integers(0, {most + 1}, {shape[axis]})"
        )
        ours, theirs = (f"{module}.repeat(x, counts, {axis})" for module in ("restride", "np"))
        name = f"{'x'.join(map(str, shape))}_{dtype}_axis_{axis}"
        yield _race(name, "counts", setup, ours, theirs)
    padded = "np.dtype('u1,f8,u2,f4', align=True)"
    for name, dtype, counts in [
        ("records", padded, (10, 1000, 10**6)),
        ("nested_records", f"np.dtype([('a', {padded}, 500)])", (1, 100, 1000)),
    ]:
        for count in counts:
            setup = f"x = random({count}, {dtype}); changed = out = np.zeros_like(x)"
            yield _into(f"{name}_{count}", "records", setup)


def small_calls() -> Iterator[Contest]:
    """What a call costs."""
    for dtype in ("uint8", "float32", "float64"):
        setup = f"x = random((8, 8), '{dtype}').T"
        yield _race(f"8x8_{dtype}", "copy", setup, "restride.copy(x)", "np.ascontiguousarray(x)")
    setup = "all = [random((8, 8 + gap), 'f8')[:, :8].T for gap in range(64)]"
    ours, theirs = (f"[{f}(x) for x in all]" for f in ("restride.copy", "np.ascontiguousarray"))
    yield _race("64_layouts_in_turn", "new_layouts", setup, ours, theirs)
    for count in (1, 25, 200):
        setup = f"x = random({count}, 'f8'); changed = out = np.zeros_like(x)"
        yield _into(f"tiny_out_{count}", "tiny_out", setup)
    setup = "x = random((8, 8), 'u1')"
    yield _race("astype_8x8", "astype", setup, "restride.astype(x, 'f4')", "x.astype('f4')")
    yield _race("pad_8x8", "pad", setup, "restride.pad(x, 1)", "np.pad(x, 1)")
    for name, image, arguments in [
        ("to_planes", (8, 8, 3), "x, 'h w c -> c h w'"),
        ("to_patches", (2, 3, 8, 8), "x, 'b c (h p) (w q) -> b (h w) (p q c)', p=4, q=4"),
    ]:
        ours = f"restride.rearrange({arguments})"
        theirs = f"np.ascontiguousarray(einops.rearrange({arguments}))"
        setup = f"x = random({image}, 'f4')"
        yield _race(name, "rearrange", setup, ours, theirs, "einops")
        theirs = f"einops.rearrange({arguments}).contiguous()"
        for kind, needs_gradients in [("tensor", False), ("gradients", True)]:
            tensor = f"import torch; {setup}; x = torch.tensor(x, requires_grad={needs_gradients})"
            yield _race(f"{name}_{kind}", f"rearrange_{kind}", tensor, ours, theirs, "einops")
    setup = "import torch; x = list(map(torch.tensor, random((2, 8, 8), 'f4')))"
    ours, theirs = (f"{module}.rearrange(x, 'n h w -> h w n')" for module in ("restride", "einops"))
    yield _race("list", "rearrange_list", setup, ours, f"{theirs}.contiguous()", "einops")


def _in_place_calls(
    shape: Shape, dtype: str, axes: Shape, has_peer: bool, wants_peer: bool
) -> list[Call]:
    names = _names(f"x = random({shape}, '{dtype}'); out = x.copy()")
    calls = [Call(SUBJECT, f"restride.transpose_in_place(x, {axes})", names)]
    if has_peer and wants_peer:
        calls.append(Call("fastremap", "fastremap.asfortranarray(x).T", names))
    for call in calls:
        restride.transpose(names["x"], axes, out=names["out"].reshape([shape[k] for k in axes]))
        result = call.run()
        if not (result.flags.c_contiguous and np.array_equal(result.ravel(), names["out"].ravel())):
            raise SystemExit(f"error: {call.library} gave a wrong result for {shape}")
    return [*calls, Call(PLAIN_COPY, "np.copyto(out, x)", names)]


def in_place() -> Iterator[Contest]:
    """Ten shapes of about 130 MB, and one of them at ten times that."""
    for name, shape, dtype, axes in [
        ("square", (5700, 5700), "f4", (1, 0)),
        ("oblong", (4096, 8192), "f4", (1, 0)),
        ("primes_u8", (10007, 13001), "u1", (1, 0)),
        ("primes_f64", (4999, 3253), "f8", (1, 0)),
        ("three_rows", (3, 40_000_003), "u1", (1, 0)),
        ("five_columns", (13_000_027, 5), "u2", (1, 0)),
        ("volume", (301, 433, 499), "u2", (2, 1, 0)),
        ("channels_last", (40, 64, 112, 112), "f4", (0, 2, 3, 1)),
        ("five_axes", (41, 37, 50, 43, 40), "u1", (4, 3, 2, 1, 0)),
        ("six_axes", (12, 20, 16, 18, 14, 17), "f8", (4, 1, 5, 0, 3, 2)),
        ("tenfold_volume", (647, 937, 1069), "u2", (2, 1, 0)),
    ]:
        family = "tenfold" if name.startswith("tenfold") else "in_place"
        # fastremap only reverses the axes, and no more than four.
        has_peer = family == "in_place" and axes in ((1, 0), (2, 1, 0))
        title = f"{' x '.join(map(str, shape))} {np.dtype(dtype)}, {axes}"
        yield Contest(name, family, partial(_in_place_calls, shape, dtype, axes, has_peer), title)
