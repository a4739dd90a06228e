#include "analyze/write/markup.h"

#include <string.h>

const char *text_replace(const char *text, const char *old, const char *new, struct pool *pool)
{
    if (!strstr(text, old))
        return text;
    char *const result = pool_alloc(pool, strlen(text) + 1, strlen(new)), *end = result;
    if (!result)
        return "";
    for (const char *found; (found = strstr(text, old)); text = found + strlen(old))
        end = stpcpy(stpncpy(end, text, (size_t)(found - text)), new);
    memcpy(end, text, strlen(text) + 1);
    return result;
}

const char *markup_text(const char *text, struct pool *pool)
{
    /* The ampersand comes first, since the entities hold one. U+FFFE and U+FFFF are valid UTF-8,
     * yet an XML parser rejects the document that holds one. */
    static const char *const ESCAPES[][2] = {{"&", "&amp;"},        {"<", "&lt;"},
                                             {">", "&gt;"},         {"\"", "&quot;"},
                                             {"\xef\xbf\xbe", "?"}, {"\xef\xbf\xbf", "?"}};
    char *const copy = text ? pool_alloc(pool, strlen(text) + 1, 1) : NULL;
    if (!copy)
        return "";
    for (size_t i = 0; text[i]; i++)
        copy[i] = (char)((unsigned char)text[i] < ' ' && !strchr("\n\t", text[i]) ? '?' : text[i]);
    text = copy;
    for (size_t i = 0; i < COUNT_OF(ESCAPES); i++)
        text = text_replace(text, ESCAPES[i][0], ESCAPES[i][1], pool);
    return text;
}

const char *shell_word(const char *text, struct pool *pool)
{
    return pool_printf(pool, "'%s'", text_replace(text, "'", "'\\''", pool));
}

const char *csv_cell(const char *text, struct pool *pool)
{
    if (!text)
        return "";
    /* A spreadsheet runs a cell that starts so as a formula, quoted or not. */
    const char first = text[strspn(text, " ")];
    const bool formula = first != '\0' && strchr("=+-@", first);
    if (!formula && !strpbrk(text, ",;\""))
        return text;
    return pool_printf(pool, "\"%s%s\"", formula ? "'" : "",
                       text_replace(text, "\"", "\"\"", pool));
}
