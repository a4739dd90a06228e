/* What a reader of one text format provides. Errors start with "line N: " where they can. */
#ifndef TOPO_TEXT_READER_H
#define TOPO_TEXT_READER_H

#include "analyze/model/claim.h"
#include "analyze/model/run.h"
#include "analyze/read/text/text.h"

/* How one of a tool's lines starts. Whatever stands before that is not the tool's. */
struct landmark {
    const char *start;
    const char *also; /* further along the line; or NULL */
};

/* What decides whether two outputs are of one machine. Zero is unknown. */
struct text_contents {
    const char *host;  /* as the output itself names it */
    size_t host_count; /* in a dump of several */
    bool joins;        /* it is read as one with invocations of other tests */
    uint64_t tests;    /* a bit each */
    size_t gpu_count;
    uint64_t gpu_list; /* a digest */
    size_t rank_view;  /* every rank prints its view of the host: how many devices this one has */
};

/* Finds the first run or claim that starts at line `from` or later. */
typedef bool text_finder(const struct text *text, size_t from, struct text_span *span);

/* The lines that a reader is given, and what it needs to read them. */
struct reading {
    const struct text *text;
    struct text_span span;
    struct pool *scratch; /* freed after each call */
    struct error *error;
};

struct text_reader {
    const char *name;                 /* for messages: "nvidia-smi topo" */
    const struct landmark *landmarks; /* ends with a NULL start */
    const char *const *failures;      /* words of the tool's own errors; ends with NULL; optional */
    text_finder *find;
    /* Optional. A reader that sets `joins` must take a span of several outputs. */
    void (*describe)(const struct reading *reading, struct text_contents *contents);
    /* A reader has one of these two. Each fills a zeroed struct. The caller checks whether its
     * pool or the scratch pool ran out. */
    int (*read_run)(const struct reading *reading, struct run *run);
    int (*read_claim)(const struct reading *reading, struct claim *claim);
};

/* The number in the file of its first line. */
static inline size_t reading_line(const struct reading *reading)
{
    return reading->text->numbers[reading->span.first_line];
}

/* Steps `output`, which starts zeroed, through the outputs within `whole`. */
static inline bool next_output(text_finder *find, const struct reading *whole,
                               struct reading *output)
{
    const size_t from = output->text ? output->span.end_line : whole->span.first_line;
    *output = *whole;
    return from < whole->span.end_line && find(whole->text, from, &output->span) &&
           output->span.first_line < whole->span.end_line;
}

#endif
