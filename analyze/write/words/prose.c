#include "analyze/write/words/prose.h"

#include "data/lib/starts_with.h"

#include <ctype.h>
#include <string.h>

void name_list_add(struct name_list *list, const char *name, struct pool *pool)
{
    if (++list->count <= MOST_NAMES)
        list->text = pool_join(pool, list->text, ", ", name);
}

const char *and_more(const char *text, size_t named, size_t total, struct pool *pool)
{
    return total > named ? pool_printf(pool, "%s and %zu more", text, total - named) : text;
}

void write_wrapped(FILE *stream, const char *lead, const char *text)
{
    const int indent = fprintf(stream, "%s", lead);
    for (int column = indent; *text;) {
        const int length = (int)strcspn(text, " \n");
        if (column > indent && column + 1 + length > PAGE_WIDTH)
            column = fprintf(stream, "\n%*s", indent, "") - 1;
        column += fprintf(stream, "%s%.*s", column > indent ? " " : "", length, text);
        text += length;
        if (*text == '\n')
            column = fprintf(stream, "\n%*s", indent, "") - 1;
        text += strspn(text, " \n");
    }
    fputc('\n', stream);
}

/* The names of devices and tools hold a digit, a capital or a dash, but for these. */
static bool starts_with_name(const char *text)
{
    static const char *const NAMES[] = {"nvbandwidth", "hwloc", "sysfs"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        if (starts_with(text, NAMES[i]))
            return true;
    return !strchr(" ,", text[strspn(text, "abcdefghijklmnopqrstuvwxyz")]);
}

const char *as_sentence(const char *clause, struct pool *pool)
{
    if (!*clause)
        return clause;
    return pool_printf(pool, "%c%s%s",
                       starts_with_name(clause) ? *clause : toupper((unsigned char)*clause),
                       clause + 1, clause[strlen(clause) - 1] == '.' ? "" : ".");
}

const char *range_text(double low, double high, int decimals, struct pool *pool)
{
    const char *from = pool_printf(pool, "%.*f", decimals, low);
    const char *to = pool_printf(pool, "%.*f", decimals, high);
    return strcmp(from, to) == 0 ? from : pool_printf(pool, "%s to %s", from, to);
}

const char *id_text(int id, const char *otherwise, struct pool *pool)
{
    return id == UNKNOWN ? otherwise : pool_printf(pool, "%d", id);
}
