/* The words of a line that depend on its numbers. */
#include "analyze/write/check/words.h"
#include "analyze/write/words/prose.h"

#include <math.h>
#include <stdlib.h>

/* Below this, a loss of bandwidth is within the spread of a cloud VM and not worth naming. */
static const double NOTABLE_LOSS = 0.05;

#define SAY(...) pool_printf(&check->pool, __VA_ARGS__)

static const char *describe_machine(struct check *check, const struct claim_line *line,
                                    const struct machine *machine)
{
    const char *first = NULL, *last = NULL;
    const struct device_set gpus = machine_devices(machine, DEVICE_GPU);
    FOR_EACH_DEVICE (gpu, &gpus) {
        last = machine->devices[gpu].bus_id;
        first = first ? first : last;
    }
    const size_t count = device_set_count(&gpus),
                 unknown = machine_count_devices(machine, DEVICE_UNKNOWN);
    const char *text = count == 0 && unknown > 0
                           ? pool_counted(&check->pool, unknown, "other bus id")
                           : pool_counted(&check->pool, count, "GPU");
    if (line->found && first && last)
        text = first == last ? SAY("%s at %s", text, first)
                             : SAY("%s from %s to %s", text, first, last);
    return line->quote ? SAY("%s on %s CPUs", text, machine_fact(machine, line->quote)) : text;
}

static const char *cost_of_node(struct check *check, const struct claim_line *line)
{
    const struct machine *machine = check->machine;
    const size_t node = machine_find_node(machine, line->claimed);
    if (node == NO_INDEX)
        return check->input->claim ? "one of the two binds jobs to far CPUs and memory"
                                   : "there is no such NUMA node to bind a job to";
    double loss = NAN, delay = NAN;
    int socket = UNKNOWN;
    FOR_EACH_DEVICE (device, &line->devices) {
        const struct device_answer *answer = &check->measured->devices[device];
        loss =
            fmax(loss, 1 - solo_bulk_rate(&answer->by_node[node]) / solo_bulk_rate(&answer->best));
        delay = fmax(delay, answer->by_node[node].ping_ns / answer->best.ping_ns - 1);
        socket = answer->socket;
    }
    const char *where = socket == UNKNOWN || machine->nodes[node].socket == UNKNOWN
                            ? "a far NUMA node"
                        : socket == machine->nodes[node].socket ? "another NUMA node of the socket"
                                                                : "the other socket";
    return SAY("jobs are bound to %s%s", where,
               loss >= NOTABLE_LOSS ? SAY(", where copies are %.0f%% slower at worst", 100 * loss)
               : delay > 0          ? SAY(", which adds %.1f%% latency at worst", 100 * delay)
                                    : "");
}

static const char *cpus_of(const struct check *check, int id)
{
    const size_t node = machine_find_node(check->machine, id);
    return node == NO_INDEX ? "" : check->machine->nodes[node].cpus;
}

static const char *two_lists(struct check *check, const struct claim_line *line, const char *first,
                             const char *second)
{
    return SAY("CPUs %s on NUMA node %d and %s on NUMA node %d", first, line->claimed, second,
               line->found);
}

static void word_place(struct check *check, const struct claim_line *line, struct line_words *words)
{
    if (line->code == LINE_WRONG_NODE) {
        words->claimed = SAY("on NUMA node %d", line->claimed);
        words->measured = line->found != UNKNOWN ? SAY("on NUMA node %d", line->found)
                          : line->a != NO_INDEX  ? SAY("on socket %zu", line->a)
                                                 : "a machine without that NUMA node";
        words->remark = cost_of_node(check, line);
    } else if (line->code == LINE_CPUS_EXCHANGED) {
        words->subject =
            SAY("those of NUMA nodes %d and %d are exchanged", line->claimed, line->found);
        words->claimed = two_lists(check, line, line->quote, line->other_quote);
        words->measured =
            two_lists(check, line, cpus_of(check, line->claimed), cpus_of(check, line->found));
    } else if (line->code == LINE_WRONG_CPUS) {
        *words = (struct line_words){
            line->found == UNKNOWN ? "threads cannot be pinned to any of those"
                                   : SAY("threads are pinned to CPUs of NUMA node %d", line->found),
            SAY("CPUs %s", line->quote), SAY("CPUs %s", cpus_of(check, line->claimed)),
            SAY("NUMA node %d", line->claimed)};
    } else {
        words->claimed = SAY("CPUs %s", line->quote);
        words->measured = SAY("CPUs %s, a socket that the VM hides", line->other_quote);
    }
}

