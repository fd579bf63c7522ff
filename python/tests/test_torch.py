"""PyTorch tensors."""

import gc
import pickle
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


@pytest.mark.parametrize("name", ["uint4", "int1", "bits8", "bits16", "float4_e2m1fn_x2"])
def test_a_type_that_dlpack_mistakes_or_lacks_is_kept(torch, name):
    dtype = getattr(torch, name)
    x = torch.arange(8, dtype=torch.uint8).view(dtype)
    for result in (restride.copy(x), restride.copy(restride.view(x).flip(0).flip(0))):
        assert result.dtype == dtype
        assert bits(torch, result) == list(range(8))


def test_a_result_can_be_resized(torch):
    out = restride.copy(torch.ones(2))
    torch.cat([torch.arange(300.0)] * 2, out=out.resize_(0))
    assert out.tolist() == list(range(300)) * 2
    assert restride.copy(torch.ones(2, 3), order="F").stride() == (1, 2)


def test_a_result_that_is_too_large(torch):
    for count, error in [(2**55, MemoryError), (2**61, OverflowError)]:
        with pytest.raises(error):
            restride.tile(torch.ones(2), count)


def test_a_source_can_still_be_resized(torch):
    x = torch.ones(2)
    restride.copy(x)
    assert x.resize_(1000)[:2].tolist() == [1, 1]


@pytest.mark.parametrize("hold", [restride.view, restride.pointer_table])
def test_releasing_a_pin_never_unlocks_a_storage(torch, hold):
    x = torch.ones(2)
    held = hold(x)
    array = x.numpy()
    del held
    with pytest.raises(RuntimeError, match="not resizable"):
        x.resize_(100_000)
    assert array.tolist() == [1, 1]


def test_memory_that_cannot_be_lent_refuses_to_move(torch, monkeypatch):
    monkeypatch.setattr(torch.Tensor, "is_pinned", lambda tensor: True)
    x = torch.ones(2)
    view = restride.view(x)
    with pytest.raises(RuntimeError, match="share it first"):
        x.share_memory_()
    del view
    assert x.share_memory_().is_shared()


def test_a_lazy_clone_is_not_written_through_its_twin(torch):
    x = torch.ones(2)
    restride.copy(torch.zeros(2), torch._lazy_clone(x))
    assert x.tolist() == [1, 1]


def shrunk(tensor):
    tensor.untyped_storage().resize_(8)
    return tensor


WRONG_TENSORS = {
    "narrow": lambda tensor: tensor.half(),
    "other type": lambda tensor: tensor.int(),
    "short": lambda tensor: tensor.flatten()[:1].clone(),
    "device": lambda tensor: tensor.to("meta"),
    "strides": lambda tensor: tensor[:1].clone().expand(tensor.shape),
    "offset": lambda tensor: tensor.repeat(2, 1)[len(tensor) :],
}


@pytest.mark.parametrize("change", WRONG_TENSORS.values(), ids=WRONG_TENSORS)
def test_a_wrapper_of_empty_is_not_trusted(torch, monkeypatch, change):
    x, empty = torch.arange(60_000.0).reshape(200, 300), torch.empty
    monkeypatch.setattr(torch, "empty", lambda *given, **named: change(empty(*given, **named)))
    for _ in range(3):  # The third call takes a remembered plan.
        with torch.device("cpu"):
            under_a_mode = restride.transpose(x)
        for result, expected in [
            (under_a_mode, x.T),
            (restride.transpose(x), x.T),
            (restride.roll(x, 1, 0), x.roll(1, 0)),
            (restride.copy(restride.view(x), order="F"), x),
        ]:
            assert result.dtype == x.dtype and torch.equal(result, expected)


def test_a_new_tensor_without_its_memory_is_refused(torch, monkeypatch):
    x, empty = torch.ones(100), torch.empty
    monkeypatch.setattr(torch, "empty", lambda *given, **named: shrunk(empty(*given, **named)))
    assert torch.equal(restride.copy(x), x)
    # Only under a mode, such as a default device, does a result come from `torch.empty`.
    with torch.device("cpu"), pytest.raises(BufferError, match="8 bytes"):
        restride.copy(x)


def test_a_view_of_a_tensor_gives_a_tensor_in_place(torch):
    x = torch.arange(9, dtype=torch.bfloat16).reshape(3, 3)
    expected, result = x[1:].T.clone(), restride.transpose_in_place(restride.view(x)[1:])
    assert torch.equal(result, expected) and result.data_ptr() == x[1:].data_ptr()


