#include "analyze/write/plot/plot.h"

#include "analyze/command/commands.h"

static const struct option_spec OPTIONS[] = {
    {"output", 'o', OPTION_TEXT, FIELD(output), "DIR",
     "the folder for the charts, their scripts and data, and report.html", 0, 0},
    {CHART_OPTION("format")},
    {RUN_OPTION},
    {0},
};

const struct usage PLOT_USAGE = {
    .name = "topo-analyze plot",
    .operands = "INPUT -o DIR",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Draws the topology and the figures behind it with gnuplot, and writes report.html.",
    .options = OPTIONS,
    .examples = "  topo-analyze plot run.db -o charts\n"
                "  topo-analyze plot p2p.log -o charts --format png --format pdf\n",
};

int command_plot(struct request *request, struct error *error)
{
    if (!request->output)
        return fail(error, "plot needs a folder for its charts; add -o DIR");
    if (gallery_choose_formats(&request->gallery, &request->chart_formats, error) ||
        request_load(request, LOAD_ANSWER_AND_SAMPLES, error))
        return -1;
    const struct input *input = &request->input;
    if (input->claim)
        claim_warn_of_damage(input->claim, input->path, stderr);
    return plot_input(input, &request->gallery, request->output, error) < 0 ? -1 : EXIT_DONE;
}
