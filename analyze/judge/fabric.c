/* Direct links that are missing or too narrow, in a run or a claim, and the findings for them. */
#include "analyze/judge/rules.h"
#include "analyze/model/gpu_models.h"
#include "data/lib/facts.h"

enum {
    CUBE_MESH_GPUS = 8,
    CUBE_MESH_MAX_LINKS = 2, /* of a pair */
    /* Each GPU of a cube mesh has three strangers, and of any three GPUs two are linked. */
    CUBE_MESH_STRANGERS = 3,
    MAX_UNLINKED_IN_CUBE_MESH = 2,
    MIN_BOARD_GPUS = 4,
    XGMI_MESH_GPUS = 8, /* the four modules of the smallest whole machine */
};

/* The GPUs of one model. */
struct board {
    struct judge *judge;
    const struct topology *topology;
    enum gpu_board design;
    struct device_set gpus, linked;
    size_t count, linked_gpus, linked_pairs;
    bool has_open_pair;         /* one that is known neither to have a direct link nor to lack it */
    size_t degree[MAX_DEVICES]; /* its peers over direct links */
    int max_link_count;
    enum link_kind kind;
};

static const struct peer_link *link_of(const struct board *board, size_t a, size_t b)
{
    return topology_link(board->topology, a, b);
}

static void survey(struct board *board)
{
    FOR_EACH_PAIR (a, b, &board->gpus) {
        const struct peer_link *link = link_of(board, a, b);
        board->has_open_pair |= !link->not_direct && !link_is_direct(link->kind);
        if (!link_is_direct(link->kind))
            continue;
        board->kind = link->kind;
        board->linked_pairs++;
        board->degree[a]++;
        board->degree[b]++;
        device_set_add(&board->linked, a);
        device_set_add(&board->linked, b);
        if (link->link_count > board->max_link_count)
            board->max_link_count = link->link_count;
    }
    board->count = device_set_count(&board->gpus);
    board->linked_gpus = device_set_count(&board->linked);
}

static void mark(const struct board *board, size_t a, size_t b, int count, int expected)
{
    judge_mark_link(board->judge, a, b,
                    (struct link_loss){STATED_NVLINKS, count > 0 ? count : 0, expected});
}

static void report(const struct board *board, struct finding finding)
{
    finding.xgmi = board->kind == LINK_XGMI || gpu_board_is_xgmi(board->design);
    judge_report(board->judge, finding);
}

/* A VM or a job may hold any part of a cube mesh, and then some pairs have no link by design. */
static bool may_be_cube_mesh(const struct board *board)
{
    return board->design == BOARD_CUBE_MESH ||
           (board->design == BOARD_UNKNOWN && board->kind == LINK_NVLINK &&
            board->max_link_count > 0 && board->max_link_count <= CUBE_MESH_MAX_LINKS);
}

static bool some_gpus_are_left_out(const struct machine *machine)
{
    for (size_t i = 0; i < machine->unmeasured_count; i++)
        if (machine->unmeasured[i].kind == DEVICE_GPU)
            return true;
    return false;
}

/* Could a GPU's links all lead to GPUs that the input lacks? `most` is how many GPUs of a cube
 * mesh can be in this state. */
static bool may_be_part_of_mesh(const struct board *board, size_t most)
{
    if (board->design == BOARD_XGMI_MESH)
        return board->count < XGMI_MESH_GPUS ||
               (board->linked_pairs > 0 && some_gpus_are_left_out(board->topology->machine));
    return may_be_cube_mesh(board) && board->count <= most;
}

static bool all_lead_elsewhere(const struct machine *machine, const struct device_set *gpus)
{
    FOR_EACH_DEVICE (gpu, gpus) {
        const int up = device_fact_number(&machine->devices[gpu], FACT_NVLINKS_UP);
        if (up == UNKNOWN ? !some_gpus_are_left_out(machine) : up == 0)
            return false;
    }
    return true;
}

static bool is_power_of_two(size_t number)
{
    return (number & (number - 1)) == 0;
}

