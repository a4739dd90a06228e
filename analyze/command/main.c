/* topo-analyze: picks the command and reports its error. */
#include "analyze/command/commands.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

static const struct {
    const char *name, *operands, *summary;
    const struct usage *usage;
    command *run;
} COMMANDS[] = {
    {"report", "INPUT", "print a verdict, and the topology with its evidence", &REPORT_USAGE,
     command_report},
    {"plot", "INPUT -o DIR", "draw charts and write report.html", &PLOT_USAGE, command_plot},
    {"check", "INPUT [CLAIM]", "compare a stated topology with measurements", &CHECK_USAGE,
     command_check},
    {"export", "INPUT --format F", "write a file for NCCL, mpirun, vLLM and more", &EXPORT_USAGE,
     command_export},
    {"pick", "INPUT --gpus N", "choose the best GPUs for a job", &PICK_USAGE, command_pick},
    {"compare", "INPUT|DIR...", "compare SKUs, find outliers, or gate on a baseline",
     &COMPARE_USAGE, command_compare},
    {"network", "DIR|RUN...", "map the network between hosts, and find wrong cables",
     &NETWORK_USAGE, command_network},
};

static void print_overview(void)
{
    puts("Usage: topo-analyze COMMAND [OPTION...] INPUT...\n\n"
         "Finds a GPU server's topology in its measurements.\n\nCommands:");
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        printf("  %-8s %-18s %s\n", COMMANDS[i].name, COMMANDS[i].operands, COMMANDS[i].summary);
    puts("\nAn INPUT is a run file from topo-measure, the output of p2pBandwidthLatencyTest,\n"
         "nvbandwidth or rocm-bandwidth-test, or a claim: NCCL's, RCCL's or hwloc's XML,\n"
         "NCCL's graph log, nvidia-smi topo -m or -p2p, or rocm-smi --showtopo.\n"
         "- is standard input. Without a command, report is meant.\n\n"
         "Options:\n"
         "  -h, --help                  show this help; after a command, that command's\n"
         "      --version               show the version\n\n"
         "Examples:\n"
         "  topo-analyze run.db\n"
         "  topo-analyze check run.db /opt/microsoft/ndv4-topo.xml\n"
         "  topo-analyze export run.db --format nccl -o topo.xml\n"
         "  topo-analyze compare runs/");
}

static int run(const struct usage *usage, command *act, int argc, char **argv, struct error *error)
{
    struct request request = {
        .export = {.format = UNKNOWN, .fabric = UNKNOWN, .gpu_order = UNKNOWN, .derate = NAN},
        .compare.tolerance = NAN};
    const enum options_result parsed =
        options_parse(usage, argc, argv, &request, &request.operands, error);
    if (parsed != OPTIONS_PARSED)
        return parsed == OPTIONS_ANSWERED ? EXIT_DONE : -1;
    const int status = act(&request, error);
    input_free(&request.input);
    pool_free(&request.gallery.pool);
    return status;
}

static int dispatch(int argc, char **argv, struct error *error)
{
    if (argc < 2)
        return fail(error, "no input was given; see topo-analyze --help");
    const char *word = argv[1];
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0) {
        print_overview();
        return EXIT_DONE;
    }
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        if (strcmp(word, COMMANDS[i].name) == 0)
            return run(COMMANDS[i].usage, COMMANDS[i].run, argc - 1, argv + 1, error);
    if (word[0] != '-' && !strpbrk(word, "./") && access(word, F_OK) != 0)
        return fail(error, "'%s' is neither a command nor a file; see topo-analyze --help", word);
    return run(&REPORT_USAGE, command_report, argc, argv, error);
}

int main(int argc, char **argv)
{
    struct error error;
    int status = dispatch(argc, argv, &error);
    if (status >= 0 && (fflush(stdout) != 0 || ferror(stdout)))
        status =
            fail(&error, "cannot write standard output: %s; choose another place", strerror(errno));
    if (status >= 0)
        return status;
    fprintf(stderr, "topo-analyze: %s\n", error.text);
    return EXIT_BAD_INPUT;
}
