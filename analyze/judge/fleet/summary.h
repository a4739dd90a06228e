/* The few kilobytes that compare keeps of a run, so that a fleet's samples never pile up. */
#ifndef TOPO_SUMMARY_H
#define TOPO_SUMMARY_H

#include "analyze/model/answer.h"

/* What two devices have to do with each other. Each trait is 0 where it is undetermined. */
enum trait {
    TRAIT_SOCKET,  /* TRAIT_YES: the same */
    TRAIT_NODE,    /* TRAIT_YES: the same */
    TRAIT_SHARING, /* TRAIT_YES: behind one uplink */
    TRAIT_NESTING, /* how many groups hold both */
    TRAIT_LINK,    /* TRAIT_YES: a direct link */
    TRAIT_WIDTH,   /* how many links make it up */
    TRAIT_COUNT,
};

enum {
    TRAIT_UNKNOWN,
    TRAIT_NO,
    TRAIT_YES,
};

struct relation {
    uint8_t traits[TRAIT_COUNT];
};

struct summary_device {
    const char *bus_id, *uuid; /* empty where unknown */
    enum device_kind kind;
    int node; /* its id, or UNKNOWN */
};

/* A shape in words, one phrase for each part. */
enum shape_part {
    PART_DEVICES,
    PART_NODES,
    PART_UPLINKS,
    PART_LINKS,
    PART_WIDTHS,
    PART_COUNT,
};

/* How far a run's SKU can be trusted to set it among its true peers. */
enum sku_basis {
    SKU_NAMED,   /* by the user or the firmware */
    SKU_MODELS,  /* made of the GPU, NIC and CPU models by topo-measure */
    SKU_GUESSED, /* the input has none; at most its GPU model is known */
};

/* From best to worst. */
enum outcome {
    OUTCOME_PASS,
    OUTCOME_UNKNOWN, /* no check fails, but the verdict is unknown; the gate has none such */
    OUTCOME_ERROR,   /* it cannot be judged */
    OUTCOME_FAIL,
};

struct summary {
    struct pool pool;
    size_t position;  /* among all runs, as they were given */
    const char *path; /* with "#N" for one of several in a file */
    const char *name; /* its label, or else its path */
    bool labelled;
    const char *host, *started, *launch; /* or NULL */
    /* With the findings of comparisons too, and without slow_peers. Of an input that could not be
     * read, nothing further is known. */
    struct judgement judgement;

    enum source source;
    const char *sku, *tool;                /* never NULL */
    const char *models[DEVICE_KIND_COUNT]; /* by device_kind: the commonest, or NULL */
    enum sku_basis sku_basis;
    uint64_t platform; /* a hash of the GPU and CPU models */
    uint64_t slots;    /* a hash of the GPUs' bus numbers, in any order; 0 where unknown */
    uint64_t host_key, uuid_key; /* hashes of its name, and of one GPU's UUID; 0 where unknown */

    const char **names; /* of the devices */
    struct summary_device *devices;
    size_t device_count, counts[DEVICE_KIND_COUNT]; /* by device_kind */
    size_t node_count;                              /* 0 when the input does not list every node */
    struct relation *relations;                     /* device_count x device_count */
    size_t unknown_count;   /* of its traits; a slow device counts as many */
    struct figures figures; /* with the facts: driver, firmware and so on */
    size_t gpudirect_pairs; /* of a GPU and a NIC that were tried */
    bool has_idle_switch;   /* one that limited nothing, so that only GPUDirect showed it */
    bool uplink_from_loopback;
    const char *left_out[DEVICE_KIND_COUNT]; /* one that could not be measured and why, or NULL */

    /* Words that write/ adds while the input is still there. */
    const char *parts[PART_COUNT];
    const char *no_gpudirect; /* why no pair of a GPU and a NIC was tried; or NULL */

    /* Set while runs are compared. */
    struct shape *shape;
    uint16_t *counterpart;              /* per device of its shape's reference: its own device */
    struct summary *earlier, *later;    /* runs of the same machine; only the latest has peers */
    const struct summary *held_against; /* what its shape was held against; NULL if nothing */
    enum outcome outcome;
    double severity; /* of its worst failure: the share of a rate lost, or 1 and more */
};

/* Each gives NULL when memory runs out. A summary lives in its own pool; pool_free ends it. */
struct summary *summary_make(const struct input *input, const char *path);
struct summary *summary_of_unreadable(const char *path, const char *host, const char *reason);

const struct relation *summary_relation(const struct summary *summary, size_t a, size_t b);
/* By their devices' UUIDs where both have them, else by host name. */
bool summary_same_machine(const struct summary *a, const struct summary *b);
/* Why it is no finished input, or NULL. */
const struct finding *summary_incomplete(const struct summary *summary);
/* Fills in `relations` and `unknown_count`. */
void summary_relate(struct summary *summary, const struct input *input);

#endif