def test_a_subclass_is_kept(torch):
    class Image(torch.Tensor):
        pass

    x = torch.arange(6.0).reshape(2, 3).as_subclass(Image)
    for result, expected in [
        (restride.transpose(x), x.T),
        (restride.astype(x, "f8"), x.double()),
        (restride.rearrange([x, x], "n a b -> a n b"), torch.stack([x, x], 1)),
    ]:
        assert type(result) is Image and torch.equal(result, expected)
    assert np.asarray(restride.view(x)).tolist() == x.tolist()
    assert type(restride.copy(torch.nn.Parameter(torch.ones(1), False))) is torch.Tensor


def test_a_method_that_pytorch_reads_otherwise_is_refused(torch):
    x = torch.arange(4).reshape(2, 2)
    for start in (restride.lazy, restride.view):
        for axes in [(0, 1), (-2, -1)]:
            with pytest.raises(ValueError, match="ambiguous.*swap_indices"):
                start(x).transpose(*axes)
        assert torch.equal(restride.copy(start(x).transpose(1, 0)), x.T)
        assert torch.equal(restride.copy(start(x).transpose((0, 1))), x)
    for tensor, arguments in [(x, (2, 1)), (x[0], (2,)), (x[:1], ([1, 2],))]:
        with pytest.raises(ValueError, match="ambiguous.*tile"):
            restride.lazy(tensor).repeat(*arguments)
    assert restride.copy(restride.lazy(x[0]).repeat(2, axis=0)).tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("name", ["float16", "bfloat16"])
def test_autocast_changes_nothing(torch, name):
    x = torch.ones(2, dtype=getattr(torch, name), requires_grad=True)
    with torch.autocast("cpu"):
        padded = restride.pad(x, 1)
        others = restride.roll(x, 1), restride.stack([x, x]), restride.rearrange([x], "a b -> b a")
    assert {it.dtype for it in (padded, *others)} == {x.dtype} and padded.tolist() == [0, 1, 1, 0]
    padded.sum().backward()
    assert x.grad.tolist() == [1, 1]


MOVES = {
    "data": lambda torch, x: setattr(x, "data", torch.zeros(1)),
    "set": lambda torch, x: x.set_(torch.zeros(1)),
    "resize": lambda torch, x: x.resize_(4 * len(x)),
    "free": lambda torch, x: x.untyped_storage().resize_(0),
    "out": lambda torch, x: torch.ones(4 * len(x), out=x[:0]),
    "share": lambda torch, x: x.share_memory_(),
}


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize("origin", ["torch", "numpy", "shared"])
@pytest.mark.parametrize("hold", [lambda x: np.asarray(restride.view(x)), restride.pointer_table])
def test_viewed_memory_is_not_freed(torch, move, origin, hold):
    """So many bytes go back to the system when they are freed, and reading them would crash."""
    x = torch.from_numpy(np.empty(9 << 20, "f4")) if origin == "numpy" else torch.empty(9 << 20)
    x[:3] = 7
    held = hold(x.share_memory_() if origin == "shared" else x)
    assert x.is_shared() == (origin == "shared")
    x[1] = 8
    if move in ("resize", "free", "out"):
        with pytest.raises(RuntimeError, match="not resizable"):
            MOVES[move](torch, x)
    else:
        MOVES[move](torch, x)
    del x
    gc.collect(0)
    assert list(held[:3]) == [7, 8, 7]


def test_a_tensor_outlives_its_views(torch):
    for shares in (False, True):
        x = torch.arange(3.0)
        view = restride.view(x)
        assert pickle.loads(pickle.dumps(x)).tolist() == [0, 1, 2]
        if shares:
            x.share_memory_()
        del view
        assert (x.tolist(), x.is_shared()) == ([0, 1, 2], shares)


def test_a_storage_that_has_shrunk_is_not_read(torch):
    for length in (0, 8):
        x = torch.ones(3)
        x.untyped_storage().resize_(length)
        with pytest.raises(BufferError, match="no memory"):
            restride.copy(x)


def test_a_parameter_works_where_gradients_are_off(torch):
    weight = torch.nn.Parameter(torch.arange(4.0).reshape(2, 2))
    with torch.no_grad():
        assert not restride.transpose(weight).requires_grad
        restride.transpose(weight, out=weight)
    assert weight.tolist() == [[0, 2], [1, 3]]


