"""`compile_many` on each kind of executor, and pickles, old ones included."""

import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pytest

import gcnback
from tests.test_api import SAXPY, SAXPY_PATH, UNDEFINED_VALUE, UNSUPPORTED, round_trip

CONFIG = gcnback.PassConfig(disable=["schedule"], options={"literal_uses": 3}, verify=True)


def check_mixed_batch(executor):
    renamed = [SAXPY.replace("@saxpy", f"@k{i}") for i in range(8)]
    sources = [SAXPY_PATH, UNDEFINED_VALUE, UNSUPPORTED, Path("absent.ll"), None, *renamed]
    settings = {"features": "+wavefrontsize64", "config": CONFIG, "fp_contract": True}
    good, wrong, unsupported, absent, none, *rest = gcnback.compile_many(
        iter(sources), "gfx1100", executor=executor, **settings
    )
    wanted = gcnback.compile(SAXPY, "gfx1100", **settings)
    assert (good.binary, good.asm, good.kernels) == (wanted.binary, wanted.asm, wanted.kernels)
    assert type(wrong) is gcnback.CompileError and wrong.line == 2 and str(wrong).endswith("^")
    assert type(unsupported) is gcnback.Unsupported and "fp128" in unsupported.message
    assert type(absent) is FileNotFoundError and type(none) is TypeError
    assert [result.kernels[0].name for result in rest] == [f"k{i}" for i in range(8)]


def test_threads_are_the_default():
    check_mixed_batch(None)


def test_an_executor_is_left_open():
    with ThreadPoolExecutor(3) as pool:
        check_mixed_batch(pool)
        assert pool.submit(int, "7").result() == 7


def test_processes():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        check_mixed_batch(pool)


def test_a_dask_cluster(tmp_path):
    distributed = pytest.importorskip("distributed")
    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, dashboard_address=None, local_directory=tmp_path
    )
    with cluster, distributed.Client(cluster) as client:
        check_mixed_batch(client.get_executor())


def test_no_sources_give_no_results():
    assert gcnback.compile_many([], "gfx942") == []


def test_the_callers_own_mistakes_are_raised():
    with pytest.raises(TypeError, match="use compile"):
        gcnback.compile_many(SAXPY, "gfx942")
    with pytest.raises(ValueError, match="opt_level"):
        gcnback.compile_many([SAXPY], "gfx942", opt_level=9)


def test_all_that_is_public_pickles():
    snapshots = gcnback.inspect(SAXPY, "gfx942", after=["legalize", "spill", "emit"])
    report = gcnback.report(SAXPY, "gfx942")
    for value in (CONFIG, gcnback.processors(), gcnback.passes(), snapshots, report):
        assert round_trip(value) == value
    assert str(round_trip(gcnback.InternalError("why"))) == "why"


@pytest.mark.filterwarnings("ignore:another release made this result")
def test_pickles_of_the_first_release_open():
    """Release 0.1.0 made them from examples/saxpy.ll, for gfx1100 at level 1."""
    stored = Path(__file__).with_name("data") / "release-0.1.pickle"
    result, kernel, config, error, snapshots = pickle.loads(stored.read_bytes())
    assert result.binary.startswith(b"\x7fELF") and result.kernels[0].vgprs == kernel.vgprs > 0
    assert [argument.name for argument in kernel.arguments] == ["y", "x", "a", "n"]
    assert result.asm == gcnback.compile(SAXPY, "gfx1100", opt_level=1).asm
    measured = [report.name for report in result.passes]
    assert measured[-1] == "emit" and "fold-operands" in measured and "schedule" not in measured
    assert config == CONFIG and error.line == 2
    assert [snapshot.after for snapshot in snapshots] == ["legalize", "spill", "emit"]
    assert repr(kernel) and round_trip(result).binary == result.binary


@pytest.mark.filterwarnings("ignore:another release made this result")
def test_pickles_of_the_second_release_open():
    """Release 0.2.0 made them from the examples, for gfx1100, with protocols 0 and 5."""
    stored = Path(__file__).with_name("data") / "release-0.2.pickle"
    for pickled in pickle.loads(stored.read_bytes()):
        saxpy, foliage, shader = pickle.loads(pickled)
        assert saxpy.asm == gcnback.compile(SAXPY, "gfx1100").asm
        assert saxpy.kernels[0].occupancy_limit == "waves"
        assert foliage.kernels == (shader,) and shader.shader.stage == "ps"
        assert foliage.passes[-1].name == "emit"


def test_a_listing_that_is_not_of_the_binary_says_so():
    result = gcnback.compile(SAXPY, "gfx1100")
    other = gcnback.compile(SAXPY, "gfx1100", opt_level=0)
    stale = round_trip(result)
    stale._binary = other.binary
    with pytest.warns(RuntimeWarning, match="another release"):
        assert stale.asm == result.asm
