#include "analyze/read/catalog_merge.h"

#include "analyze/read/catalog_hosts.h"
#include "analyze/read/merge.h"

static bool differ(uint64_t a, uint64_t b)
{
    return a != 0 && b != 0 && a != b;
}

/* Adds an invocation of other tests on the same machine. */
static bool join(struct catalog_entry *whole, const struct catalog_entry *next)
{
    struct text_contents *held = &whole->contents;
    const struct text_contents *more = &next->contents;
    if (!held->joins || !more->joins || held->tests & more->tests ||
        differ(held->gpu_count, more->gpu_count) || differ(held->gpu_list, more->gpu_list) ||
        !catalog_same_host(whole, next))
        return false;
    held->tests |= more->tests;
    held->gpu_count |= more->gpu_count;
    held->gpu_list |= more->gpu_list;
    held->host = held->host ? held->host : more->host;
    whole->digest += next->digest;
    whole->span.end_line = next->span.end_line;
    whole->part_count++;
    return true;
}

static int join_invocations(struct catalog *catalog, struct pool *pool, struct error *error)
{
    const size_t count = catalog->count;
    for (size_t first = 0; first < count; first++) {
        struct catalog_entry whole = catalog->entries[first];
        whole.part_count = 1;
        for (size_t i = first + 1; !whole.is_part && i < count; i++) {
            struct catalog_entry *next = &catalog->entries[i];
            if (next->reader != whole.reader || next->stream != whole.stream)
                continue;
            if (!join(&whole, next))
                break;
            next->is_part = catalog->entries[first].is_part = true;
        }
        if (whole.part_count > 1 && catalog_add(catalog, whole, pool, error))
            return -1;
    }
    return 0;
}

/* One tool's outputs that may be about the machine of another entry. */
struct matches {
    size_t count;
    size_t first, last;
    size_t nth;       /* the one at the place that was asked for */
    size_t preceding; /* how many stand before the line that was asked for */
};

static bool is_output_of(const struct catalog_entry *entry, const struct text_reader *reader)
{
    return entry->reader == reader && !entry->is_part && entry->other_count == 0;
}

static void mark_only_outputs(struct catalog *catalog, const struct text_reader *reader)
{
    size_t count = 0, last = 0;
    for (size_t i = 0; i < catalog->count; i++)
        if (is_output_of(&catalog->entries[i], reader))
            count++, last = i;
    catalog->entries[last].is_only_output |= count == 1;
}

/* A launcher's prefix stands before NCCL's own. */
static bool is_logged_behind(const struct catalog_entry *log, const struct catalog_entry *other)
{
    const char *prefix = other->stream->label;
    const size_t length = strlen(prefix);
    return log->contents.rank_view > 0 && length > 0 && starts_with(log->stream->label, prefix) &&
           (prefix[length - 1] == ' ' || log->stream->label[length] == ' ');
}

/* Where each tool ran once, names count for less: headings may only be those of a document, and
 * NCCL's prefix is on no other tool's lines. */
static bool may_be_one_machine(const struct catalog_entry *a, const struct catalog_entry *b)
{
    if (catalog_same_host(a, b) || (*a->host && strcmp(a->host, b->host) == 0) ||
        is_logged_behind(a, b) || is_logged_behind(b, a))
        return true;
    const bool by_prefix =
        a->labelled && b->labelled && !a->contents.rank_view && !b->contents.rank_view;
    const bool of_one_kind = !a->reader->read_run == !b->reader->read_run;
    return !(*a->host && *b->host && (by_prefix || of_one_kind)) && a->is_only_output &&
           b->is_only_output;
}

static struct matches find_matches(const struct catalog *catalog, const struct catalog_entry *entry,
                                   const struct text_reader *reader, size_t place, size_t line)
{
    struct matches found = {0};
    for (size_t i = 0; i < catalog->count; i++) {
        const struct catalog_entry *other = &catalog->entries[i];
        if (!is_output_of(other, reader) || !may_be_one_machine(entry, other))
            continue;
        found.first = found.count == 0 ? i : found.first;
        found.nth = found.count++ == place ? i : found.nth;
        found.preceding += other->line < line;
        found.last = i;
    }
    return found;
}