@pytest.mark.parametrize("target", [lambda x: x, lambda x: restride.view(x).flip(0)])
def test_autograd_notices_an_overwritten_tensor(torch, target):
    saved = torch.ones(2)
    loss = (torch.ones(2, requires_grad=True) * saved).sum()
    restride.copy(torch.zeros(2), target(saved))
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda t: t.eye(2).to_sparse(), "to_dense"),
        (lambda t: t.quantize_per_tensor(t.ones(2), 0.5, 0, t.qint8), "quantized"),
        (lambda t: t.nested.nested_tensor([t.ones(1), t.ones(2)]), "nested"),
        (lambda t: t._efficientzerotensor(2), "no memory"),
    ],
)
def test_a_tensor_that_has_no_plain_items_is_refused(torch, make, cause):
    with warnings.catch_warnings(action="ignore"):  # PyTorch calls several of these prototypes.
        tensor = make(torch)
    with pytest.raises(BufferError, match=cause):
        restride.copy(tensor)
    with pytest.raises(BufferError, match=cause):
        restride.copy(np.zeros(2, "f4"), tensor)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda t: t.empty(2, device="meta"), "device 'meta'"),
        (lambda t: t.nn.Parameter(t.ones(2)), "gradients"),
        (lambda t: t.tensor([1j, 2j]).conj(), "conjugated"),
        (lambda t: t.tensor([1j, 2j]).conj().imag, "negated"),
        (lambda t: t.masked.masked_tensor(t.ones(2), t.tensor([False] * 2)), "MaskedTensor"),
    ],
)
def test_the_memory_of_a_tensor_that_is_more_than_its_bytes_is_not_used(torch, make, cause):
    with warnings.catch_warnings(action="ignore"):
        tensor = make(torch)
    for call in (restride.view, restride.pointer_table, lambda x: restride.copy(x, np.zeros(2))):
        with pytest.raises(BufferError, match=cause):
            call(tensor)


def test_lazy_signs_are_resolved(torch):
    x = torch.tensor([1j, 2j]).conj()
    assert np.asarray(restride.copy(x)).tolist() == [-1j, -2j]
    assert np.asarray(restride.roll(x.imag, 1)).tolist() == [-2, -1]


def test_a_tensor_that_has_changed_since_its_lazy_is_not_read(torch):
    x = torch.ones(1, dtype=torch.float64)
    z = restride.lazy(x)
    x.data = torch.full((1,), 2, dtype=torch.float64)
    assert restride.copy(z).tolist() == [2]
    x.data = torch.ones(1, dtype=torch.uint8)
    with pytest.raises(ValueError, match="changed its shape"):
        restride.copy(z)


def test_lists_of_tensors(torch):
    parts = [torch.ones(2), torch.zeros(2)]
    for result in (
        restride.rearrange(parts, "a b -> b a"),
        restride.repeat(parts, "a b -> b (a 1)"),
        restride.stack([parts[0], np.zeros(2, "f4")], 1),
        restride.take([parts], [[0, 2], [1, 3]]),
        restride.copy(restride.lazy(parts).transpose()),
        restride.transpose([part.bfloat16() for part in parts]),
    ):
        assert type(result) is torch.Tensor and result.tolist() == [[1, 0], [1, 0]]
    for call in (restride.copy, restride.transpose, lambda x: restride.repeat(x, 2)):
        for given in (parts, [parts[0], np.ones(2)], [parts[0][0], 2.0], [tuple(parts)]):
            assert type(call(given)) is torch.Tensor


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "int8"])
def test_astype_takes_any_name_of_a_type(torch, dtype):
    x, expected = torch.arange(3), getattr(torch, dtype)
    names = [dtype, expected] + ([] if dtype == "bfloat16" else [np.dtype(dtype)])
    for name in names:
        result = restride.astype(x, name, scale=torch.tensor([1, 2, 3], dtype=torch.bfloat16))
        assert (result.dtype, result.tolist()) == (expected, [0, 2, 6])
        assert restride.lazy(x).astype(name).dtype == expected
    assert restride.astype(np.arange(3), expected).dtype == expected
    assert restride.astype(x.to(expected), "f8", out=np.empty(3)).tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("other", "common"), [("uint8", "bfloat16"), ("float16", "float32"), ("int64", "float64")]
)
def test_the_common_type_with_bfloat16(torch, other, common):
    parts = [torch.ones(1, dtype=torch.bfloat16), torch.ones(1, dtype=getattr(torch, other))]
    result = restride.pad(restride.concatenate(parts), (0, 1), constant_values=(0, 1.5))
    assert (result.dtype, result.tolist()) == (getattr(torch, common), [1, 1, 1.5])


