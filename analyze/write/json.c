#include "analyze/write/json.h"

#include "analyze/write/words/findings.h"

#include <math.h>

enum {
    SIGNIFICANT_DIGITS = 5, /* more than any rate here can back */
};

json_t *json_figure(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_index(size_t index)
{
    return index == NO_INDEX ? json_null() : json_integer((json_int_t)index);
}

void json_append(struct pool *pool, json_t *array, json_t *item)
{
    pool->exhausted |= json_array_append_new(array, item) != 0;
}

void json_put(struct pool *pool, json_t *object, const char *key, json_t *value)
{
    pool->exhausted |= json_object_set_new(object, key, value) != 0;
}

void json_print(struct pool *pool, json_t *root, FILE *stream)
{
    const size_t flags = JSON_INDENT(2) | JSON_REAL_PRECISION(SIGNIFICANT_DIGITS);
    if (pool->exhausted || !root || (json_dumpf(root, stream, flags) != 0 && !ferror(stream)))
        pool->exhausted = true;
    else
        fputc('\n', stream);
    json_decref(root);
}

json_t *json_device_names(struct pool *pool, const struct machine *machine,
                          const struct device_set *set)
{
    json_t *names = json_array();
    FOR_EACH_DEVICE (i, set)
        json_append(pool, names, json_string(machine->devices[i].name));
    return names;
}

json_t *json_checks(struct pool *pool, const struct judgement *judgement, enum topic end,
                    const char *const *device_names, const char *untried)
{
    json_t *checks = json_array();
    for (enum topic topic = TOPIC_DEVICES; topic < end; topic++) {
        const struct device_set failing = judgement_failing(judgement, 1U << topic);
        json_t *devices = json_array();
        FOR_EACH_DEVICE (device, &failing)
            json_append(pool, devices, json_string(device_names[device]));
        json_append(pool, checks,
                    json_pack("{ss ss so ss}", "name", TOPIC_NAMES[topic], "result",
                              CHECK_RESULT_NAMES[judgement_check(judgement, topic)], "devices",
                              devices, "text", check_text(judgement, topic, untried, pool)));
    }
    return checks;
}
