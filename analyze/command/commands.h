/* topo-analyze's commands. main parses a command's usage into a request, and then runs it. */
#ifndef TOPO_COMMANDS_H
#define TOPO_COMMANDS_H

#include "analyze/command/judged.h"
#include "analyze/write/plot/gallery.h"
#include "data/lib/version.h"

/* What is not given is zero, unless a comment says otherwise. */
struct request {
    struct operands operands;
    int format;
    const char *output;
    int64_t run; /* which of several in a text */
    struct option_list chart_formats;

    bool explain;  /* report */
    int64_t claim; /* check */
    struct {
        int format, fabric, gpu_order; /* or UNKNOWN */
        double derate;                 /* or NAN */
        bool system_nodes;
        struct option_list nics;
    } export;
    struct {
        int64_t count;
        const char *from;
        bool by_number;
    } pick;
    struct {
        const char *baseline, *sku;
        double tolerance; /* or NAN */
        struct option_list labels;
        bool mapping;
        int64_t jobs;
    } compare;

    /* A command may fill these in, and main frees them. */
    struct input input;
    struct gallery gallery;
};

#define FIELD(name) offsetof(struct request, name)

/* The options that several commands share. */
#define RUN_OPTION                                                                                 \
    "run", 0, OPTION_INTEGER, FIELD(run), "N", "of several runs in one text file, take the Nth",   \
        1, INT32_MAX
#define CHART_OPTION(name)                                                                         \
    name, 0, OPTION_LIST, FIELD(chart_formats), GALLERY_FORMATS,                                   \
        "draw this format beside SVG; may be repeated", 0, 0

/* Loads and judges the request's input, which is its only operand. */
static inline int request_load(struct request *request, enum load_parts parts, struct error *error)
{
    const struct load_options options = {.pick = (size_t)request->run,
                                         .system_nodes = request->export.system_nodes,
                                         .nics = &request->export.nics,
                                         .parts = parts};
    return load_and_judge(&request->input, request->operands.items[0], options, error);
}

/* It returns an exit_status, or -1 with an error that main prints. */
typedef int command(struct request *request, struct error *error);
command command_report, command_plot, command_check, command_export, command_pick, command_compare,
    command_network;
extern const struct usage REPORT_USAGE, PLOT_USAGE, CHECK_USAGE, EXPORT_USAGE, PICK_USAGE,
    COMPARE_USAGE, NETWORK_USAGE;

#endif
