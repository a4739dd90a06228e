#include "analyze/read/claims/smi_words.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MAX_WORDS_BEFORE_LABEL = 6, /* affinities, or a log's prefix of an unknown form */
    MAX_COUNT_DIGITS = 3,       /* NV18 is the most today */
    MAX_LABEL_LENGTH = 63,      /* the kernel's limit for the name of a verbs device */
};

static const char SEPARATORS[] = " \t|*`";

static bool is_number(const char *word, size_t length)
{
    return length > 0 && strspn(word, DIGITS) >= length;
}

bool smi_is_number(const char *word)
{
    return is_number(word, strlen(word));
}

static bool awaits_number(const struct smi_words *words)
{
    const char *last = words->count > 0 ? words->items[words->count - 1] : "";
    return strcmp(last, "GPU") == 0 || strcmp(last, "NIC") == 0;
}

/* At a terminal's right margin a tab moves nothing, so two words run together: "NIC11NIC12". */
static size_t first_word_length(const char *word, size_t length)
{
    static const char *const counted[] = {"GPU", "NIC", "NV"};
    static const char *const whole[] = {"PIX", "PXB", "PHB", "NODE", "SYS", "Affinity"};
    size_t first = 0;
    for (size_t i = 0; i < COUNT_OF(counted); i++)
        if (starts_with(word, counted[i]) && isdigit((unsigned char)word[strlen(counted[i])]))
            first = strlen(counted[i]) + strspn(word + strlen(counted[i]), DIGITS);
    for (size_t i = 0; i < COUNT_OF(whole); i++)
        if (starts_with(word, whole[i]))
            first = strlen(whole[i]);
    const char *next = word + first;
    return first > 0 && (isupper((unsigned char)*next) || isdigit((unsigned char)*next) ||
                         starts_with(next, "mlx"))
               ? first
               : length;
}

void smi_split(struct smi_words *words, const char *line)
{
    words->count = 0;
    bool overflowed = strnlen(line, SMI_MAX_LINE) == SMI_MAX_LINE;
    char *end = words->storage;
    for (line += strspn(line, SEPARATORS); *line && !overflowed;) {
        const size_t length = first_word_length(line, strcspn(line, SEPARATORS));
        if (awaits_number(words) && is_number(line, length))
            end--;
        else if (words->count < SMI_MAX_WORDS)
            words->items[words->count++] = end;
        else
            overflowed = true;
        for (size_t i = 0; i < length; i++)
            if (line[i] != '\\') /* Markdown's "mlx5\_0" */
                *end++ = line[i];
        *end++ = '\0';
        line += length;
        line += strspn(line, SEPARATORS);
    }
}

bool smi_is_gpu(const char *label)
{
    return starts_with(label, "GPU") && smi_is_number(label + strlen("GPU"));
}

static bool parse_link(struct smi_cell *cell, const char *word, const char *prefix,
                       enum link_kind kind)
{
    if (strncasecmp(word, prefix, strlen(prefix)) != 0)
        return false;
    const char *count = word + strlen(prefix);
    const bool counted = smi_is_number(count) && strlen(count) <= MAX_COUNT_DIGITS;
    if (!counted && strcmp(count, "?") != 0 && (*count || kind == LINK_NVLINK))
        return false;
    *cell = (struct smi_cell){SMI_LINK, PATH_UNKNOWN, kind,
                              counted ? (int)strtol(count, NULL, 10) : UNKNOWN};
    return cell->link_count != 0;
}

bool smi_parse_cell(struct smi_cell *cell, const char *word)
{
    /* C2C is a path through a Grace CPU's own link, which says nothing of PCIe. */
    static const struct keyword paths[] = {
        {"PIX", PATH_PIX},   {"PXB", PATH_PXB},     {"PHB", PATH_PHB},
        {"NODE", PATH_NODE}, {"SYS", PATH_SYS},     {"SOC", PATH_SYS},
        {"?", PATH_UNKNOWN}, {"C2C", PATH_UNKNOWN}, {NULL, UNKNOWN}};
    const int path = keyword_value(paths, word, strlen(word));
    *cell = (struct smi_cell){SMI_SELF, PATH_UNKNOWN, LINK_NONE, UNKNOWN};
    if (path != UNKNOWN)
        *cell = (struct smi_cell){SMI_PATH, (enum path_class)path, LINK_NONE, UNKNOWN};
    return path != UNKNOWN || strcasecmp(word, "X") == 0 ||
           parse_link(cell, word, "NV", LINK_NVLINK) || parse_link(cell, word, "XGMI", LINK_XGMI);
}

/* Every GPU and verbs device has a digit in its name, bar those that an administrator renamed. */
static bool could_be_label(const char *word)
{
    struct smi_cell cell;
    const size_t length = strlen(word);
    if (!isalpha((unsigned char)*word) || length > MAX_LABEL_LENGTH || smi_parse_cell(&cell, word))
        return false;
    for (size_t i = 0; i < length; i++)
        if (!isalnum((unsigned char)word[i]) && !strchr("_-.:/", word[i]))
            return false;
    return word[length - 1] != ':' && strpbrk(word, DIGITS "_");
}

/* How many words the heading at `at` takes, or 0. The line's last word may be clipped. */
static size_t match_heading(const struct smi_words *words, size_t at, enum smi_affinity *affinity)
{
    static const char *const headings[SMI_AFFINITY_COUNT][4] = {
        [SMI_CPU_AFFINITY] = {"CPU", "Affinity"},
        [SMI_NUMA_AFFINITY] = {"NUMA", "Affinity"},
        [SMI_GPU_NUMA_ID] = {"GPU", "NUMA", "ID"},
    };
    for (enum smi_affinity kind = SMI_CPU_AFFINITY; kind < SMI_AFFINITY_COUNT; kind++) {
        const char *const *heading = headings[kind];
        size_t used = 0;
        for (; heading[used] && at + used < words->count; used++) {
            const char *word = words->items[at + used];
            const size_t length = strlen(word) + (at + used + 1 < words->count);
            if (!*word || strncasecmp(word, heading[used], length) != 0)
                break;
        }
        if (!heading[used] || at + used == words->count) {
            *affinity = kind;
            return used;
        }
    }
    return 0;
}

/* Words before the first column, such as a prompt or a table's corner, are passed over. */
bool smi_parse_header(struct smi_header *header, const struct smi_words *words)
{
    header->label_count = header->affinity_count = 0;
    header->affinities_first = header->has_other_columns = false;
    for (size_t at = 0; at < words->count && !header->has_other_columns;) {
        const char *word = words->items[at];
        enum smi_affinity affinity;
        const size_t used = match_heading(words, at, &affinity);
        if (used > 0 && header->affinity_count < SMI_AFFINITY_COUNT) {
            header->affinities[header->affinity_count++] = affinity;
            header->affinities_first = header->label_count == 0;
        } else if (header->label_count > 0 ? could_be_label(word) : smi_is_gpu(word)) {
            header->labels[header->label_count++] = word;
        } else if (header->label_count > 0) {
            if (header->affinity_count == 0)
                return false;
            header->has_other_columns = true;
        }
        at += used > 0 ? used : 1;
    }
    return header->label_count > 0;
}

size_t smi_find_row_label(const struct smi_words *words)
{
    struct smi_cell cell;
    for (size_t at = 0; at <= MAX_WORDS_BEFORE_LABEL && at + 1 < words->count; at++)
        if (could_be_label(words->items[at]) && smi_parse_cell(&cell, words->items[at + 1]))
            return at;
    return NO_INDEX;
}
