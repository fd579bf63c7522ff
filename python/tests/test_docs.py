"""Every Python example in the docstrings, the manual and examples/ runs."""

import doctest
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import restride

ROOT = Path(__file__).parents[2]
FENCE = re.compile(r"^( *)```(python|pycon)\n(.*?)^\1```", re.MULTILINE | re.DOTALL)

# A page's examples that import one of these run with the tests of that marker. xarray has Dask's.
OPTIONAL = re.compile(r"\b(?:import|from) (torch|dask)\b")


def run_doctest(text, names, where, line=0):
    test = doctest.DocTestParser().get_doctest(text, names, where, where, line)
    assert test.examples, f"{where} has no example"
    report = []
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    outcome = runner.run(test, out=report.append, clear_globs=False)
    assert not outcome.failed, "".join(report)
    names.update(test.globs)


def documented():
    yield "restride", restride
    for name in [*restride.__all__, "open"]:
        item = getattr(restride, name)
        yield name, item
        for member in vars(item) if isinstance(item, type) else ():
            if not member.startswith("_") and callable(getattr(item, member)):
                yield f"{name}.{member}", getattr(item, member)


@pytest.mark.parametrize(("name", "item"), [pytest.param(*it, id=it[0]) for it in documented()])
def test_docstring(name, item, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_doctest(item.__doc__, {"np": np, "restride": restride}, name)


def pages():
    for page in sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/**/*.md")]):
        blocks = list(FENCE.finditer(page.read_text(encoding="utf-8")))
        needs = [set(OPTIONAL.findall(block[3].replace("xarray", "dask"))) for block in blocks]
        for extra in sorted({frozenset(need) for need in needs}, key=sorted):
            chosen = [block for block, need in zip(blocks, needs, strict=True) if need <= extra]
            marks = [getattr(pytest.mark, name) for name in extra]
            yield pytest.param(page, chosen, marks=marks, id="-".join([page.name, *sorted(extra)]))


@pytest.mark.parametrize(("page", "blocks"), list(pages()))
def test_page(page, blocks, tmp_path, monkeypatch):
    """The blocks of a page run in order, in an empty folder, and share their names."""
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for block in blocks:
        line = block.string.count("\n", 0, block.start(3))
        code = re.sub(f"(?m)^{block[1]}", "", block[3])
        if block[2] == "pycon" or code.startswith(">>>"):
            run_doctest(code, names, str(page), line)
        else:
            exec(compile("\n" * line + code, str(page), "exec"), names)


def scripts():
    for script in sorted(ROOT.glob("examples/python/*.py")):
        imports = set(re.findall(r"(?m)^(?:import|from) (\w+)", script.read_text(encoding="utf-8")))
        needs = imports - {"numpy", "restride", *sys.stdlib_module_names}
        marks = [pytest.mark.jobs] if needs else []
        yield pytest.param(script, marks=marks, id=script.name)


@pytest.mark.parametrize("script", list(scripts()))
def test_example(script, tmp_path):
    subprocess.run([sys.executable, "-W", "error", script], cwd=tmp_path, check=True)