/*
 * Where two tools ran equally often, their outputs pair up in order. Else one claim goes with each
 * of a host's runs, and one run with a claim from before it and one from after. Gives how many it
 * puts into `partners`.
 */
static size_t find_partners(const struct catalog *catalog, const struct catalog_entry *lead,
                            const struct text_reader *reader, size_t partners[2])
{
    const struct matches theirs = find_matches(catalog, lead, reader, 0, 0);
    if (theirs.count == 0)
        return 0;
    const struct catalog_entry *first = &catalog->entries[theirs.first];
    const struct matches own = find_matches(catalog, first, lead->reader, 0, lead->line);
    if (own.count == theirs.count) {
        partners[0] = find_matches(catalog, lead, reader, own.preceding, 0).nth;
        return 1;
    }
    const bool of_one_host =
        !catalog->several_hosts || (strcmp(lead->host, first->host) == 0 &&
                                    strcmp(lead->host, catalog->entries[theirs.last].host) == 0);
    partners[0] = theirs.first;
    partners[1] = theirs.last;
    return reader->read_claim && of_one_host && theirs.count < MIN_UNNAMED_HOSTS &&
                   (own.count == 1 || theirs.count == 1)
               ? theirs.count
               : 0;
}

size_t catalog_claim_beside(const struct catalog *catalog, size_t number)
{
    const struct catalog_entry *measurements = &catalog->entries[number - 1];
    for (const struct text_reader *const *reader = text_readers; *reader; reader++) {
        const struct matches claims = find_matches(catalog, measurements, *reader, 0, 0);
        size_t partners[2] = {claims.first};
        if ((*reader)->read_claim &&
            (claims.count == 1 || find_partners(catalog, measurements, *reader, partners) == 1) &&
            !catalog->entries[partners[0]].only_failure)
            return partners[0] + 1;
    }
    return 0;
}

/* Two tools that list other GPUs ran on other machines, whatever the text says. */
static bool list_other_gpus(const struct catalog *catalog, const struct catalog_entry *a,
                            const struct catalog_entry *b)
{
    struct run first = {0}, second = {0};
    struct error ignored;
    const bool other = a->reader->read_run && b->reader->read_run &&
                       catalog_read(catalog, a, &first, NULL, &ignored) == 0 &&
                       catalog_read(catalog, b, &second, NULL, &ignored) == 0 &&
                       !machines_have_same_gpus(&first.machine, &second.machine);
    pool_free(&first.machine.pool);
    pool_free(&second.machine.pool);
    return other;
}

/* What an earlier reader finds leads an answer of its own, unless it is only an error. */
static int merge_tools(struct catalog *catalog, size_t lead, struct pool *pool, struct error *error)
{
    struct catalog_entry whole = catalog->entries[lead];
    bool is_later = false;
    for (const struct text_reader *const *reader = text_readers; *reader; reader++) {
        size_t partners[2];
        const size_t count =
            *reader == whole.reader ? 0 : find_partners(catalog, &whole, *reader, partners);
        is_later |= *reader == whole.reader;
        for (size_t i = 0; i < count; i++) {
            struct catalog_entry *other = &catalog->entries[partners[i]];
            if (!(is_later || other->only_failure) || list_other_gpus(catalog, &whole, other))
                continue;
            POOL_APPEND(pool, whole.others, whole.other_count, partners[i] + 1);
            whole.digest += other->digest;
            other->merged_into = catalog->entries[lead].merged_into = catalog->count + 1;
        }
    }
    whole.lead = lead + 1;
    return whole.other_count > 0 ? catalog_add(catalog, whole, pool, error)
                                 : pool_check(pool, error);
}

int catalog_merge(struct catalog *catalog, struct pool *pool, struct error *error)
{
    if (join_invocations(catalog, pool, error))
        return -1;
    for (const struct text_reader *const *reader = text_readers; *reader; reader++)
        mark_only_outputs(catalog, *reader);
    const size_t count = catalog->count;
    for (const struct text_reader *const *reader = text_readers; *reader; reader++) {
        for (size_t i = 0; i < count; i++) {
            const struct catalog_entry *entry = &catalog->entries[i];
            if (is_output_of(entry, *reader) && !entry->merged_into && !entry->only_failure &&
                merge_tools(catalog, i, pool, error))
                return -1;
        }
    }
    return 0;
}
