import pytest
from support.exporting import AWKWARD_AS_TEXT, GEMM, database, rank_run, save_ranks
from support.synthetic import MS, US, S, Synthetic

LAUNCHES = """
    select call.value, kernel.value, k.start - r.start from CUPTI_ACTIVITY_KIND_KERNEL k
    join CUPTI_ACTIVITY_KIND_RUNTIME r on r.correlationId = k.correlationId
        and r.globalTid >> 24 = k.globalPid >> 24
    join StringIds call on call.id = r.nameId
    join StringIds kernel on kernel.id = k.shortName order by k.start"""


def test_the_queries_of_peoples_scripts(cprof, small):
    rows = database(cprof, small)
    assert rows(LAUNCHES) == [("cudaLaunchKernel", "gemm", MS), ("cudaLaunchKernel", "overlapping", 5 * MS)]
    assert rows(
        """select value, end - start, streamId, gridX, blockX, registersPerThread
           from CUPTI_ACTIVITY_KIND_KERNEL join StringIds on id = demangledName limit 1"""
    ) == [(GEMM, 10 * MS + 1, 7, 8, 128, 32)]
    assert rows(
        """select bytes, o.label, k.label, dstKind from CUPTI_ACTIVITY_KIND_MEMCPY
           join ENUM_CUDA_MEMCPY_OPER o on o.id = copyKind join ENUM_CUDA_MEM_KIND k on k.id = srcKind"""
    ) == [(4096, "Host-to-Device", "Pageable", 2)]
    assert rows("select bytes, memKind from CUPTI_ACTIVITY_KIND_MEMSET") == [(64, 2)]
    assert rows("select text, eventType, end - start, globalTid & 0xffffff from NVTX_EVENTS") == [
        ("forward", 59, 20 * MS, 101),
        ("async", 60, 40 * MS, 101),
        (AWKWARD_AS_TEXT, 59, 10 * MS, 101),
        ("astride", 59, 10 * MS, 101),
        ("mark", 34, None, 101),
    ]
    assert rows("select name, smCount from TARGET_INFO_GPU") == [("H100", 132)]
    assert rows("select * from TARGET_INFO_SESSION_START_TIME") == [
        (1_700_000_000 * S, "2023-11-14T22:13:20")
    ]


def test_samples_operators_readings_and_decisions(cprof, small):
    rows = database(cprof, small)
    assert rows(
        """select value from SAMPLING_CALLCHAINS c join COMPOSITE_EVENTS e using (id)
           join StringIds s on s.id = symbol where e.start = 10000000 order by stackDepth"""
    ) == [("sgemm",), ("step",), ("main",)]
    assert rows("select sum(end - start) from CPROF_OPERATORS") == [(6 * MS,)]
    assert rows("select start from CPROF_INNER_CALLS") == [(4 * MS + US,)]
    readings = "select value from CPROF_READINGS join CPROF_SERIES on id = seriesId where name like 'GPU 0 %'"
    assert rows(readings) == [(92.5,)]
    assert rows("select mode from CPROF_DECISIONS where id = 'cpu-sampling'") == [("timer",)]


def test_range(cprof, small):
    rows = database(cprof, "--range=16ms:18ms", small)
    assert rows("select start from CUPTI_ACTIVITY_KIND_KERNEL") == [(12 * MS,)]
    assert rows("select count() from CUPTI_ACTIVITY_KIND_RUNTIME") == [(0,)]


def test_joins_stay_within_a_rank(cprof):
    rows = database(cprof, save_ranks(cprof, [rank_run(rank, 3, steps=33) for rank in range(3)]))
    assert len(rows(LAUNCHES)) == 3 * 33 * 2
    assert rows("select rank, pid from PROCESSES") == [(0, 101), (1, 101), (2, 101)]


@pytest.mark.parametrize(
    "name, short",
    [
        ("triton_poi_fused_0", "triton_poi_fused_0"),
        ("void at::native::fill<4, {lambda(int)#1}>(int, std::array<char*, 1ul>)", "fill"),
        ("std::enable_if<!(false), void>::type internal::gemvx::kernel<int>(Params)", "kernel"),
    ],
)
def test_short_names(cprof, name, short):
    run = Synthetic()
    run.launch(name, 0, MS, MS)
    assert database(cprof, run.write(cprof).path)(LAUNCHES)[0][1] == short
