"""Axis patterns against einops."""

import math

import einops
import numpy as np
import pytest
from arrays import arrays, assert_new, assert_same
from hypothesis import given
from hypothesis import strategies as st

import restride


@st.composite
def grouped(draw, terms):
    """The terms in order, dealt into groups, some of which are empty."""
    groups = []
    while terms:
        length = draw(st.sampled_from([1, 1, 1, 2, 2, 3, 0]))
        groups.append(terms[:length])
        terms = terms[length:]
    return groups


def written(groups):
    return " ".join(group[0] if len(group) == 1 else f"({' '.join(group)})" for group in groups)


@st.composite
def cases(draw, new_axes):
    """An array, a pattern that fits it, and the sizes that the pattern needs."""
    size = st.integers(1, 4)
    sizes = {name: draw(size) for name in ["a", "b2", "long_name", "d", "é"][: draw(size) + 1]}
    left, terms = draw(grouped(list(sizes))), list(sizes)
    shape = [math.prod(sizes[name] for name in group) for group in left]
    for group in filter(None, left):
        del sizes[draw(st.sampled_from(group))]
    if draw(st.booleans()):
        place = draw(st.integers(0, len(left)))
        left.insert(place, ["..."])
        shape[place:place] = draw(st.lists(size, max_size=2))
        terms.append("...")
    if new_axes:
        sizes["new"] = draw(size)
        terms += ["new", str(draw(st.integers(2, 3)))]
    right = draw(grouped(draw(st.permutations(terms))))
    return draw(arrays(tuple(shape))), f"{written(left)} -> {written(right)}", sizes


@given(cases(new_axes=False))
def test_as_einops_rearrange(case):
    x, pattern, sizes = case
    assert_new(restride.rearrange(x, pattern, **sizes), einops.rearrange(x, pattern, **sizes), x)


@given(cases(new_axes=True))
def test_as_einops_repeat(case):
    x, pattern, sizes = case
    assert_new(restride.rearrange(x, pattern, sizes=sizes), einops.repeat(x, pattern, **sizes), x)


@given(cases(new_axes=False))
def test_the_inverse_undoes_a_pattern(case):
    x, text, sizes = case
    pattern = restride.Pattern(text, sizes)
    assert_same(restride.rearrange(restride.rearrange(x, pattern), pattern.inverse(x.shape)), x)


@given(cases(new_axes=False))
def test_a_view_exists_just_where_einops_needs_no_copy(case):
    x, pattern, sizes = case
    expected = einops.rearrange(x, pattern, **sizes)
    if np.may_share_memory(expected, x):
        viewed = np.asarray(restride.view(x).rearrange(pattern, **sizes))
        assert np.may_share_memory(viewed, x)
        assert_same(viewed, expected)
    else:
        with pytest.raises(ValueError, match="copy"):
            restride.view(x).rearrange(pattern, **sizes)


def test_axes_may_have_the_names_of_parameters():
    sizes = {"out": 1, "threads": 2, "sizes": 3}
    result = restride.rearrange(0, " -> out threads sizes x pattern", sizes=sizes, x=4, pattern=5)
    assert result.shape == (1, 2, 3, 4, 5)
    assert restride.rearrange(np.empty(6), "(out n) -> out n", out=2).shape == (2, 3)


def test_sizes_do_not_stick_to_a_remembered_pattern():
    assert restride.rearrange(np.empty(6), "(a b) -> a b", a=2).shape == (2, 3)
    assert restride.rearrange(np.empty(6), "(a b) -> a b", b=1).shape == (6, 1)


def test_patterns_are_values():
    pattern = restride.Pattern("(a b) -> b a", a=2)
    assert len({pattern, restride.Pattern(str(pattern), {"a": 2})}) == 1
    assert pattern != restride.Pattern(pattern, a=3)
    assert eval(repr(pattern), vars(restride)) == pattern


def test_an_error_quotes_the_pattern_and_the_shape_and_points():
    with pytest.raises(ValueError) as caught:
        restride.rearrange(np.empty((2, 7)), "b (h p) -> b h p", p=2)
    cause, pattern, marks = str(caught.value).splitlines()
    assert cause.startswith("rearrange: ") and "[2, 7]" in cause
    assert pattern[marks.index("^") : len(marks)] == "(h p)"


@pytest.mark.parametrize(
    ("pattern", "sizes", "error", "cause"),
    [
        ("a b -> a", {}, ValueError, "reduction"),
        ("a b", {}, ValueError, "->"),
        ("a b -> a b c", {}, ValueError, "`c`"),
        ("a b -> b a", {"c": 2}, ValueError, "no axis has that name"),
        ("a b -> a b c", {"c": -1}, ValueError, "negative"),
        ("a b -> a b c", {"c": 1.5}, TypeError, "integer"),
        ("a b -> a b c", {"c": 1, "sizes": {"c": 1}}, TypeError, "twice"),
        (b"a b -> b a", {}, TypeError, "not bytes"),
    ],
)
def test_a_bad_pattern_is_named(pattern, sizes, error, cause):
    with pytest.raises(error, match=cause):
        restride.rearrange(np.empty((2, 3)), pattern, **sizes)


def test_a_keyword_that_is_no_size_is_named():
    with pytest.raises(TypeError, match="axis `order` must be an integer, not str"):
        restride.rearrange([1], "a -> a", order="F")


# The kinds of call in einops' manual. `test_models.py` tries them on tensors too.
EINOPS_CALLS = [
    ("rearrange", "b h w c -> b h w c", {}),
    ("rearrange", "b h w c -> b c h w", {}),
    ("rearrange", "b h w c -> h (b w) c", {}),
    ("rearrange", "b h w c -> (b h w c)", {}),
    ("rearrange", "b (h1 h) (w1 w) c -> (b h1 w1) h w c", {"h1": 2, "w1": 3}),
    ("rearrange", "b (h h1) (w w1) c -> b h w (c h1 w1)", {"h1": 2, "w1": 2}),
    ("rearrange", "b h w c -> b 1 h w () c", {"c": 3}),
    ("rearrange", "b ... c -> c (...) b", {}),
    ("rearrange", "... w c -> ... (c w)", {}),
    ("repeat", "b h w c -> b h new_axis w c", {"new_axis": 5}),
    ("repeat", "b h w c -> b (repeat h) (w 2) c", {"repeat": 3}),
    ("repeat", "b ... -> 2 ... b", {}),
]


@pytest.mark.parametrize(("name", "pattern", "sizes"), EINOPS_CALLS)
def test_einops_calls_work_by_changing_the_import(name, pattern, sizes):
    x = np.arange(2 * 4 * 6 * 3).reshape(2, 4, 6, 3)
    expected = getattr(einops, name)(x, pattern, **sizes)
    assert_new(getattr(restride, name)(list(x), pattern, **sizes), expected, x)
    assert_new(getattr(restride, name)(tensor=x, pattern=pattern, **sizes), expected, x)
