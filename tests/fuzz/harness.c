#include "tests/fuzz/harness.h"

#include "analyze/command/judged.h"
#include "analyze/infer/infer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void require(bool holds)
{
    if (!holds)
        abort();
}

static void check_error(const struct error *error)
{
    require(error->text[0] != '\0' && !strchr(error->text, '\n'));
}

static bool is_rate_or_unknown(double rate)
{
    return isnan(rate) || (isfinite(rate) && rate >= 0);
}

/* What the writers rely on. */
static void check_topology(const struct topology *topology)
{
    const size_t count = topology->machine->device_count;
    const struct device_set all = machine_all_devices(topology->machine);
    require(count > 0);
    for (size_t i = 0; i < topology->group_count; i++) {
        const struct group *group = &topology->groups[i];
        require(device_set_count(&group->members) >= 2 && is_rate_or_unknown(group->gb_per_s));
        require(group->parent == NO_INDEX || group->parent < i);
        require(device_set_within(&group->members, group->parent == NO_INDEX
                                                       ? &all
                                                       : &topology->groups[group->parent].members));
    }
    for (size_t a = 0; a < count; a++) {
        for (size_t b = 0; b < count; b++) {
            const struct peer_link *link = topology_link(topology, a, b);
            require(link->kind == topology_link(topology, b, a)->kind);
            require(is_rate_or_unknown(link->gb_per_s));
        }
    }
    for (size_t i = 0; i < topology->finding_count; i++)
        require(device_set_within(&topology->findings[i].devices, &all));
}

static void read_and_infer(const struct text_reader *reader, const struct text *text,
                           struct text_span span)
{
    struct pool scratch = {0};
    struct run run = {0};
    struct claim claim = {0};
    struct topology topology = {0};
    struct error error = {0};
    const struct reading reading = {text, span, &scratch, &error};
    const bool failed = reader->read_run ? reader->read_run(&reading, &run) ||
                                               infer_topology(&run, &topology, &error)
                                         : reader->read_claim(&reading, &claim) ||
                                               topology_from_claim(&claim, &topology, &error);
    pool_free(&scratch);
    if (failed)
        check_error(&error);
    else
        check_topology(&topology);
    pool_free(&topology.pool);
    pool_free(&run.machine.pool);
    pool_free(&claim.machine.pool);
}

void fuzz_reader(const struct text_reader *reader, const uint8_t *data, size_t size)
{
    struct pool pool = {0};
    struct text text;
    struct text_span span = {0};
    struct error error;
    if (text_decode(&text, &pool, (const char *)data, size, &error) == 0 &&
        reader->find(&text, 0, &span)) {
        require(span.first_line < span.end_line && span.end_line <= text.line_count);
        struct text_contents contents = {0};
        if (reader->describe)
            reader->describe(&(struct reading){&text, span, &pool, &error}, &contents);
        span.host = contents.host_count > 0 ? contents.host_count - 1 : 0;
        read_and_infer(reader, &text, span);
    }
    pool_free(&pool);
}

void fuzz_input(const uint8_t *data, size_t size)
{
    struct input input;
    struct error error = {0};
    if (input_load_bytes(&input, "input", (const char *)data, size, &error) ||
        judge_input(&input, &error))
        check_error(&error);
    else
        check_topology(&input.topology);
    input_free(&input);
}
