"""Inside a PyTorch model: gradients, compiling, transforms and other devices."""

import itertools
import subprocess
import sys
import warnings

import einops
import numpy as np
import pytest
from arrays import assert_same
from chains import Dice
from test_astype import REALS, samples
from test_patterns import EINOPS_CALLS

import restride

# PyTorch's compilers warn of their own deprecated parts.
pytestmark = [pytest.mark.torch, pytest.mark.filterwarnings("ignore::Warning:torch")]

NUMBERS = ["?", "u1", "i1", "i2", "i4", "i8", "f2", "f4", "f8"]
PATCHES = restride.Pattern("a (b p) -> p (a b)", p=2)

# Each takes a matrix with an even number of columns, and at least four of them.
CALLS = {
    "copy": lambda x: restride.copy(x, order="F"),
    "transpose": lambda x: restride.transpose(x, (1, 0), threads=1),
    "tile": lambda x: restride.tile(x, (2, 1, 2)),
    "stretch": lambda x: restride.stretch(x, 2),
    "rebin": lambda x: restride.rebin(x[:2, :4], (4, 2)),
    "repeat": lambda x: restride.repeat(x[:2], [2, 1], axis=0),
    "einops": lambda x: restride.repeat(x, "a (b c) -> c (a n) b", c=2, n=3),
    "pattern": lambda x: restride.rearrange(x, PATCHES),
    "list": lambda x: restride.rearrange([x, 2 * x], "n a b -> a (b n)"),
    "astype": lambda x: restride.astype(x[:, :2], np.float64, scale=[2, 0.5], bias=x[0, :2]),
    "factors": lambda x: restride.astype(x[:, :2], np.float64, scale=[x[0, 0], x[1, 1]]),
    "keywords": lambda x: restride.rearrange(x, pattern="a (out b) -> out a b", out=2),
    "rows": lambda x: restride.stack([row.flip(0) for row in restride.lazy(x[:2])]),
    "pad": lambda x: restride.pad(x, ((1, 0), (2, 5)), "reflect"),
    "constant": lambda x: restride.pad(x, 1, constant_values=3),
    "learnt": lambda x: restride.pad(x, (1, 2), constant_values=x[0, :2]),
    "after": lambda x: restride.pad(x, 1, constant_values=(7, x[0, 0])),
    "roll": lambda x: restride.roll(x, (1, -3), (0, 1)),
    "take": lambda x: restride.take(x, np.array([[0, -1], [3, 3]]), 1),
    "sort": lambda x: restride.take(x, x[0].argsort(), 1),
    "wrap": lambda x: restride.take(x, [9, -11], 1, None, "wrap"),
    "clip": lambda x: restride.take(x, x[0].argsort() - 1, 0, mode="clip"),
    "stack": lambda x: restride.stack([x, x * x], -1),
    "concatenate": lambda x: restride.concatenate([x, x[:1]]),
    "lazy": lambda x: restride.copy(restride.lazy(x)[::-1, 1:].windows(1, 2).astype("f8").pad(1)),
    "join": lambda x: restride.copy(restride.Lazy.stack([restride.lazy(x).flip(1), x]).transpose()),
    "out": lambda x: restride.roll(x, 1, out=x * 0),
}
every_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


@pytest.fixture(scope="module")
def torch():
    import torch

    return torch


@pytest.fixture
def without_kernels(torch, monkeypatch):
    """Every tensor is treated as one on another device is."""
    monkeypatch.setattr("restride._tensor.obstacle", lambda tensor: "is out of reach")


def matrix(torch, *shape):
    return torch.randn(shape or (3, 4), dtype=torch.float64, generator=torch.manual_seed(0))


def check_random_chains(torch):
    for seed in range(400):
        sources = []

        def tensor(x, sources=sources):
            sources.append(x)
            return torch.from_numpy(x)

        z, expected = Dice(seed, NUMBERS, tensor).chain()
        result = restride.copy(z)
        assert result.is_contiguous() and result.dtype == z.dtype, seed
        assert not any(np.may_share_memory(result.numpy(), x) for x in sources), seed
        assert_same(result.numpy(), expected)


def test_random_chains_on_our_kernels(torch):
    check_random_chains(torch)


