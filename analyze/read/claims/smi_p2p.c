#include "analyze/read/claims/smi_p2p.h"

#include "analyze/read/claims/gpu_matrix.h"

#include <ctype.h>

enum {
    MAX_COMMAND_DISTANCE = 5, /* blank lines and a code fence may stand between */
};

enum status {
    STATUS_OK,
    STATUS_REFUSED, /* by the chipset, the GPU, the topology or a registry key */
    STATUS_NOT_SUPPORTED,
    STATUS_UNKNOWN,
    NO_STATUS,
};

static enum status status_of(const char *word)
{
    static const struct keyword statuses[] = {
        {"OK", STATUS_OK},       {"CNS", STATUS_REFUSED}, {"GNS", STATUS_REFUSED},
        {"TNS", STATUS_REFUSED}, {"DR", STATUS_REFUSED},  {"NS", STATUS_NOT_SUPPORTED},
        {"U", STATUS_UNKNOWN},   {NULL, NO_STATUS},
    };
    return (enum status)keyword_value(statuses, word, strlen(word));
}

bool smi_p2p_at(const struct text *text, size_t line)
{
    struct smi_words row;
    const size_t count = gpu_matrix_at(text, line, &row);
    const bool is_lone_gpu = count == 1 && row.count == 2 && strcmp(row.items[1], "X") == 0;
    return is_lone_gpu || (count >= 2 && row.count >= 3 && status_of(row.items[2]) != NO_STATUS);
}

/* "-p2p r", "-p2p rw", "--p2pstatus=nvl" */
static enum p2p_query query_of(const char *line)
{
    static const char letters[] = "rwnap"; /* in the order of the queries */
    const char *option = strstr(line, "-p2p");
    if (!option)
        return QUERY_UNKNOWN;
    option += strcspn(option, " \t=");
    option += strspn(option, " \t=");
    const size_t length = strspn(option, letters);
    const bool is_query =
        length > 0 && length <= strlen("rw") && !isalnum((unsigned char)option[length]);
    return is_query || starts_with(option, "nvl")
               ? (enum p2p_query)(strchr(letters, *option) - letters)
               : QUERY_UNKNOWN;
}

/* Of several commands in a row, it is not known which one printed this matrix. */
static enum p2p_query stated_query(const struct text *text, size_t header)
{
    enum p2p_query stated = QUERY_UNKNOWN;
    for (size_t back = 0; back <= MAX_COMMAND_DISTANCE && back <= header; back++) {
        const char *line = text->lines[header - back];
        const enum p2p_query query = query_of(line);
        if (back > 0 && query == QUERY_UNKNOWN && strstr(line, "GPU1"))
            break; /* an earlier matrix */
        if (query != QUERY_UNKNOWN && stated != QUERY_UNKNOWN && query != stated)
            return QUERY_UNKNOWN;
        stated = query != QUERY_UNKNOWN ? query : stated;
    }
    return stated;
}

enum p2p_query smi_p2p_query(const struct text *text, struct text_span span)
{
    const enum p2p_query stated = stated_query(text, span.first_line);
    if (stated != QUERY_UNKNOWN)
        return stated;
    struct smi_words words;
    for (size_t i = span.first_line + 1; i < span.end_line; i++) {
        smi_split(&words, text->lines[i]);
        for (size_t at = 1; at < words.count; at++)
            if (status_of(words.items[at]) == STATUS_NOT_SUPPORTED)
                return QUERY_AMBIGUOUS;
    }
    return QUERY_UNKNOWN;
}

/* Each thing that can be asked about needs peer access, but most may be absent without harm. */
static bool read_status(struct claimed_pair *pair, int query, const char *cell)
{
    const enum status status = status_of(cell);
    if (status == STATUS_OK && pair->access == PEER_ACCESS_UNSTATED)
        pair->access = PEER_ACCESS_GRANTED;
    if (query == QUERY_NVLINK && status != STATUS_UNKNOWN && !pair->link_stated) {
        pair->link = status == STATUS_OK ? LINK_NVLINK : LINK_NONE;
        pair->link_stated = true;
    }
    const bool asks_access = query == QUERY_READ || query == QUERY_WRITE;
    if ((asks_access && (status == STATUS_REFUSED || status == STATUS_NOT_SUPPORTED)) ||
        (query >= QUERY_UNKNOWN && status == STATUS_REFUSED && pair->link == LINK_NONE))
        pair->access = PEER_ACCESS_DENIED;
    return status != NO_STATUS;
}

static int list_gpus(const struct gpu_matrix *matrix, struct claim *claim, struct error *error)
{
    claim->format = CLAIM_SMI_P2P;
    for (size_t i = 0; i < matrix->count; i++)
        if (!machine_add_device(&claim->machine, DEVICE_GPU, matrix->names[i], error))
            return -1;
    return claim_init_tables(claim, error);
}

static bool leaves_access_open(const struct claim *claim)
{
    const struct device_set gpus = machine_devices(&claim->machine, DEVICE_GPU);
    FOR_EACH_PAIR (a, b, &gpus)
        if (claim_pair(claim, a, b)->access == PEER_ACCESS_UNSTATED)
            return true;
    return false;
}

int smi_p2p_read(const struct reading *reading, struct claim *claim)
{
    const enum p2p_query query = smi_p2p_query(reading->text, reading->span);
    struct gpu_matrix matrix;
    if (gpu_matrix_read(&matrix, reading, reading->span.first_line))
        return -1;
    if (claim->machine.device_count == 0 && list_gpus(&matrix, claim, reading->error))
        return fail_within(reading->error, "line %zu: ", matrix.line);
    if (gpu_matrix_apply(&matrix, read_status, (int)query, claim, reading->error))
        return -1;
    if (query == QUERY_AMBIGUOUS && leaves_access_open(claim))
        claim_add_note(claim, CLAIM_REMARK,
                       "line %zu: what NS denies depends on the letter after -p2p, which is not "
                       "shown; paste the command above its matrix",
                       matrix.line);
    return 0;
}