def test_joining_to_and_from_bfloat16(torch):
    half, single = torch.ones(1, dtype=torch.bfloat16), torch.ones(1)
    assert restride.concatenate([half, 2.0], None).dtype == half.dtype
    assert restride.stack([single, half], dtype="bfloat16").dtype == half.dtype
    assert restride.stack([half], dtype=single.dtype, casting="safe").dtype == single.dtype
    assert restride.pad(half, 1, constant_values=None).isnan().tolist() == [True, False, True]
    for x, dtype, casting in [
        (single, half.dtype, "safe"),
        (half, "f2", "safe"),
        (half, "f4", "no"),
    ]:
        with pytest.raises(TypeError, match="does not let .*bfloat16"):
            restride.stack([x], dtype=dtype, casting=casting)


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "bits8"])
def test_no_error_shows_a_stand_in(torch, name):
    x = torch.zeros(4, dtype=torch.uint8).view(getattr(torch, name))
    texts = [repr(restride.view(x)), repr(restride.lazy(x))]
    for call in [
        lambda: restride.copy(x, np.zeros(x.shape, "u4")),
        lambda: restride.copy(np.zeros(x.shape, "u4"), x),
        lambda: restride.stack([x, np.zeros(x.shape, "M8[s]")]),
        lambda: restride.astype(restride.lazy(x), torch.float8_e5m2fnuz),
        lambda: restride.stack([x], dtype="i4"),
    ]:
        with pytest.raises(TypeError) as caught:
            call()
        texts.append(str(caught.value))
    for text in texts:
        assert name in text and "[(" not in text and "dlpack" not in text


@pytest.mark.parametrize("name", ["float32", "bfloat16", "float8_e5m2", "bool"])
def test_a_view_goes_to_pytorch_through_dlpack(torch, name):
    x = torch.arange(6).reshape(2, 3).to(getattr(torch, name))
    shared = torch.from_dlpack(restride.view(x).transpose())
    assert (shared.data_ptr(), shared.dtype, shared.stride()) == (x.data_ptr(), x.dtype, (1, 3))
    flipped = torch.from_dlpack(restride.view(x).flip(1))
    assert flipped.float().tolist() == x.float().flip(1).tolist()


@pytest.mark.parametrize("requires_grad", [False, True])
def test_tensors_are_padded_into_a_batch_and_by_channel(torch, requires_grad):
    parts = [torch.arange(1.0, 2 + size % 7, requires_grad=requires_grad) for size in range(20)]
    expected = torch.nn.utils.rnn.pad_sequence(parts, batch_first=True, padding_value=-1)
    batch = restride.stack(parts, pad=-1)
    assert torch.equal(batch, expected) and batch.requires_grad == requires_grad
    framed = restride.pad(batch[:2, :2], ((1, 0), (0, 0)), fill=[8, 9])
    assert framed.tolist() == [[8, 9], [1, -1], [1, 2]] and framed.requires_grad == requires_grad


def test_padding_by_sizes_follows_them_under_the_compiler(torch):
    def prepare(one, other):
        return restride.pad(restride.stack([one, other], pad=0), ((0, 0), (1, 0)), fill=[[8], [9]])

    compiled = torch.compile(prepare, backend="eager", dynamic=True, fullgraph=True)
    for sizes in [(3, 5), (7, 4)]:
        parts = [torch.ones(size) for size in sizes]
        assert torch.equal(compiled(*parts), prepare(*parts))


def test_a_chain_reads_only_what_a_tensor_still_has(torch):
    restride.copy(torch.ones(2))
    reshaped, freed = torch.arange(6.0).reshape(2, 3), torch.arange(6.0)[2:]
    z = restride.lazy(reshaped).roll(1)
    reshaped.t_()
    with pytest.raises(ValueError, match="has changed its shape"):
        restride.copy(z)
    freed.untyped_storage().resize_(20)
    for call in (lambda: restride.roll(freed, 1), lambda: restride.stack([freed, freed])):
        with pytest.raises(BufferError, match="no memory that holds its values"):
            call()


def test_a_chain_reads_the_values_of_a_lazy_negation_or_conjugate(torch):
    numbers = torch.tensor([1 + 2j, 3 - 4j]).conj()
    for tensor in (numbers, numbers.imag):
        assert torch.equal(restride.roll(tensor, 1), tensor.roll(1))


def test_tensors_go_to_files_and_come_back(torch, tmp_path):
    path, layer = tmp_path / "layer.safetensors", torch.nn.Linear(3, 2).bfloat16()
    restride.convert(dict(layer.named_parameters()), path)
    weight = restride.open(path)["weight"]
    assert torch.equal(restride.astype(weight, torch.bfloat16), layer.weight)
    assert torch.equal(restride.copy(weight, torch.empty(2, 3).bfloat16()), layer.weight)
    both = restride.concatenate([weight[:1], layer.weight.detach()[1:]])
    assert torch.equal(both, layer.weight)
    turned = restride.copy(weight.astype(torch.float32), order="F")
    assert turned.stride() == (1, 2) and torch.equal(turned, layer.weight.float())
    with pytest.raises(BufferError, match="grad"):
        restride.stack([weight, layer.weight])
