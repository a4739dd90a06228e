#include "analyze/read/text/text.h"

#include <errno.h>
#include <iconv.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    ESCAPE = 0x1b,
    MAX_COLOUR_CODE_LENGTH = 24, /* "38;2;255;255;255" and a style or two */
};

/* By the byte order mark, or by the zero beside each of the first two ASCII characters. */
static const char *utf16_name(const unsigned char *bytes, size_t size)
{
    if (size < 4)
        return NULL;
    if ((bytes[0] == 0xff && bytes[1] == 0xfe) || (bytes[0] && !bytes[1] && bytes[2] && !bytes[3]))
        return "UTF-16LE";
    if ((bytes[0] == 0xfe && bytes[1] == 0xff) || (!bytes[0] && bytes[1] && !bytes[2] && bytes[3]))
        return "UTF-16BE";
    return NULL;
}

/* A copy that ends with a zero byte. `size` becomes its length. */
static char *to_utf8(struct pool *pool, const char *bytes, size_t *size, struct error *error)
{
    const char *encoding = utf16_name((const unsigned char *)bytes, *size);
    size_t room = encoding ? *size / 2 * 3 : *size;
    char *copy = pool_alloc(pool, room + 1, 1);
    if (!copy) {
        (void)fail_no_memory(error);
        return NULL;
    }
    if (!encoding)
        return *size > 0 ? memcpy(copy, bytes, *size) : copy;

    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) {
        error_set(error, "this system cannot convert %s; save the file as UTF-8", encoding);
        return NULL;
    }
    char *in = (char *)bytes, *out = copy;
    size_t left = *size;
    /* EINVAL is a last character that was cut short. */
    const bool converted =
        iconv(converter, &in, &left, &out, &room) != (size_t)-1 || errno == EINVAL;
    iconv_close(converter);
    if (!converted) {
        error_set(error, "byte %zu is not valid %s; save the file as UTF-8", *size - left,
                  encoding);
        return NULL;
    }
    *size = (size_t)(out - copy);
    return copy;
}

static size_t control_sequence_length(const char *at)
{
    size_t length = 2;
    if (at[1] == '[') {
        while (at[length] >= ' ' && at[length] <= '?')
            length++;
    } else if (at[1] == ']') {
        length += strcspn(at + length, "\a\033");
        if (at[length] == ESCAPE)
            return length;
    } else if (at[1] != '(') {
        return at[1] ? 2 : 1;
    }
    return at[length] ? length + 1 : length;
}

/* Pasting drops the escape character of a colour code, or spells it out. */
static size_t pasted_colour_length(const char *at)
{
    static const char *const escapes[] = {"[",        "^[[",  "\\033[",        "\\x1b[",
                                          "\\u001b[", "\\e[", "\xe2\x90\x9b[", "\xef\xbf\xbd["};
    for (size_t i = 0; i < COUNT_OF(escapes); i++) {
        if (*at != escapes[i][0] || !starts_with(at, escapes[i]))
            continue;
        const size_t start = strlen(escapes[i]);
        const size_t code = strspn(at + start, "0123456789;");
        if (code > 0 && code <= MAX_COLOUR_CODE_LENGTH && at[start + code] == 'm')
            return start + code + 1;
    }
    return 0;
}

/* How many bytes here are not content, and whether a space stands for them. */
static size_t decoration_length(const char *at, bool *is_space)
{
    static const struct {
        const char *bytes;
        bool is_space;
    } marks[] = {
        {"\xef\xbb\xbf", false}, /* byte order mark */
        {"\xe2\x80\x8b", false}, /* zero-width space */
        {"\xc2\xa0", true},      /* no-break space */
        {"\xe2\x80\xaf", true},  /* narrow no-break space */
        {"\xe2\x80\x82", true},  /* en space */
        {"\xe2\x80\x83", true},  /* em space */
        {"\xe3\x80\x80", true},  /* ideographic space */
        {"#011", true},          /* syslog's tab */
        {"&nbsp;", true},        {"\f", false}, {"\x1a", false},
    };
    *is_space = false;
    if (*at == ESCAPE)
        return control_sequence_length(at);
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (*at == marks[i].bytes[0] && starts_with(at, marks[i].bytes)) {
            *is_space = marks[i].is_space;
            return strlen(marks[i].bytes);
        }
    }
    return pasted_colour_length(at);
}

static void remove_decorations(char *line)
{
    char *out = line;
    for (const char *at = line; *at;) {
        const bool is_plain = *at >= ' ' && *at < 0x7f && !strchr("[^\\&#", *at);
        bool is_space = false;
        const size_t length = is_plain ? 0 : decoration_length(at, &is_space);
        if (length == 0)
            *out++ = *at++;
        else if (is_space)
            *out++ = ' ';
        at += length;
    }
    *out = '\0';
}

