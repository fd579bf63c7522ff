from pathlib import Path

import pytest
import tables

PAGE = """Before.

<!-- table: first -->
Old figures.
<!-- end of table -->

<!-- table: second -->
<!-- end of table -->

After.
"""


@pytest.fixture
def page(tmp_path: Path) -> Path:
    path = tmp_path / "README.md"
    path.write_text(PAGE)
    return path


@pytest.fixture
def output(capsys: pytest.CaptureFixture[str]) -> str:
    print("MISSED a target")
    tables.show("first", ["Job", "Lead"], [["A copy", 1.5]], "One thread.")
    return capsys.readouterr().out


def test_only_the_named_table_is_replaced(page: Path, output: str) -> None:
    table = "| Job | Lead |\n|---|--:|\n| A copy | 1.5 |\n\n"
    expected = PAGE.replace("Old figures.", f"{table}One thread. CPU: {tables.cpu_name()}.")
    for _ in range(2):
        assert tables.renew([page], output) == [page]
        assert page.read_text() == expected


@pytest.mark.parametrize("places", [0, 2])
def test_a_table_needs_exactly_one_place(page: Path, output: str, places: int) -> None:
    page.write_text(PAGE * places)
    with pytest.raises(SystemExit, match=f"{places} places for the table first"):
        tables.renew([page], output)


def test_a_benchmark_must_print_a_table(page: Path) -> None:
    with pytest.raises(SystemExit, match="no table"):
        tables.renew([page], "met a target\n")


def test_a_failed_benchmark_changes_nothing(
    page: Path, output: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(tables, "ROOT", page.parent)
    with pytest.raises(SystemExit, match="failed"):
        tables.main(["sh", "-c", 'printf %s "$0"; exit 1', output])
    assert page.read_text() == PAGE
    tables.main(["sh", "-c", 'printf %s "$0"', output])
    assert "A copy" in page.read_text()