def test_random_chains_on_pytorchs_operations(torch, without_kernels):
    assert "PyTorch" in restride.explain(torch.ones(1))
    check_random_chains(torch)


def test_random_chains_on_another_device(torch):
    for seed in range(100):
        z, expected = Dice(seed, NUMBERS, lambda x: torch.from_numpy(x).to("meta")).chain()
        result = restride.copy(z)
        assert (result.device.type, result.shape, result.dtype) == ("meta", expected.shape, z.dtype)


def test_conversions_give_the_same_bits_either_way(torch, monkeypatch):
    ties = [1 + 2**-8 + 2**-30, 1 + 2**-11 + 2**-40, 1e300, -0.0, 2.0**63, -(2.0**63), 2.0**64]
    inputs = [torch.from_numpy(samples(code)) for code in REALS]
    inputs += [inputs[-2].bfloat16(), torch.tensor([*ties, np.inf], dtype=torch.float64)]
    ways = [{}, {"saturate": True}, {"scale": 0.1, "bias": -3}]
    cases = list(itertools.product(inputs, [*REALS, torch.bfloat16], ways))
    ours = [restride.astype(x, dtype, **more) for x, dtype, more in cases]
    monkeypatch.setattr("restride._tensor.obstacle", lambda tensor: "is out of reach")
    for (x, dtype, more), expected in zip(cases, ours, strict=True):
        result = restride.astype(x, dtype, **more)
        assert torch.equal(result.view(torch.uint8), expected.view(torch.uint8)), (x.dtype, dtype)
    assert restride.astype(torch.tensor([np.nan]), "i4").item() == 0


@every_call
def test_gradients(torch, call):
    x = matrix(torch)
    assert torch.equal(call(x.clone().requires_grad_()), call(x))
    assert torch.autograd.gradcheck(call, x.requires_grad_(), check_forward_ad=True)


def test_gradients_of_random_chains(torch):
    """Each item of a result is an item of a source, so a gradient counts its copies."""
    for seed in range(100):
        leaves = []

        def numbered(x, leaves=leaves):
            start = 1 + sum(leaf.numel() for leaf in leaves)
            leaves.append(torch.arange(start, start + x.size, dtype=torch.float64).reshape(x.shape))
            return leaves[-1].requires_grad_()

        z, _ = Dice(seed, ["f8"], numbered).chain(without=[Dice.astype, Dice.pad])
        result = restride.copy(z)
        for leaf, gradient in zip(
            leaves, torch.autograd.grad(result.sum(), leaves, materialize_grads=True), strict=True
        ):
            assert torch.equal(gradient, (leaf[..., None] == result.reshape(-1)).sum(-1).double())


def test_gradients_pass_through_our_kernels_and_through_narrowing(torch):
    x, weights = matrix(torch, 300, 200).requires_grad_(), matrix(torch, 200, 300).flip(0)
    result = restride.transpose(x)
    assert "_Copy" in result.grad_fn.name() and torch.equal(result, x.T)
    (gradient,) = torch.autograd.grad(result, x, weights)
    assert torch.equal(gradient, weights.T)
    restride.astype(x, torch.bfloat16, scale=3).sum().backward()
    assert (x.grad == 3).all()


def test_tensor_arguments_are_read_at_once(torch, without_kernels):
    indices = torch.tensor([1, 0])
    z = restride.lazy(torch.tensor([5, 6])).take(indices)
    indices.zero_()
    assert restride.copy(z).tolist() == [6, 5]


def test_a_list_with_gradients_gives_a_tensor(torch):
    x = torch.ones(2, requires_grad=True)
    restride.transpose([x, x, np.zeros(2, "f4")]).sum().backward()
    assert x.grad.tolist() == [2, 2]


def test_a_list_of_small_tensors_is_their_stack(torch):
    x = matrix(torch)
    for parts in ([x, x + 1], (x.T, x.T), [x, x.float()], [x.bfloat16()] * 2):
        assert torch.equal(
            restride.rearrange(parts, "n a b -> b n a"), torch.stack(parts).permute(2, 0, 1)
        )
    with pytest.raises(ValueError, match=r"\[3, 4\]"):
        restride.rearrange([x, x.T], "n a b -> b n a")


