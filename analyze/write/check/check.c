/* The checks of one or several hosts, and their JSON. */
#include "analyze/write/check/check.h"
#include "analyze/write/check/lines.h"
#include "analyze/write/json.h"

#include <string.h>

static json_t *line_json(struct check *check, const struct claim_line *line)
{
    const struct line_words words = word_line(check, line);
    json_t *devices = json_device_names(&check->pool, check->machine, &line->devices);
    return json_pack("{s:s, s:o, s:s?, s:s?, s:s?, s:s}", "kind", kind_of(line)->name, "devices",
                     devices, "claimed", words.claimed, "measured", words.measured, "cost",
                     level_of(line) <= WARNING ? words.remark : NULL, "text",
                     line_sentence(check, line));
}

static json_t *start_json(struct check *check)
{
    const bool is_sysfs = check->claim->format == CLAIM_SYSFS;
    json_t *root = json_pack("{s:i, s:s, s:s, s:s?, s:s}", "format", JSON_FORMAT, "source",
                             source_name(check->machine->source), "input",
                             printable_copy(&check->pool, check->input->path), "claim",
                             is_sysfs ? NULL : printable_copy(&check->pool, check->claim_name),
                             "claim_format", claim_format_name(check->claim->format));
    for (enum level level = CONTRADICTION; level < LEVEL_COUNT; level++)
        json_put(&check->pool, root, LEVELS[level].key, json_array());
    return root;
}

static void add_json(struct check_tally *tally, struct check *check, const char *host)
{
    if (!tally->json)
        tally->json = start_json(check);
    for (size_t i = 0; i < check->line_count; i++) {
        json_t *list = json_object_get(tally->json, LEVELS[level_of(&check->lines[i])].key);
        json_t *line = line_json(check, &check->lines[i]);
        if (tally->several_hosts)
            json_put(&check->pool, line, "host", json_string(host));
        json_append(&check->pool, list, line);
    }
}

static const char *host_name(struct check_tally *tally)
{
    return printable_copy(&tally->pool, tally->host && *tally->host ? tally->host : "unnamed");
}

/* A fleet's hosts are mostly alike, so each result is spelled out only once. */
static int write_host(struct check_tally *tally, struct check *check, const char *host,
                      FILE *stream, struct error *error)
{
    struct output lines;
    if (output_open(&lines, error) != 0)
        return -1;
    check_write_lines(check, lines.stream);
    tally->pool.exhausted |= fflush(lines.stream) != 0;
    const char *text = pool_printf(&check->pool, "%.*s", (int)lines.size, lines.bytes);
    output_discard(&lines);
    if (tally->several_hosts)
        fprintf(stream, "%sHost:  %s\n", tally->count > 0 ? "\n" : "", host);
    check_write_heading(check, stream);
    for (size_t i = 0; i < tally->result_count; i++) {
        if (strcmp(tally->results[i].text, text) == 0) {
            fprintf(stream, "The details are the same as for %s.\n", tally->results[i].host);
            return 0;
        }
    }
    fprintf(stream, "\n%s", text);
    const struct host_result result = {host, pool_printf(&tally->pool, "%s", text)};
    POOL_APPEND(&tally->pool, tally->results, tally->result_count, result);
    return 0;
}

int check_tally_add(struct check_tally *tally, struct check *check, FILE *stream,
                    struct error *error)
{
    const char *host = host_name(tally);
    if (tally->as_json)
        add_json(tally, check, host);
    else if (write_host(tally, check, host, stream, error) != 0)
        return -1;
    tally->count++;
    if (check_count(check, CONTRADICTION) > 0)
        tally->contradicted = tally->contradicted_count++ > 0
                                  ? pool_join(&tally->pool, tally->contradicted, ", ", host)
                                  : host;
    return pool_check(&check->pool, error);
}

void check_tally_skip(struct check_tally *tally, const struct error *cause)
{
    const char *host = host_name(tally);
    fprintf(stderr, "warning: host %s was not checked: %s\n", host, cause->text);
    if (!tally->skipped)
        tally->skipped = json_array();
    json_append(&tally->pool, tally->skipped, json_string(host));
    tally->skipped_count++;
}

int check_tally_finish(struct check_tally *tally, FILE *stream, struct error *error)
{
    if (tally->count == 0)
        return fail(error, "no host could be checked; see above, or choose one with --run N and "
                           "--claim N");
    if (tally->as_json && tally->skipped)
        json_put(&tally->pool, tally->json, "unchecked", json_incref(tally->skipped));
    if (tally->as_json) {
        json_print(&tally->pool, json_incref(tally->json), stream);
    } else if (tally->several_hosts) {
        fprintf(stream, "\n%s checked, %zu with contradictions%s%s.",
                pool_counted(&tally->pool, tally->count, "host"), tally->contradicted_count,
                tally->contradicted ? ": " : "", tally->contradicted ? tally->contradicted : "");
        if (tally->skipped_count > 0)
            fprintf(stream, " %zu could not be checked.", tally->skipped_count);
        fputc('\n', stream);
    }
    return pool_check(&tally->pool, error);
}

void check_tally_free(struct check_tally *tally)
{
    json_decref(tally->json);
    json_decref(tally->skipped);
    pool_free(&tally->pool);
}
