import pytest

pytest_plugins = ["pytester"]

TESTS = """
import pytest

@pytest.fixture
def photos():
    pytest.skip("set CBIR_DATA")

def test_without_photos(photos): ...

@pytest.mark.skipif(True, reason="needs nginx")
def test_without_a_program(): ...

@pytest.mark.skipif(True, reason="this system has no links")
def test_on_another_platform(): ...
"""


@pytest.mark.parametrize(
    ("setting", "outcomes"), [("", {"skipped": 4}), ("1", {"errors": 3, "skipped": 1})]
)
def test_only_the_platform_excuses_a_skip_in_ci(pytester, monkeypatch, setting, outcomes):
    monkeypatch.setenv("CBIR_NO_SKIPS", setting)
    pytester.makepyfile(
        test_some=TESTS, test_whole_file="import pytest; pytest.importorskip('not_installed')"
    )
    result = pytester.runpytest("-p", "no_skips", "--continue-on-collection-errors")
    result.assert_outcomes(**outcomes)