def test_a_bad_out_is_refused_here_too(torch, without_kernels):
    with pytest.raises(TypeError, match="astype"):
        restride.copy(torch.ones(2), torch.ones(2).double())
    with pytest.raises(ValueError, match=r"\[2, 2\].*\[2\]"):
        restride.copy(torch.ones(2), torch.ones(2, 2))


@every_call
def test_vmap_and_meta(torch, call):
    batch = matrix(torch, 3, 4, 5)
    assert torch.equal(torch.vmap(call, 2)(batch), torch.stack([call(x) for x in batch.unbind(2)]))
    assert call(batch[..., 0].to("meta")).shape == call(batch[..., 0]).shape


@every_call
def test_compiling(torch, call):
    torch.compiler.reset()
    compiled = torch.compile(call, fullgraph=True, backend="aot_eager")
    for x in (matrix(torch), matrix(torch, 5, 6), matrix(torch, 6, 10)):
        results = [function(x.requires_grad_()) for function in (compiled, call)]
        assert torch.equal(*results)
        assert torch.allclose(*(torch.autograd.grad(it.square().sum(), x)[0] for it in results))


def test_a_compiled_model_takes_any_number_of_sizes(torch):
    def model(x):
        x = restride.rearrange(x, "n (h d) -> h n d", h=2)
        again = restride.repeat(x[:, :, 0], "h n -> h 3 (m n) k", m=x.shape[1], k=3)
        x = x + restride.rearrange(again, "h t (m n) k -> (t m) h n k", n=x.shape[1]).sum(0)
        x = restride.pad(restride.roll(x, 1, 1), 1)
        return restride.stack([restride.lazy(x).flip(1).permute(1, 2, 0)[1:].astype("f4")] * 2)

    torch.compiler.reset()
    compiled = torch.compile(model, fullgraph=True, backend="aot_eager")
    with torch._dynamo.config.patch(recompile_limit=2):
        for length in range(3, 9):
            assert torch.allclose(
                compiled(matrix(torch, length, 6)), model(matrix(torch, length, 6))
            )


def test_a_compiled_model_notices_another_pattern(torch):
    compiled = torch.compile(
        lambda x, it: restride.rearrange(x, it), fullgraph=True, backend="eager"
    )
    x = matrix(torch)
    for pattern in (PATCHES, restride.Pattern(PATCHES, p=4), restride.Pattern("a b -> b a")):
        assert torch.equal(compiled(x, pattern), restride.rearrange(x, pattern))


def test_compiling_with_changing_factors(torch):
    def scaled(x, scale):
        return restride.pad(restride.astype(x, "f8", scale=scale), 1, constant_values=scale)

    compiled, x = torch.compile(scaled, fullgraph=True, backend="aot_eager"), matrix(torch)
    for scale in (2.0, 0.5, 3, 4):
        assert torch.equal(compiled(x, scale), scaled(x, scale))


def test_compiling_a_size_that_depends_on_values(torch):
    def positive_rows(x):
        return restride.rearrange(x[x[:, 0] > 0], "n (h d) -> h n d", h=2)

    compiled, x = torch.compile(positive_rows, fullgraph=True, backend="eager"), matrix(torch, 9, 4)
    assert torch.equal(compiled(x), positive_rows(x))


def test_compiling_counts_and_arrays(torch):
    def repeated(x, counts):
        return restride.repeat(x, counts, 0)

    compiled = torch.compile(repeated, fullgraph=True, backend="aot_eager")
    for counts in ([1, 2], [3, 0]):
        assert (
            compiled(torch.arange(2), torch.tensor(counts)).tolist()
            == np.repeat([0, 1], counts).tolist()
        )
    compiled = torch.compile(lambda x: restride.transpose(x), backend="aot_eager")
    assert_same(compiled(np.eye(2, 3)), np.eye(3, 2))
    out = np.zeros(2, "f4")
    torch.compile(lambda x: restride.copy(x, out), backend="aot_eager")(torch.ones(2))
    assert out.tolist() == [1, 1]


