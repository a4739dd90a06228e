#include "analyze/infer/infer.h"
#include "analyze/read/claims/sysfs_claim.h"
#include "analyze/read/run/run_file.h"
#include "tests/fuzz/harness.h"

/* The sysfs paths in a run are read by a reader of their own. */
static void read_sysfs_view(const uint8_t *data, size_t size)
{
    struct run run = {0};
    struct claim claim = {0};
    struct topology topology = {0};
    struct error error;
    if (run_file_read((struct database_source){"input", data, size}, &run, &error) == 0 &&
        claim_from_sysfs(&run.machine, &claim, &error) == 0)
        (void)topology_from_claim(&claim, &topology, &error);
    pool_free(&topology.pool);
    pool_free(&claim.machine.pool);
    pool_free(&run.machine.pool);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!looks_like_database(data, size))
        return 0;
    fuzz_input(data, size);
    read_sysfs_view(data, size);
    return 0;
}