/* Should a GPU that has no link have one? */
static bool all_belong_on_fabric(const struct board *board)
{
    if (board->design != BOARD_UNKNOWN || board->linked_pairs == 0)
        return board->design != BOARD_UNKNOWN;
    /* Where no model is named, one beside a whole board may drive a display: see DGX Station. */
    if (!board->topology->machine->devices[device_set_first(&board->gpus)].model &&
        board->linked_gpus >= MIN_BOARD_GPUS && is_power_of_two(board->linked_gpus) &&
        !is_power_of_two(board->count))
        return false;
    /* Cards are bridged in pairs, and need not all be. */
    return board->topology->fabric == FABRIC_SWITCH || 2 * board->linked_pairs > board->linked_gpus;
}

/* Returns those that it blames. */
static struct device_set find_gpus_off_fabric(const struct board *board)
{
    const bool is_bare = board->linked_pairs == 0;
    struct device_set off = board->gpus;
    FOR_EACH_PAIR (a, b, &board->gpus) {
        /* A relayed GPU has links, if only to GPUs that the input lacks. */
        if (!link_of(board, a, b)->not_direct || link_of(board, a, b)->kind == LINK_RELAYED) {
            device_set_remove(&off, a);
            device_set_remove(&off, b);
        }
    }
    if (!all_belong_on_fabric(board) || (is_bare && !device_set_equal(&off, &board->gpus)))
        return (struct device_set){0};
    if (may_be_part_of_mesh(board, is_bare ? MAX_UNLINKED_IN_CUBE_MESH : CUBE_MESH_STRANGERS + 1)) {
        if (!all_lead_elsewhere(board->topology->machine, &off))
            report(board, (struct finding){.code = CODE_MAYBE_PART_OF_MESH, .devices = off});
        return (struct device_set){0};
    }
    FOR_EACH_PAIR (a, b, &board->gpus)
        if (device_set_has(&off, a) || device_set_has(&off, b))
            mark(board, a, b, 0, 1);
    report(board,
           (struct finding){.code = is_bare ? CODE_NO_FABRIC : CODE_OFF_FABRIC, .devices = off});
    return off;
}

/* Where nearly every pair is linked, and not by a pattern that all GPUs share, so should all be. */
static void mark_holes(const struct board *board)
{
    bool regular = true;
    FOR_EACH_DEVICE (gpu, &board->linked)
        regular &= board->degree[gpu] * board->linked_gpus == 2 * board->linked_pairs;
    if (regular ||
        !links_are_dense(board->linked_gpus, board->linked_pairs, may_be_cube_mesh(board)))
        return;
    FOR_EACH_PAIR (a, b, &board->linked)
        if (link_of(board, a, b)->not_direct)
            mark(board, a, b, 0, 1);
}

static void mark_narrow_switch_links(const struct board *board)
{
    FOR_EACH_PAIR (a, b, &board->gpus)
        if (link_of(board, a, b)->link_count > 0 &&
            link_of(board, a, b)->link_count < board->max_link_count)
            mark(board, a, b, link_of(board, a, b)->link_count, board->max_link_count);
}

/* A pair of a whole mesh that lost a link looks sound, but leaves its GPUs short of the rest. */
static void mark_lost_mesh_links(const struct board *board)
{
    if (board->linked_gpus < CUBE_MESH_GPUS || board->linked_gpus < board->count ||
        board->has_open_pair)
        return;
    int totals[MAX_DEVICES] = {0}, full = 0;
    FOR_EACH_DEVICE (a, &board->gpus) {
        FOR_EACH_DEVICE (b, &board->gpus) {
            const struct peer_link *link = link_of(board, a, b);
            if (link_is_slow(&board->judge->result, a, b))
                return;
            totals[a] += link->link_count > 0 ? link->link_count : 0;
        }
        full = totals[a] > full ? totals[a] : full;
    }
    size_t worst = device_set_first(&board->gpus);
    int all_lost = 0;
    FOR_EACH_DEVICE (gpu, &board->gpus) {
        all_lost += full - totals[gpu];
        worst = totals[gpu] < totals[worst] ? gpu : worst;
    }
    /* Only where every lost link has one end at the same GPU is it clear which they are. */
    if (all_lost != 2 * (full - totals[worst]))
        return;
    FOR_EACH_DEVICE (gpu, &board->gpus) {
        const int left = link_of(board, worst, gpu)->link_count;
        const int expected = (left > 0 ? left : 0) + full - totals[gpu];
        if (gpu != worst && totals[gpu] < full && expected <= board->max_link_count)
            mark(board, worst, gpu, left, expected);
    }
}

