#include "analyze/read/catalog.h"

#include "analyze/read/catalog_hosts.h"
#include "analyze/read/catalog_merge.h"
#include "analyze/read/diagnose.h"
#include "analyze/read/tools/import.h"

#include <stdlib.h>

enum {
    MAX_LISTED_ENTRIES = 8, /* what one line of a message can hold */
};

/* Of several tools' outputs about one host, that of the earlier reader leads. */
const struct text_reader *const text_readers[] = {
    &nvbandwidth_text_reader,
    &nvbandwidth_json_reader,
    &rocm_bandwidth_reader,
    &p2p_reader,
    &nccl_xml_reader,
    &smi_reader,
    &nccl_log_reader,
    &rocm_smi_reader,
    &hwloc_reader,
    NULL,
};

int catalog_add(struct catalog *catalog, struct catalog_entry entry, struct pool *pool,
                struct error *error)
{
    if (catalog->count == MAX_CATALOG_ENTRIES && entry.other_count == 0)
        return fail(error, "more than %d runs in one file; split it", MAX_CATALOG_ENTRIES);
    entry.line = entry.stream->numbers[entry.span.first_line];
    POOL_APPEND(pool, catalog->entries, catalog->count, entry);
    return pool_check(pool, error);
}

static void describe_entry(struct catalog_entry *entry, struct pool *pool)
{
    struct pool scratch = {0};
    struct error ignored;
    entry->contents = (struct text_contents){0};
    if (entry->reader->describe)
        entry->reader->describe(&(struct reading){entry->stream, entry->span, &scratch, &ignored},
                                &entry->contents);
    if (entry->contents.host)
        entry->contents.host = pool_printf(pool, "%s", entry->contents.host);
    pool_free(&scratch);
}

static int add_outputs(struct catalog *catalog, const struct text_reader *reader,
                       const struct text *text, struct pool *pool, struct error *error)
{
    struct text_span span = {0};
    for (size_t from = 0; from < text->line_count && reader->find(text, from, &span);) {
        struct catalog_entry entry = {.reader = reader, .stream = text, .span = span, .source = ""};
        for (size_t i = span.first_line; i < span.end_line; i++)
            entry.digest = text_digest(entry.digest, text->lines[i], strlen(text->lines[i]));
        do {
            describe_entry(&entry, pool);
            if (catalog_add(catalog, entry, pool, error))
                return -1;
        } while (++entry.span.host < entry.contents.host_count);
        from = span.end_line > from ? span.end_line : from + 1;
    }
    return 0;
}

static int add_failure(struct catalog *catalog, const struct text_reader *reader,
                       const struct text *stream, size_t line, struct pool *pool,
                       struct error *error)
{
    const struct catalog_entry entry = {.reader = reader,
                                        .stream = stream,
                                        .span = {line, line + 1, 0},
                                        .source = "",
                                        .only_failure = true};
    return line == NO_INDEX ? 0 : catalog_add(catalog, entry, pool, error);
}

/* With NULL, by any tool. Readers of one tool share its words of failure. */
static bool has_output(const struct catalog *catalog, const struct text *stream,
                       const char *const *failures)
{
    for (size_t i = 0; i < catalog->count; i++)
        if (catalog->entries[i].stream == stream &&
            (!failures || catalog->entries[i].reader->failures == failures))
            return true;
    return false;
}

/* Neither a tool that failed beside others, nor a host on which all did, may drop out unnoticed. */
static int add_failures(struct catalog *catalog, const struct text *stream, struct pool *pool,
                        struct error *error)
{
    if (has_output(catalog, stream, NULL)) {
        for (const struct text_reader *const *reader = text_readers; *reader; reader++)
            if ((*reader)->failures && !has_output(catalog, stream, (*reader)->failures) &&
                add_failure(catalog, *reader, stream,
                            find_line((*reader)->failures, stream, whole_text(stream)), pool,
                            error))
                return -1;
        return 0;
    }
    for (size_t i = 0; *stream->label && i < catalog->count; i++) {
        const struct catalog_entry *usual = &catalog->entries[i];
        if (*usual->stream->label && usual->contents.rank_view == 0)
            return add_failure(catalog, usual->reader, stream,
                               find_failure(usual->reader, stream, whole_text(stream)), pool,
                               error);
    }
    return 0;
}

