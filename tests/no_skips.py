"""A pytest plugin: with CBIR_NO_SKIPS set, a skip fails unless the platform explains it."""

import os

import pytest

PLATFORM_REASON = "this system has no "


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _judged((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _judged((yield))


def _judged(report):
    if os.environ.get("CBIR_NO_SKIPS") and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        if not reason.startswith(PLATFORM_REASON):
            report.outcome, report.longrepr = "failed", f"CBIR_NO_SKIPS forbids this skip: {reason}"
    return report
