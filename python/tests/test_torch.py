"""PyTorch tensors."""

import warnings

import numpy as np
import pytest

import restride

pytestmark = pytest.mark.torch


@pytest.fixture(scope="module")
def torch():
    import torch

    return torch


def bits(torch, tensor):
    return tensor.contiguous().view(-1).view(torch.uint8).tolist()


@pytest.mark.parametrize(
    "name",
    "uint8 int16 uint32 int64 float16 bfloat16 float32 float64 complex64 float8_e4m3fn".split(),
)
def test_a_tensor_gives_a_tensor_with_the_same_bits(torch, name):
    dtype = getattr(torch, name)
    memory = torch.from_numpy(np.random.default_rng(0).integers(0, 256, (5, 6, 64), np.uint8))
    x = memory.view(dtype)[1:, ::2, 1:6]
    for result, expected in [
        (restride.copy(x), x),
        (restride.transpose(x, (2, 0, 1)), x.permute(2, 0, 1)),
        (restride.rearrange(x, "a b c -> (c a) b"), x.permute(2, 0, 1).reshape(-1, 3)),
        (restride.tile(x[:1], (2, 1, 1)), x[:1].expand(2, 3, 5)),
        (restride.repeat(x, torch.tensor([0, 1, 1]), 1), x[:, 1:]),
        (restride.copy(restride.view(x).transpose()), x.permute(2, 1, 0)),
        (restride.copy(x[0, 0, 0]), x[0, 0, 0]),
    ]:
        assert type(result) is torch.Tensor and result.is_contiguous()
        assert (result.dtype, result.shape) == (dtype, expected.shape)
        assert result.untyped_storage().data_ptr() != x.untyped_storage().data_ptr()
        assert bits(torch, result) == bits(torch, expected)
    assert restride.transpose(x[:0]).shape == (5, 3, 0)


def test_booleans_and_expanded_tensors(torch):
    x = torch.tensor([True, False]).expand(3, 2)
    assert torch.equal(restride.transpose(x), x.T)


def test_tensors_and_arrays_as_destinations(torch):
    x = torch.arange(4, dtype=torch.bfloat16).reshape(2, 2)
    assert restride.transpose(x, out=x) is x
    assert x.tolist() == [[0, 2], [1, 3]]
    assert restride.copy(torch.arange(2), np.empty(2, "i8")).tolist() == [0, 1]
    assert restride.copy(np.arange(2), torch.empty(2, dtype=torch.int64)).tolist() == [0, 1]
    with pytest.raises(TypeError, match="dtype"):
        restride.copy(x, torch.empty(2, 2, dtype=torch.float16))
    with pytest.raises(ValueError, match="overlap|twice"):
        restride.copy(x, x[:1].expand(2, 2))
    with torch.inference_mode():
        assert restride.copy(torch.ones(1), torch.zeros(1)).item() == 1


def test_autograd_notices_an_overwritten_tensor(torch):
    saved = torch.ones(2)
    loss = (torch.ones(2, requires_grad=True) * saved).sum()
    restride.copy(torch.zeros(2), saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda t: t.empty(2, device="meta"), "device 'meta'"),
        (lambda t: t.ones(2, requires_grad=True), "gradients"),
        (lambda t: t.nn.Parameter(t.ones(2)), "gradients"),
        (lambda t: t.tensor([1j, 2j]).conj(), "conjugated"),
        (lambda t: t.tensor([1j, 2j]).conj().imag, "negated"),
        (lambda t: t.eye(2).to_sparse(), "to_dense"),
        (lambda t: t.quantize_per_tensor(t.ones(2), 0.5, 0, t.qint8), "quantized"),
        (lambda t: t.nested.nested_tensor([t.ones(1), t.ones(2)]), "nested"),
        (lambda t: t.masked.masked_tensor(t.ones(1), t.tensor([False])), "MaskedTensor"),
        (lambda t: t._efficientzerotensor(2), "no memory"),
    ],
)
def test_a_tensor_that_is_not_its_bytes_is_refused(torch, make, cause):
    with warnings.catch_warnings(action="ignore"):  # PyTorch calls several of these prototypes.
        tensor = make(torch)
    with pytest.raises(BufferError, match=cause):
        restride.copy(tensor)
    with pytest.raises(BufferError, match=cause):
        restride.copy(np.zeros(2, "f4"), tensor)
