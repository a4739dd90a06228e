#include "analyze/write/check/lines.h"
#include "analyze/write/words/prose.h"

/* In both tables, a row holds for the codes from its first to the next row's. */
const struct level_names LEVELS[LEVEL_COUNT] = {
    [CONTRADICTION] = {LINE_OTHER_MACHINE, "WRONG", "contradictions"},
    [WARNING] = {LINE_MISREAD_SPEED, "warning", "warnings"},
    [UNCONFIRMED] = {LINE_NOT_IN_JOB, "unconfirmed", "unconfirmed"},
    [CONFIRMED] = {LINE_RIGHT_NODE, "ok", "confirmed"},
};

static const struct kind KINDS[] = {
    {LINE_OTHER_MACHINE, "other-machine", "describes another machine"},
    {LINE_UNLISTED_GPU, "unlisted-gpu", "GPU not in the claim"},
    {LINE_WRONG_NODE, "wrong-node", "wrong NUMA node"},
    {LINE_CPUS_EXCHANGED, "wrong-cpus", "wrong CPU masks"},
    {LINE_PATH_JOINS, "wrong-path", "wrong path"},
    {LINE_HIDDEN_UPLINK, "hidden-uplink", "hidden shared uplink"},
    {LINE_INVENTED_UPLINK, "invented-uplink", "invented shared uplink"},
    {LINE_WRONG_UPLINK_SPEED, "wrong-speed", "wrong link speed"},
    {LINE_LINK_WITHOUT_ACCESS, "missing-link", "missing GPU link"},
    {LINE_LINK_BELOW_ITS_LIKE, "slow-link", "slow GPU link"},
    {LINE_LINK_ABOVE_COUNT, "unclaimed-link", "GPU link not in the claim"},
    {LINE_ACCESS_ABSENT, "wrong-peer-access", "wrong peer access"},
    {LINE_MISREAD_SPEED, "misread-speed", "link speed that NCCL would misread"},
    {LINE_WRONG_VERSION, "nccl-pitfall", "trouble for NCCL"},
    {LINE_DAMAGED, "damaged-claim", "damaged claim"},
    {LINE_WEAK_INPUT, "weak-input", "weak input"},
    {LINE_UNLISTED_NIC, "unlisted-nic", "NIC not in the claim"},
    {LINE_UNSTATED_NODE, "unstated-node", "NUMA node not given"},
    {LINE_NOT_IN_JOB, "devices", "devices"},
    {LINE_NO_NODE_GIVEN, "nodes", "NUMA nodes"},
    {LINE_CPUS_UNLISTED, "cpus", "CPU masks"},
    {LINE_SWITCH_AS_SHOWN, "uplinks", "uplinks"},
    {LINE_NO_HOST_RATE, "speeds", "link speeds"},
    {LINE_LINK_NOT_TIMED, "links", "GPU links"},
    {LINE_RIGHT_NODE, "nodes", "NUMA nodes"},
    {LINE_RIGHT_CPUS, "cpus", "CPU masks"},
    {LINE_RIGHT_UPLINK, "uplinks", "uplinks"},
    {LINE_RIGHT_SPEED, "speeds", "link speeds"},
    {LINE_RIGHT_LINK, "links", "GPU links"},
    {LINE_CODE_COUNT, NULL, NULL},
};

const struct kind *kind_of(const struct claim_line *line)
{
    const struct kind *kind = KINDS;
    while (kind[1].first <= line->code)
        kind++;
    return kind;
}

enum level level_of(const struct claim_line *line)
{
    enum level level = CONFIRMED;
    while (LEVELS[level].first > line->code)
        level--;
    return level;
}

size_t check_count(const struct check *check, enum level level)
{
    size_t count = 0;
    for (size_t i = 0; i < check->line_count; i++)
        count += level_of(&check->lines[i]) == level;
    return count;
}

static const char *list_items(struct check *check, const struct claim_line *line)
{
    const char *text = "";
    for (size_t i = 0; i < line->item_count && i < MAX_LINE_ITEMS; i++)
        FOR_EACH_DEVICE (device, &line->items[i])
            text = pool_printf(&check->pool, "%s%s%s", text,
                               device > device_set_first(&line->items[i]) ? "+"
                               : i > 0                                    ? ", "
                                                                          : "",
                               check->machine->devices[device].name);
    return and_more(text, MAX_LINE_ITEMS, line->item_count, &check->pool);
}

/* A contradiction always names its devices, so that a search for one finds it. */
static const char *name_devices(struct check *check, const struct claim_line *line)
{
    const struct topology *topology = check->measured;
    const size_t count = device_set_count(&line->devices);
    if (line->item_count > 0)
        return list_items(check, line);
    const char *all = device_set_equal(&line->devices, &topology->all)    ? "devices"
                      : device_set_equal(&line->devices, &topology->gpus) ? "GPUs"
                      : device_set_equal(&line->devices, &topology->nics) ? "NICs"
                                                                          : NULL;
    if (all && level_of(line) != CONTRADICTION && count > 2)
        return pool_printf(&check->pool, "all %zu %s", count, all);
    return device_names(check->machine, &line->devices, &check->pool);
}

const char *line_subject(struct check *check, const struct claim_line *line)
{
    const char *subject = word_line(check, line).subject;
    return subject ? subject : name_devices(check, line);
}

const char *line_sentence(struct check *check, const struct claim_line *line)
{
    const struct line_words words = word_line(check, line);
    const char *contrast = "";
    if (words.claimed)
        contrast = pool_printf(&check->pool, "claimed %s; %s %s; ", words.claimed,
                               check->input->claim ? "the input says" : "measured", words.measured);
    /* A path may hold any bytes. */
    return printable_copy(&check->pool,
                          pool_printf(&check->pool, "%s: %s: %s%s", kind_of(line)->title,
                                      line_subject(check, line), contrast, words.remark));
}