@pytest.mark.filterwarnings("error:Dynamo")
def test_what_uses_memory_runs_outside_the_graph(torch):
    def flipped(x):
        return restride.transpose_in_place(restride.copy(restride.view(x + 1).flip(0))) * 2

    x = matrix(torch)
    with warnings.catch_warnings():
        # The compiler says this of a view's methods.
        warnings.filterwarnings("ignore", ".*builtin `[^`]*flip")
        assert torch.equal(torch.compile(flipped, backend="eager")(x), 2 * (x + 1).flip(0).T)


FIRST_CALL = """
{imports}
model = torch.compile(lambda x: restride.transpose(x), fullgraph=True, backend="eager")
assert model(torch.ones(2, 3)).shape == (3, 2)
"""


@pytest.mark.parametrize("imports", ["import restride, torch", "import torch._dynamo, restride"])
def test_the_first_call_may_be_a_compiled_one(imports):
    subprocess.run([sys.executable, "-c", FIRST_CALL.format(imports=imports)], check=True)


def test_a_trace_is_right_or_refused(torch):
    from torch.fx.experimental.proxy_tensor import make_fx

    class Model(torch.nn.Module):
        def forward(self, x):
            return CALLS["einops"](x)

    x, other = matrix(torch), matrix(torch, 5, 4)
    assert torch.equal(make_fx(Model())(x)(2 * x), Model()(2 * x))
    exported = torch.export.export(Model(), (x,), dynamic_shapes=[{0: torch.export.Dim("n")}])
    assert torch.equal(exported.module()(other), Model()(other))
    with warnings.catch_warnings(action="ignore"), pytest.raises(BufferError, match="torch.jit"):
        torch.jit.trace(Model(), x)


@pytest.mark.parametrize(("name", "pattern", "sizes"), EINOPS_CALLS)
def test_einops_calls_work_by_changing_the_import(torch, name, pattern, sizes):
    x = matrix(torch, 2, 4, 6, 3)
    for given in (x, list(x), list(x.clone().requires_grad_())):
        result = getattr(restride, name)(given, pattern, **sizes)
        assert torch.equal(result, getattr(einops, name)(x, pattern, **sizes))


def trained_losses(torch, library, prepare=lambda model: model):
    """A small vision transformer learns which quarter of an image is bright."""
    nn = torch.nn

    class Transformer(nn.Module):
        def __init__(self):
            super().__init__()
            self.embed, self.mix, self.head = nn.Linear(16, 16), nn.Linear(16, 48), nn.Linear(16, 4)
            self.token, self.places = (nn.Parameter(torch.randn(n, 16)) for n in (1, 5))

        def forward(self, images):
            x = self.embed(library.rearrange(images, "b (h p) (w q) -> b (h w) (p q)", p=4, q=4))
            x = (
                torch.cat([library.repeat(self.token, "1 d -> b 1 d", b=len(x)), x], 1)
                + self.places
            )
            q, k, v = library.rearrange(self.mix(x), "b n (k h d) -> k b h n d", k=3, h=2)
            attended = (q @ k.transpose(-1, -2) / 8**0.5).softmax(-1) @ v
            return self.head((x + library.rearrange(attended, "b h n d -> b n (h d)"))[:, 0])

    torch.manual_seed(0)
    model, labels = Transformer(), torch.arange(32) % 4
    images = torch.randn(32, 8, 8) + torch.eye(4)[labels].reshape(32, 2, 2).kron(torch.ones(4, 4))
    optimiser, forward, losses = torch.optim.Adam(model.parameters(), 0.01), prepare(model), []
    for _ in range(40):
        optimiser.zero_grad()
        loss = nn.functional.cross_entropy(forward(images), labels)
        loss.backward()
        assert all(parameter.grad is not None for parameter in model.parameters())
        optimiser.step()
        losses.append(loss.item())
    return losses


def test_a_transformer_trains_to_the_same_loss_as_with_einops(torch):
    def compiled(model):
        return torch.compile(model, fullgraph=True, backend="aot_eager")

    expected = trained_losses(torch, einops)
    assert expected[-1] < expected[0] / 10
    assert trained_losses(torch, restride) == pytest.approx(expected, rel=1e-3)
    assert trained_losses(torch, restride, compiled) == pytest.approx(expected, rel=1e-3)