static int compare_entries(const void *left, const void *right)
{
    const struct catalog_entry *a = left, *b = right;
    if (a->line != b->line)
        return a->line < b->line ? -1 : 1;
    if (a->span.host != b->span.host)
        return a->span.host < b->span.host ? -1 : 1;
    return strcmp(a->reader->name, b->reader->name);
}

int catalog_build(struct catalog *catalog, const struct text *text, struct pool *pool,
                  struct error *error)
{
    *catalog = (struct catalog){.text = *text};
    struct text *streams;
    size_t stream_count;
    if (text_split(text, text_readers, pool, &streams, &stream_count, error))
        return -1;
    for (size_t s = 0; s < stream_count; s++)
        for (const struct text_reader *const *reader = text_readers; *reader; reader++)
            if (add_outputs(catalog, *reader, &streams[s], pool, error))
                return -1;
    if (catalog->count == 0)
        return diagnose_unknown(text, error);
    for (size_t s = 0; s < stream_count; s++)
        if (add_failures(catalog, &streams[s], pool, error))
            return -1;
    qsort(catalog->entries, catalog->count, sizeof *catalog->entries, compare_entries);
    catalog_sort_out_hosts(catalog, pool);
    return catalog_merge(catalog, pool, error);
}

bool catalog_offers(const struct catalog_entry *entry, enum wanted wanted)
{
    if (wanted == WANT_CLAIM)
        return !entry->is_part && entry->other_count == 0 && entry->reader->read_claim;
    return !entry->is_part && !entry->merged_into &&
           (wanted == WANT_ANY || entry->reader->read_run);
}

/* A second tool's claim about a host, or another host with the same text, forces no choice. */
static bool conflicts(const struct catalog_entry *taken, const struct catalog_entry *other)
{
    if (other->only_failure || taken->only_failure)
        return false;
    if (other->reader == taken->reader)
        return other->digest != taken->digest;
    return taken->reader->read_run ||
           (*taken->host && *other->host && strcmp(taken->host, other->host) != 0);
}

struct candidates {
    size_t count;
    const struct catalog_entry *taken; /* NULL if the user must choose */
};

static struct candidates find_candidates(const struct catalog *catalog, enum wanted wanted)
{
    const struct catalog_entry *const end = catalog->entries + catalog->count, *first = NULL;
    for (const struct text_reader *const *reader = text_readers; *reader && !first; reader++)
        for (const struct catalog_entry *entry = catalog->entries; entry < end; entry++)
            if (entry->reader == *reader && catalog_offers(entry, wanted) &&
                (!first || first->only_failure))
                first = entry;
    struct candidates found = {0, first};
    for (const struct catalog_entry *entry = catalog->entries; first && entry < end; entry++) {
        if (!catalog_offers(entry, wanted))
            continue;
        found.count++;
        found.taken = conflicts(first, entry) ? NULL : found.taken;
    }
    return found;
}

static const char *option_for(enum wanted wanted)
{
    return wanted == WANT_CLAIM ? "--claim" : "--run";
}

const char *catalog_word_choice(const struct catalog *catalog, const struct catalog_entry *entry,
                                enum wanted wanted, struct pool *pool)
{
    const size_t count = find_candidates(catalog, wanted == WANT_CLAIM ? wanted : WANT_ANY).count;
    const char *host = catalog->several_hosts ? printable_copy(pool, entry->host) : "";
    if (count < 2 && entry->other_count > 0 && entry->reader->read_claim)
        return pool_printf(pool,
                           "line %zu: the topology is that of %s, and the other tools count only "
                           "for their faults; choose another with --run N",
                           entry->line, entry->reader->name);
    if (count < 2)
        return NULL;
    return pool_printf(pool,
                       "line %zu: of %zu runs in the file, only %s%s%.64s is read; choose another "
                       "with %s N%s",
                       entry->line, count, entry->reader->name, *host ? " from host " : "", host,
                       option_for(wanted),
                       catalog->several_hosts ? ", or give the file to compare or check" : "");
}

