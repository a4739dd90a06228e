/* The output of `nvidia-smi topo`: the matrix of -m or -mp, and any of -p2p. */
#include "analyze/read/claims/claim_links.h"
#include "analyze/read/claims/gpu_matrix.h"
#include "analyze/read/claims/smi_p2p.h"

static bool find_matrix(const struct text *text, size_t from, struct text_span *span)
{
    for (size_t line = from; line < text->line_count; line++) {
        if (smi_table_at(text, line, span))
            return true;
        if (smi_p2p_at(text, line)) {
            *span = (struct text_span){line, gpu_matrix_end(text, line), 0};
            return true;
        }
    }
    return false;
}

static void describe_matrix(const struct reading *reading, struct text_contents *contents)
{
    const bool is_p2p = smi_p2p_at(reading->text, reading->span.first_line);
    contents->joins = true;
    contents->tests =
        UINT64_C(1) << (is_p2p ? smi_p2p_query(reading->text, reading->span) : QUERY_COUNT);
}

/* The matrix of -m lists the devices, so it is read first. */
static int read_topo(const struct reading *reading, struct claim *claim)
{
    claim->format = CLAIM_SMI;
    struct reading output = {0};
    while (claim->machine.device_count == 0 && next_output(find_matrix, reading, &output)) {
        struct smi_table table = {0};
        if (!smi_p2p_at(output.text, output.span.first_line) &&
            (smi_table_read(&table, &output, claim) ||
             smi_claim_build(&table, claim, reading->error)))
            return -1;
    }
    for (output = (struct reading){0}; next_output(find_matrix, reading, &output);)
        if (smi_p2p_at(output.text, output.span.first_line) && smi_p2p_read(&output, claim))
            return -1;
    claim->fabric = claim_fabric_of_pairs(claim);
    return claim_finish(claim, reading->error);
}

static const struct landmark LANDMARKS[] = {
    {"GPU0", "GPU1"}, {"GPU 0", "GPU 1"}, {"GPU0", "Affinity"}, {0}};
static const char *const FAILURES[] = {
    "NVIDIA-SMI has failed",  "Failed to initialize NVML",
    "Failed to run topology", "Unable to determine the device handle",
    "No devices were found",  NULL};

const struct text_reader smi_reader = {.name = "nvidia-smi topo",
                                       .landmarks = LANDMARKS,
                                       .failures = FAILURES,
                                       .find = find_matrix,
                                       .describe = describe_matrix,
                                       .read_claim = read_topo};
