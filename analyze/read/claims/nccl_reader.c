/* Finds an NCCL or RCCL topology file in a text. */
#include "analyze/read/claims/nccl_claim.h"

enum {
    PROLOG_LINES = 64, /* how far above <system> a declaration or DOCTYPE is looked for */
};

static const struct xml_format FORMAT = {"<system", "</system>", "<cpu"};

static bool find_topology(const struct text *text, size_t from, struct text_span *span)
{
    return xml_text_find(&FORMAT, text, from, span);
}

static void describe_topology(const struct reading *reading, struct text_contents *contents)
{
    const struct xml_element *root = xml_text_parse(&FORMAT, reading);
    const char *hashes[MAX_DUMPED_HOSTS];
    contents->host_count = root ? nccl_list_hosts(root, hashes) : 0;
    if (reading->span.host < contents->host_count)
        contents->host = hashes[reading->span.host];
}

static int check_prolog(const struct text *text, size_t root_line, struct claim *claim,
                        struct error *error)
{
    for (size_t i = root_line > PROLOG_LINES ? root_line - PROLOG_LINES : 0; i <= root_line; i++) {
        const char *line = text->lines[i];
        if (strstr(line, "<!ENTITY") || strstr(line, "<!DOCTYPE system"))
            return fail(error,
                        "line %zu: a DOCTYPE or XML entities, which no topology file has; "
                        "remove them",
                        text->numbers[i]);
        if (starts_with(line + strspn(line, " \t"), "<?xml"))
            claim_add_note(claim, CLAIM_PITFALL,
                           "line %zu: NCCL refuses a file that has an XML declaration; remove it",
                           text->numbers[i]);
    }
    return 0;
}

/* A comment that has lost its end leaves the XML well formed, but without some devices. */
static void note_open_comment(const struct text *text, struct text_span span, struct claim *claim)
{
    size_t opened = NO_INDEX;
    for (size_t i = span.first_line; i < span.end_line; i++) {
        for (const char *at = text->lines[i]; (at = strpbrk(at, "<-")); at++) {
            if (starts_with(at, "<!--") && opened != NO_INDEX) {
                claim_add_note(claim, CLAIM_PITFALL,
                               "line %zu: this comment's end is missing or wrapped, so all up to "
                               "line %zu is left out; end it with -->",
                               text->numbers[opened], text->numbers[i]);
                return;
            }
            opened = starts_with(at, "<!--") ? i : starts_with(at, "-->") ? NO_INDEX : opened;
        }
    }
}

static int read_topology(const struct reading *reading, struct claim *claim)
{
    claim->format = CLAIM_NCCL_XML;
    if (check_prolog(reading->text, reading->span.first_line, claim, reading->error))
        return -1;
    note_open_comment(reading->text, reading->span, claim);
    const struct xml_element *root = xml_text_parse(&FORMAT, reading);
    return root ? nccl_claim_build(root, reading->span.host, claim, reading->error) : -1;
}

static const struct landmark LANDMARKS[] = {{"<system", NULL}, {0}};

const struct text_reader nccl_xml_reader = {.name = "NCCL topology XML",
                                            .landmarks = LANDMARKS,
                                            .find = find_topology,
                                            .describe = describe_topology,
                                            .read_claim = read_topology};