/* LF, CRLF, a lone CR, and the CR CR LF of a file converted twice each end one line. */
static char *next_line(char *line_end)
{
    if (line_end[0] == '\r' && line_end[1] == '\r' && line_end[2] == '\n')
        return line_end + 3;
    if (line_end[0] == '\r' && line_end[1] == '\n')
        return line_end + 2;
    return *line_end ? line_end + 1 : line_end;
}

/* A quote or a comment may cover only some of the lines, unlike a logger's prefix. */
static const char *skip_quote_marks(const char *line)
{
    for (;;) {
        const char *at = line + strspn(line, " \t");
        const size_t length = starts_with(at, "//") ? strspn(at, "/") : strspn(at, "#>");
        if (length == 0)
            return line;
        line = at + length + (at[length] == ' ');
    }
}

int text_decode(struct text *text, struct pool *pool, const char *bytes, size_t size,
                struct error *error)
{
    *text = (struct text){.label = ""};
    if (size > MAX_TEXT_BYTES)
        return fail(error,
                    "more than %d MiB of text; cut out the part that holds the tool's output",
                    MAX_TEXT_BYTES >> 20);
    char *copy = to_utf8(pool, bytes, &size, error);
    if (!copy)
        return -1;
    /* A zero byte must neither end the text nor pass for a separator within a number. */
    for (size_t i = 0; i < size; i++)
        if (!copy[i])
            copy[i] = '?';

    size_t count = 0;
    for (char *at = copy; *at; at = next_line(at + strcspn(at, "\r\n")))
        if (++count > MAX_TEXT_LINES)
            return fail(error, "more than %d lines; cut out the part that holds the tool's output",
                        MAX_TEXT_LINES);
    text->lines = pool_alloc(pool, count, sizeof *text->lines);
    text->numbers = pool_alloc(pool, count, sizeof *text->numbers);
    if (!text->lines || !text->numbers)
        return fail_no_memory(error);

    for (char *line = copy; *line; text->line_count++) {
        char *end = line + strcspn(line, "\r\n");
        char *next = next_line(end);
        text->ends_mid_line = next == end;
        *end = '\0';
        remove_decorations(line);
        text->lines[text->line_count] = skip_quote_marks(line);
        text->numbers[text->line_count] = text->line_count + 1;
        line = next;
    }
    return 0;
}

size_t span_size(const struct text *text, struct text_span span)
{
    size_t size = 0;
    for (size_t i = span.first_line; i < span.end_line; i++)
        size += strlen(text->lines[i]) + 1;
    return size;
}

const char *plain_line(const char *line, char plain[PLAIN_LINE_SIZE])
{
    size_t length = 0;
    for (; *line && length < PLAIN_LINE_SIZE - 1; line++) {
        if (*line == '*' || *line == '`' || *line == '\\')
            continue;
        if (*line != ' ' && *line != '\t' && *line != '|')
            plain[length++] = *line;
        else if (length > 0 && plain[length - 1] != ' ')
            plain[length++] = ' ';
    }
    if (length > 0 && plain[length - 1] == ' ')
        length--;
    plain[length] = '\0';
    return plain;
}

const char *find_words(const char *line, const char *const *words)
{
    for (; words && *words; words++)
        if (strstr(line, *words))
            return strstr(line, *words);
    return NULL;
}

int keyword_value(const struct keyword *list, const char *text, size_t length)
{
    while (list->word && (strncmp(list->word, text, length) != 0 || list->word[length]))
        list++;
    return list->value;
}

bool is_ellipsis(const char *line)
{
    line += strspn(line, " \t|*`[(<");
    return starts_with(line, "...") || starts_with(line, "\xe2\x80\xa6");
}

bool holds_only_numbers(const char *line)
{
    return strpbrk(line, DIGITS "A") && line[strspn(line, DIGITS " \t.,-N/A")] == '\0';
}

bool is_filler(const char *line)
{
    return line[strspn(line, " \t|:-=+`")] == '\0';
}

uint64_t text_digest(uint64_t digest, const char *bytes, size_t size)
{
    digest = digest ? digest : 0xcbf29ce484222325; /* FNV-1a */
    for (size_t i = 0; i < size; i++)
        if (bytes[i] != ' ' && bytes[i] != '\t')
            digest = (digest ^ (unsigned char)bytes[i]) * 0x100000001b3;
    return digest;
}

const char *spell_bus_id(const struct bus_id *id, struct pool *pool)
{
    char text[BUS_ID_SIZE];
    bus_id_format(id, text);
    return pool_printf(pool, "%s", text);
}