/* A bridge joins two cards by an even number of links, or by one. */
static void mark_broken_bridges(const struct board *board)
{
    if (some_gpus_are_left_out(board->topology->machine))
        return;
    FOR_EACH_PAIR (a, b, &board->linked) {
        const int up = device_fact_number(&board->topology->machine->devices[a], FACT_NVLINKS_UP);
        if (board->design == BOARD_UNKNOWN && board->degree[a] == 1 &&
            link_is_direct(link_of(board, a, b)->kind) && up > 1 && up % 2 == 1)
            mark(board, a, b, up, up + 1);
    }
}

static struct device_set slow_peers(const struct board *board, const struct device_set *among,
                                    size_t gpu)
{
    struct device_set peers = board->judge->result.slow_peers[gpu];
    device_set_intersect(&peers, among);
    return peers;
}

static struct finding about_link(const struct board *board, enum finding_code code, size_t a,
                                 size_t b)
{
    const struct link_loss *loss =
        &board->judge->losses[a * board->topology->machine->device_count + b];
    return (struct finding){code,
                            device_set_of(a),
                            a,
                            b,
                            .figure = loss->figure,
                            .value = loss->value,
                            .reference = loss->reference};
}

/* Blames the GPU with the most slow links, and so on, while one has two or more left. The links
 * that then remain blame neither end. */
static void report_slow_links(const struct board *board, struct device_set rest)
{
    struct finding gpus = {0};
    for (;;) {
        struct device_set most = {0};
        size_t worst = NO_INDEX;
        FOR_EACH_DEVICE (gpu, &rest) {
            const struct device_set peers = slow_peers(board, &rest, gpu);
            if (device_set_count(&peers) > device_set_count(&most)) {
                most = peers;
                worst = gpu;
            }
        }
        if (device_set_count(&most) < 2)
            break;
        if (device_set_is_empty(&gpus.devices))
            gpus = about_link(board, CODE_SLOW_WITH_PEERS, worst, device_set_first(&most));
        device_set_add(&gpus.devices, worst);
        device_set_remove(&rest, worst);
    }
    report(board, gpus);
    struct finding pairs = {0};
    FOR_EACH_PAIR (a, b, &rest) {
        if (!link_is_slow(&board->judge->result, a, b))
            continue;
        if (pairs.count == 0)
            pairs = about_link(board, CODE_SLOW_PAIRS, a, b);
        pairs.count++;
        device_set_add(&pairs.devices, a);
        device_set_add(&pairs.devices, b);
    }
    report(board, pairs);
}

/* A GPU that fell off the bus leaves no trace but the count. Only our own recorder lists the GPUs
 * that it could not use, so only there is a job's share told from the whole machine. */
static bool may_lack_a_gpu(const struct board *board)
{
    const struct machine *machine = board->topology->machine;
    return board->design != BOARD_UNKNOWN && board->count + 1 >= CUBE_MESH_GPUS &&
           device_set_equal(&board->gpus, &board->topology->gpus) &&
           is_power_of_two(board->count + 1) && !some_gpus_are_left_out(machine) &&
           (machine->source == SOURCE_MEASURED || machine->source == SOURCE_SIMULATED);
}

static void judge_board(struct board *board)
{
    survey(board);
    if (may_lack_a_gpu(board))
        judge_add(board->judge,
                  (struct finding){.code = CODE_ODD_GPU_COUNT, .count = board->count});
    if (board->count < 2)
        return;
    const struct device_set off = find_gpus_off_fabric(board);
    mark_holes(board);
    mark_broken_bridges(board);
    if (board->topology->fabric == FABRIC_SWITCH)
        mark_narrow_switch_links(board);
    else if (device_set_is_empty(&board->judge->busy)) /* a count may come from a rate */
        mark_lost_mesh_links(board);
    struct device_set rest = board->gpus;
    device_set_subtract(&rest, &off);
    report_slow_links(board, rest);
}

void judge_fabric(struct judge *judge)
{
    const struct machine *machine = judge->machine;
    for (struct device_set rest = judge->topology->gpus; !device_set_is_empty(&rest);) {
        const struct device *first = &machine->devices[device_set_first(&rest)];
        /* A hypervisor need not give a vGPU the links of its board. */
        struct board board = {judge, judge->topology,
                              .design = device_fact_number(first, FACT_VGPU) > 0
                                            ? BOARD_UNKNOWN
                                            : gpu_model_board(first->model)};
        board.gpus = take_siblings(machine, &rest);
        judge_board(&board);
    }
}
