import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support import EVERY_GPU, GPUS  # noqa: E402


@pytest.fixture(params=GPUS, ids=str)
def gpu(request):
    """A CDNA processor, and an RDNA one in each of its wave sizes."""
    return request.param


@pytest.fixture(params=EVERY_GPU, ids=str)
def every_gpu(request):
    """One of each family, for tests whose subject differs between them."""
    return request.param


@pytest.fixture(params=[gpu for gpu in EVERY_GPU if gpu.generation >= 7], ids=str)
def flat_gpu(request):
    """One of each family that has flat pointers to LDS and the stack."""
    return request.param


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")


def _fail_if_skipped(report, config):
    if report.skipped and not hasattr(report, "wasxfail") and config.getoption("--no-skips"):
        report.outcome = "failed"
        report.longrepr = f"skips are not allowed: {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _fail_if_skipped((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _fail_if_skipped((yield), collector.config)