static void word_hidden_uplink(struct check *check, const struct claim_line *line,
                               struct line_words *words)
{
    const bool is_measured = line->code == LINE_HIDDEN_UPLINK;
    double alone = 0;
    FOR_EACH_DEVICE (device, &line->devices)
        alone += solo_bulk_rate(&check->measured->devices[device].best);
    words->claimed =
        line->claimed == UNKNOWN ? "no switch of their own within a larger one"
        : line->claimed == PATH_UNKNOWN
            ? "no common switch"
            : SAY("no common switch (%s)", path_class_name((enum path_class)line->claimed));
    words->measured = !is_measured        ? "rates that fit the switch that the system shows"
                      : isnan(line->rate) ? "one uplink"
                                          : SAY("one uplink of %.1f GB/s", line->rate);
    words->remark =
        SAY("%s%s",
            !is_measured ? "devices that are near each other are treated as far apart"
            : alone > line->rate
                ? SAY("at once they get %.0f%% of their separate rates", 100 * line->rate / alone)
                : "they slow each other when they copy at once",
            line->found ? ", and NCCL turns GPUDirect RDMA off between GPU and NIC" : "");
}

static void word_claimed_uplink(struct check *check, const struct claim_line *line,
                                struct line_words *words)
{
    const struct device *devices = check->machine->devices;
    words->claimed = isnan(line->rate)
                         ? "one switch"
                         : SAY("one switch with an uplink of %.1f GB/s on the wire", line->rate);
    if (line->code == LINE_WRONG_UPLINK_SPEED) {
        words->measured = SAY("%.1f GB/s through it", line->low);
        words->remark = line->low > line->rate
                            ? "NCCL underrates the uplink and plans too few channels over it"
                            : LINE_WORDS[LINE_SLOWER_THAN_LINK].remark;
        return;
    }
    words->measured =
        line->found == REFUTED_NOT ? "no common switch"
        : line->found == REFUTED_BY_RATE
            ? SAY("%.1f GB/s from them at once, so it is absent or wider", line->low)
        : line->found == REFUTED_BY_NODES
            ? SAY("%s and %s on different NUMA nodes", devices[line->a].name, devices[line->b].name)
            : SAY("%s behind another uplink, which %s is not behind", devices[line->a].name,
                  devices[line->b].name);
}

static const char *host_link(struct check *check, const char *name, int place)
{
    return place == LINK_TO_CPU
               ? "a direct link to the CPU"
               : SAY("%s%s", name, place == LINK_OF_SWITCH ? " at a switch above" : "");
}

static const char *gpu_link(struct check *check, size_t kind, int count)
{
    return kind == LINK_NONE ? "no direct link"
           : count > 0       ? pool_counted(&check->pool, (size_t)count, "NVLink")
                             : link_kind_title((enum link_kind)kind);
}

/* A device's path to the host, or a link between GPUs. */
static void word_link(struct check *check, const struct claim_line *line, struct line_words *words)
{
    const bool is_claim = check->input->claim != NULL;
    if (line->code <= LINE_SPEEDS_DIFFER) {
        words->claimed = SAY("%s (%.1f GB/s on the wire)",
                             host_link(check, line->quote, line->claimed), line->rate);
        words->measured = is_claim ? host_link(check, line->other_quote, line->found)
                          : line->found == 0
                              ? "more than PCIe gives"
                              : SAY("%s Gen%d x16", line->found < 0 ? "less than" : "the rate of",
                                    abs(line->found));
    } else {
        words->claimed = gpu_link(check, line->a, line->claimed);
        if (!words->measured)
            words->measured = is_claim ? gpu_link(check, line->b, line->found)
                                       : SAY("where that many links give %.0f", line->rate);
    }
    if (line->high > 0)
        words->measured =
            SAY("%s GB/s, %s", range_text(line->low, line->high, 1, &check->pool), words->measured);
}

