#include "analyze/read/claims/xml_text.h"

static const char *skip_blanks(const char *at)
{
    return at + strspn(at, " \t|");
}

/* The root's start tag, or NULL. In prose, words follow such a tag; in a file, more tags do. */
static const char *find_opening(const struct xml_format *format, const struct text *text,
                                size_t line)
{
    const char *tag = strstr(text->lines[line], format->opening);
    if (!tag || strcspn(tag, "> \t") != strlen(format->opening))
        return NULL;
    const char *end = strchr(tag, '>');
    const bool has_version = starts_with(skip_blanks(tag + strlen(format->opening)), "version");
    const char *next = end ? skip_blanks(end + 1) : "";
    if (*next)
        return *next == '<' && (has_version || starts_with(next, format->first_child)) ? tag : NULL;
    if (has_version)
        return tag;
    while (++line < text->line_count && !*next)
        next = skip_blanks(text->lines[line]);
    if (!end)
        return starts_with(next, "version") ? tag : NULL;
    return starts_with(next, format->first_child) || starts_with(next, "<!--") ? tag : NULL;
}

bool xml_text_find(const struct xml_format *format, const struct text *text, size_t from,
                   struct text_span *span)
{
    size_t line = from;
    while (line < text->line_count && !find_opening(format, text, line))
        line++;
    if (line == text->line_count)
        return false;
    span->first_line = line;
    while (!strstr(text->lines[line], format->closing) && line + 1 < text->line_count &&
           !find_opening(format, text, line + 1))
        line++;
    span->end_line = line + 1;
    return true;
}

/* No tool breaks a line within a value, so such a break is a wrap, and moves behind the value. */
static void unwrap_values(char *xml)
{
    bool in_tag = false, in_value = false;
    size_t breaks = 0;
    char *out = xml;
    for (const char *at = xml; *at; at++) {
        if (*at == '<' || (*at == '>' && !in_value))
            in_tag = *at == '<' && at[1] != '!';
        in_value = in_tag && *at != '<' && in_value != (*at == '"');
        if (*at == '\n' && in_value)
            breaks++;
        else
            *out++ = *at;
        for (; breaks > 0 && (!in_value || !at[1]); breaks--)
            *out++ = '\n';
    }
}

/* An indent that was added after wrapping must not end up within a value. */
static size_t common_indent(const struct text *text, struct text_span span)
{
    size_t common = SIZE_MAX;
    for (size_t i = span.first_line; i < span.end_line; i++) {
        const size_t indent = strspn(text->lines[i], " \t");
        common = text->lines[i][indent] && indent < common ? indent : common;
    }
    return common;
}

const struct xml_element *xml_text_parse(const struct xml_format *format,
                                         const struct reading *reading)
{
    const struct text *text = reading->text;
    const struct text_span span = reading->span;
    char *xml = pool_alloc(reading->scratch, span_size(text, span), 1);
    if (!xml)
        return NULL;
    char *end = stpcpy(xml, strstr(text->lines[span.first_line], format->opening));
    const size_t indent = common_indent(text, span);
    for (size_t i = span.first_line + 1; i < span.end_line; i++)
        end = stpcpy(stpcpy(end, "\n"), text->lines[i] + strnlen(text->lines[i], indent));
    unwrap_values(xml);

    const char *closing = strstr(xml, format->closing);
    const size_t length = closing ? (size_t)(closing - xml) + strlen(format->closing) : strlen(xml);
    const struct xml_element *root = xml_parse_excerpt(
        reading->scratch, xml, length, text->numbers + span.first_line, reading->error);
    if (!root && !closing)
        error_set(reading->error,
                  "line %zu: the XML that starts at line %zu is cut short, with no %s; fetch the "
                  "whole file again",
                  text->numbers[span.end_line - 1], reading_line(reading), format->closing);
    return root;
}