static void list_entries(const struct catalog *catalog, const char *option, struct error *error)
{
    error_set(error, "%s; choose one with %s N%s",
              catalog->count > MAX_LISTED_ENTRIES ? ", and more" : "", option,
              catalog->several_hosts ? ", or give the file to topo-analyze compare" : "");
    const size_t listed = catalog->count < MAX_LISTED_ENTRIES ? catalog->count : MAX_LISTED_ENTRIES;
    for (size_t i = listed; i-- > 0;) {
        const struct catalog_entry *entry = &catalog->entries[i];
        const char *host = catalog->several_hosts ? entry->host : "";
        if (entry->other_count > 0)
            error_prefix(error, " (with its host's other tools)");
        else if (entry->part_count > 0)
            error_prefix(error, " (%zu invocations as one)", entry->part_count);
        error_prefix(error, "%s(%zu) %s%s%.32s at line %zu", i > 0 ? ", " : "", i + 1,
                     entry->reader->name, *host ? " from " : "", host, entry->line);
    }
}

const struct catalog_entry *catalog_choose(const struct catalog *catalog, enum wanted wanted,
                                           size_t pick, struct error *error)
{
    if (pick > 0 && pick <= catalog->count)
        return &catalog->entries[pick - 1];
    struct candidates found = find_candidates(catalog, wanted);
    if (found.count == 0)
        found = find_candidates(catalog, WANT_ANY);
    if (pick == 0 && found.taken)
        return found.taken;
    if (pick == 0 && !catalog->several_hosts &&
        diagnose_wrapping(&catalog->text, whole_text(&catalog->text), error))
        return NULL; /* the pieces of one output can pass for several */
    list_entries(catalog, option_for(wanted), error);
    if (pick > 0)
        error_prefix(error, "has no run %zu, only ", pick);
    else
        error_prefix(error, "holds %zu different runs: ", catalog->count);
    return NULL;
}

/* The output, and the lines after it that may hold what stopped the tool. */
static struct text_span with_trailing_lines(const struct catalog *catalog,
                                            const struct catalog_entry *entry)
{
    struct text_span span = entry->span;
    size_t stop = entry->stream->line_count;
    for (size_t i = 0; i < catalog->count; i++) {
        const struct catalog_entry *next = &catalog->entries[i];
        if (next->stream == entry->stream && next->span.first_line >= span.end_line &&
            next->span.first_line < stop)
            stop = next->span.first_line;
    }
    span.end_line = span.end_line + TRAILING_LINES < stop ? span.end_line + TRAILING_LINES : stop;
    return span;
}

int catalog_read(const struct catalog *catalog, const struct catalog_entry *entry, struct run *run,
                 struct claim *claim, struct error *error)
{
    const struct text_reader *reader = entry->reader;
    const struct text *text = entry->stream;
    struct pool scratch = {0};
    const struct reading reading = {text, entry->span, &scratch, error};
    const int status = entry->only_failure ? -1
                       : reader->read_run  ? reader->read_run(&reading, run)
                                           : reader->read_claim(&reading, claim);
    struct machine *machine = reader->read_run ? &run->machine : &claim->machine;
    machine->pool.exhausted |= scratch.exhausted;
    pool_free(&scratch);
    if (pool_check(&machine->pool, error))
        return -1;

    const struct text_span around = with_trailing_lines(catalog, entry);
    if (quote_failure(reader, text, around, error)) {
        if (status == 0 && reader->read_claim)
            claim_add_note(claim, CLAIM_DAMAGE, "%s", error->text);
        if (status == 0 && reader->read_run)
            import_add_failure(machine, error->text);
        return status ? -1 : pool_check(&machine->pool, error);
    }
    /* A launcher may give standard error another prefix. */
    if (status &&
        !(catalog->count == 1 &&
          quote_failure(reader, &catalog->text, whole_text(&catalog->text), error)) &&
        !diagnose_wrapping(text, around, error) &&
        !diagnose_lost_line_breaks(text, entry->span, error))
        (void)quote_failure(NULL, text, around, error);
    return status;
}
