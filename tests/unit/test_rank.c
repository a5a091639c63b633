#include "base/rank.h"
#include "tests/unit/unit.h"

#define RANK_OF(...) rank_of_environment((char *[]){__VA_ARGS__, NULL})
#define SLURM_TASK "SLURM_PROCID=1", "SLURM_STEP_NUM_TASKS=2", "SLURM_NTASKS=4", "SLURM_STEP_ID=0"

static void expect(struct rank rank, uint32_t launcher, uint32_t number, uint32_t world_size)
{
    assert_int_equal(rank.launcher, launcher);
    assert_int_equal(rank.number, number);
    assert_int_equal(rank.world_size, world_size);
}

TEST(each_launcher_is_recognised)
{
    expect(RANK_OF("LOCAL_RANK=3", "RANK=11", "WORLD_SIZE=16"), LAUNCHER_TORCHRUN, 11, 16);
    expect(RANK_OF("OMPI_COMM_WORLD_RANK=0", "OMPI_COMM_WORLD_SIZE=2"), LAUNCHER_MPI, 0, 2);
    expect(RANK_OF("PMI_RANK=5", "PMI_SIZE=6"), LAUNCHER_MPI, 5, 6);
    expect(RANK_OF("PMIX_RANK=5"), LAUNCHER_MPI, 5, 0);
    expect(RANK_OF("RANK=1", "WORLD_SIZE=2"), LAUNCHER_ENVIRONMENT, 1, 2);
    expect(RANK_OF(SLURM_TASK), LAUNCHER_SLURM, 1, 2);
}

TEST(the_inner_launcher_wins)
{
    expect(RANK_OF(SLURM_TASK, "LOCAL_RANK=3", "RANK=11", "WORLD_SIZE=16"), LAUNCHER_TORCHRUN, 11, 16);
    expect(RANK_OF(SLURM_TASK, "OMPI_COMM_WORLD_RANK=7", "OMPI_COMM_WORLD_SIZE=8"), LAUNCHER_MPI, 7, 8);
}

TEST(what_only_looks_like_a_rank_is_none)
{
    expect(RANK_OF("RANK=3"), LAUNCHER_NONE, 0, 0);
    expect(RANK_OF("RANK=major", "WORLD_SIZE=2"), LAUNCHER_NONE, 0, 0);
    expect(RANK_OF("RANK=-1", "WORLD_SIZE=2"), LAUNCHER_NONE, 0, 0);
    expect(RANK_OF("RANK=", "RANKS=1", "WORLD_SIZE=2"), LAUNCHER_NONE, 0, 0);
    expect(RANK_OF("SLURM_PROCID=0", "SLURM_NTASKS=4"), LAUNCHER_NONE, 0, 0);
}

RUN_TESTS(cmocka_unit_test(each_launcher_is_recognised), cmocka_unit_test(the_inner_launcher_wins),
          cmocka_unit_test(what_only_looks_like_a_rank_is_none))