static const char *word_misread_speed(struct check *check, const struct claim_line *line)
{
    const char *spelling = nccl_spell_speed(pci_parse_speed(line->quote));
    return SAY("NCCL reads link speed \"%s\" as %g GT/s, and plans for that; %s", line->quote,
               nccl_read_speed(line->quote),
               check->claim->format == CLAIM_SYSFS ? "give it a file from topo-analyze export"
               : spelling                          ? SAY("write \"%s\"", spelling)
                                                   : "write the real speed, as in \"16 GT/s\"");
}

static void word_rest(struct check *check, const struct claim_line *line, struct line_words *words)
{
    const bool is_xml = check->claim->format == CLAIM_NCCL_XML;
    switch (line->code) {
    case LINE_OTHER_MACHINE:
    case LINE_OTHER_CPU:
        *words = (struct line_words){
            words->remark, describe_machine(check, line, &check->claim->machine),
            describe_machine(check, line, check->machine), check->claim_name};
        if (line->code == LINE_OTHER_MACHINE && line->found)
            words->remark =
                SAY("%zu of %zu bus ids match%s", line->a, line->b,
                    is_xml ? ", and NCCL silently ignores devices that are not there" : "");
        break;
    case LINE_UNLISTED_GPU:
    case LINE_UNLISTED_NIC:
        *words = (struct line_words){
            is_xml
                ? "NCCL silently places it by sysfs instead, which in a VM costs it GPUDirect RDMA"
                : "the claim does not say where it is",
            "no such device", line->quote ? SAY("at %s", line->quote) : "present", NULL};
        break;
    case LINE_MISREAD_SPEED:
        words->remark = word_misread_speed(check, line);
        break;
    case LINE_WRONG_VERSION:
        words->subject = check->claim_name;
        words->remark = check->claim->xml_version == RCCL_XML_VERSION
                            ? "version 2 is RCCL's, and these GPUs are NVIDIA's; NCCL refuses the "
                              "file unless it says 1"
                            : "version 1 is NCCL's, and these GPUs are AMD's; RCCL refuses the "
                              "file unless it says 2";
        break;
    case LINE_PITFALL:
    case LINE_DAMAGED:
    case LINE_WEAK_INPUT:
        *words = (struct line_words){line->quote, .subject = line->code == LINE_WEAK_INPUT
                                                                 ? check->input->path
                                                                 : check->claim_name};
        break;
    case LINE_UNSTATED_NODE:
        words->measured = SAY("on NUMA node %d", line->found);
        break;
    case LINE_ONLY_IN_CLAIM:
        words->subject = line->quote;
        break;
    case LINE_CPUS_UNLISTED:
    case LINE_RIGHT_CPUS:
        words->subject = SAY("NUMA node%s %s", line->found > 1 ? "s" : "", line->quote);
        break;
    default:
        if (line->code == LINE_RIGHT_APART || line->code >= LINE_RIGHT_LINK)
            words->subject = pool_counted(&check->pool, line->item_count, "pair");
    }
}

struct line_words word_line(struct check *check, const struct claim_line *line)
{
    const enum line_code code = line->code;
    struct line_words words =
        LINE_REMARKS[code] ? (struct line_words){.remark = LINE_REMARKS[code]} : LINE_WORDS[code];
    if (code >= LINE_WRONG_NODE && code <= LINE_WRONG_HIDDEN_SOCKET)
        word_place(check, line, &words);
    else if (code == LINE_HIDDEN_UPLINK || code == LINE_HIDDEN_SWITCH)
        word_hidden_uplink(check, line, &words);
    else if (code == LINE_INVENTED_UPLINK || code == LINE_WRONG_UPLINK_SPEED)
        word_claimed_uplink(check, line, &words);
    else if (code >= LINE_FASTER_THAN_LINK && code <= LINE_LINK_ONLY_IN_INPUT)
        word_link(check, line, &words);
    else
        word_rest(check, line, &words);
    return words;
}
