"""`compile_many` on each kind of executor, and pickles, old ones included."""

import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from io import BytesIO
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

import gcnback
from tests.support import run_tool
from tests.support.sources import SAXPY, SAXPY_PATH, UNDEFINED_VALUE, UNSUPPORTED, round_trip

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


@pytest.fixture(params=[0, 1], ids=["protocol 0", "protocol 5"])
def stored(request):
    """What release 0.3.0 pickled, from the examples."""
    pickles = (Path(__file__).with_name("data") / "release-0.3.0.pickle").read_bytes()
    return pickle.loads(pickle.loads(pickles)[request.param])


def test_results_of_format_1_open_whole(stored):
    listed, unlisted, shader = stored["listed"], stored["unlisted"], stored["shader"]
    [kernel] = listed.kernels
    assert (kernel.vgprs, kernel.sgprs, kernel.occupancy_limit) == (5, 18, "waves")
    assert [argument.name for argument in kernel.arguments] == ["y", "x", "a", "n"]
    assert (kernel.uses_dynamic_stack, stored["kernel"].uses_dynamic_stack) == (False, None)
    assert shader.kernels == (stored["kernel"],) and shader.kernels[0].shader.rsrc1 == 36634624
    measured = [report.name for report in unlisted.passes]
    assert measured[0] == "read" and measured[-1] == "emit" and "combine.2" not in measured
    assert "v_fmac_f32" in unlisted.asm and "s_endpgm" in listed.asm
    for result in (listed, unlisted, shader):
        again = round_trip(result)
        assert (again.binary, again.asm, again.kernels) == (
            result.binary,
            result.asm,
            result.kernels,
        )


def test_the_listing_of_a_stored_result_is_of_its_own_binary(stored):
    result = stored["unlisted"]
    assembled = run_tool(
        "llvm-mc", "-triple=amdgcn", "-mcpu=gfx942", "-filetype=obj", stdin=result.asm
    )
    ours, theirs = (
        ELFFile(BytesIO(b)).get_section_by_name(".text") for b in (result.binary, assembled)
    )
    assert theirs.data_size > 64 and ours.data().startswith(theirs.data())


def test_the_rest_of_format_1_opens_whole(stored):
    config, error = stored["config"], stored["error"]
    assert config.disable == {"schedule", "combine.2"} and config.options == {"literal_uses": 4}
    assert gcnback.compile(SAXPY, "gfx942", config=config).kernels
    assert error.line == 2 and str(error).endswith("^") and str(stored["internal"]) == "why"
    assert isinstance(stored["unsupported"], gcnback.Unsupported)
    assert [snapshot.after for snapshot in stored["snapshots"]] == ["legalize", "spill", "emit"]
    assert stored["snapshots"][0].nodes and stored["snapshots"][1].instructions


def test_a_pickled_result_holds_finished_values_and_no_source():
    result = gcnback.compile(f"; a secret\n{SAXPY}", "gfx1100", measure=True)
    pickled = pickle.dumps(result)
    assert b"a secret" not in pickled and result.asm.encode() in pickled
    assert pickle.loads(pickled).passes == result.passes
