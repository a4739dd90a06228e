#include "analyze/judge/claims/rules.h"

#include <math.h>
#include <string.h>

static bool say_the_same(const struct claim_line *a, const struct claim_line *b)
{
    /* Each uplink that is wrong has its own line. */
    return a->code == b->code &&
           (a->code < LINE_HIDDEN_UPLINK || a->code > LINE_WRONG_UPLINK_SPEED) &&
           a->claimed == b->claimed && a->found == b->found && a->a == b->a && a->b == b->b &&
           a->rate == b->rate && equal_texts(a->quote, b->quote) &&
           equal_texts(a->other_quote, b->other_quote);
}

void check_add(struct check *check, struct claim_line line)
{
    size_t place = 0;
    for (; place < check->line_count && check->lines[place].code <= line.code; place++) {
        struct claim_line *earlier = &check->lines[place];
        if (!say_the_same(earlier, &line))
            continue;
        device_set_unite(&earlier->devices, &line.devices);
        earlier->low = fmin(earlier->low, line.low);
        earlier->high = fmax(earlier->high, line.high);
        if (line.item_count > 0 && earlier->item_count++ < MAX_LINE_ITEMS)
            earlier->items[earlier->item_count - 1] = line.devices;
        return;
    }
    POOL_APPEND(&check->pool, check->lines, check->line_count, line);
    if (check->pool.exhausted)
        return;
    memmove(&check->lines[place + 1], &check->lines[place],
            (check->line_count - 1 - place) * sizeof line);
    check->lines[place] = line;
}

void check_add_group(struct check *check, struct claim_line line, const struct device_set *group)
{
    line.devices = line.items[line.item_count++] = *group;
    check_add(check, line);
}

void check_add_pair(struct check *check, struct claim_line line, size_t a, size_t b)
{
    struct device_set pair = device_set_of(a);
    device_set_add(&pair, b);
    check_add_group(check, line, &pair);
}

bool check_blames(const struct check *check, enum line_code first, enum line_code last,
                  const struct device_set *devices)
{
    for (size_t i = 0; i < check->line_count; i++)
        if (first <= check->lines[i].code && check->lines[i].code <= last &&
            device_set_count_common(&check->lines[i].devices, devices) > 0)
            return true;
    return false;
}

const struct claimed_pair *check_claimed_pair(const struct check *check, size_t a, size_t b)
{
    const size_t first = check->counterpart[a], second = check->counterpart[b];
    if (first == NO_INDEX || second == NO_INDEX || first == second)
        return NULL;
    return claim_pair(check->claim, first, second);
}

static void pass_on_doubts(struct check *check)
{
    const struct judgement *judgement = &check->input->judgement;
    for (const struct claim_note *note = check->claim->notes;
         note < check->claim->notes + check->claim->note_count; note++)
        if (note->kind != CLAIM_REMARK)
            check_add(check,
                      (struct claim_line){note->kind == CLAIM_DAMAGE ? LINE_DAMAGED : LINE_PITFALL,
                                          .quote = note->text});
    for (size_t i = 0; check->input->run && i < judgement->finding_count; i++)
        if (judgement->findings[i].is.kind == FINDING_NOISY ||
            judgement->findings[i].is.kind == FINDING_INCOMPLETE)
            check_add(check,
                      (struct claim_line){LINE_WEAK_INPUT, .quote = judgement->findings[i].text});
}

int check_run(struct check *check, const struct input *input, const struct claim *claim,
              const struct topology *claimed, const char *claim_name, struct error *error)
{
    *check = (struct check){.input = input,
                            .machine = input->topology.machine,
                            .measured = &input->topology,
                            .claim = claim,
                            .claimed = claimed,
                            .claim_name = claim_name};
    if (check_devices(check)) {
        if (device_set_is_empty(&check->listed) && !check_numbers_differ(check))
            return fail(error,
                        "%s and %s have no device in common, so nothing can be checked; give a "
                        "claim that lists the measured devices",
                        input->path, claim_name);
        check_nodes(check);
        check_cpus(check);
        check_speeds(check);
        check_claimed_uplinks(check);
        check_hidden_uplinks(check);
        check_links(check);
    }
    pass_on_doubts(check);
    return pool_check(&check->pool, error);
}
