#include "analyze/write/report/report.h"
#include "analyze/command/commands.h"
#include "analyze/write/output.h"

enum format {
    FORMAT_TEXT,
    FORMAT_JSON,
};

static const struct option_spec OPTIONS[] = {
    {"format", 0, OPTION_CHOICE, FIELD(format), "text|json",
     "a tree for people (the default), or JSON for programs", 0, 0},
    {"explain", 0, OPTION_FLAG, FIELD(explain), NULL,
     "show the rates behind each answer, its margin over the noise and what was ruled out; for "
     "an undetermined one, why, and what would settle it",
     0, 0},
    {RUN_OPTION},
    {0},
};

const struct usage REPORT_USAGE = {
    .name = "topo-analyze report",
    .operands = "INPUT",
    .min_operands = 1,
    .max_operands = 1,
    .summary =
        "Says whether the machine is healthy, and prints each device's socket and NUMA node,\n"
        "who shares an uplink, the links between GPUs, and what to check.\n"
        "What the input cannot show is called undetermined.",
    .options = OPTIONS,
    .examples = "  topo-analyze report run.db\n"
                "  topo-analyze report run.db --explain | less\n"
                "  topo-analyze report run.db --format json | jq .groups\n"
                "  nvidia-smi topo -m | topo-analyze report -\n",
};

int command_report(struct request *request, struct error *error)
{
    const struct input *input = &request->input;
    struct output output;
    if (request_load(request, LOAD_ANSWER, error) || output_open(&output, error))
        return -1;
    if (input->claim)
        claim_warn_of_damage(input->claim, input->path, stderr);
    const bool failed = (request->format == FORMAT_JSON ? report_write_json : report_write_text)(
                            input, request->explain, output.stream, error) ||
                        output_commit(&output, NULL, false, error);
    output_discard(&output);
    return failed ? -1 : EXIT_DONE;
}
