#include "data/lib/options.h"

#include "data/lib/starts_with.h"
#include "data/lib/version.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_OPTIONS = 64,
    HELP_COLUMN = 30,
    HELP_WIDTH = 80,
    /* getopt_long's codes for options without a letter: above every character. */
    CODE_HELP = 256,
    CODE_VERSION,
    CODE_FIRST_SPEC,
};

/* Continues at `column`, wrapping at spaces. */
static void print_wrapped(const char *text, int column)
{
    if (column > HELP_COLUMN - 2) {
        putchar('\n');
        column = 0;
    }
    while (*text) {
        const int length = (int)strcspn(text, " \n");
        if (column > HELP_COLUMN && column + 1 + length > HELP_WIDTH) {
            putchar('\n');
            column = 0;
        }
        const int gap = column < HELP_COLUMN ? HELP_COLUMN - column : 1;
        column += printf("%*s%.*s", gap, "", length, text);
        text += length;
        text += strspn(text, " \n");
    }
    putchar('\n');
}

static void print_help(const struct usage *usage)
{
    const char *operands = usage->operands ? usage->operands : "";
    printf("Usage: %s [OPTION...]%s%s\n\n%s\n\nOptions:\n", usage->name, *operands ? " " : "",
           operands, usage->summary);
    for (const struct option_spec *spec = usage->options; spec->name; spec++) {
        int column = spec->letter ? printf("  -%c, ", spec->letter) : printf("      ");
        column += printf("--%s", spec->name);
        if (spec->type != OPTION_FLAG)
            column += printf(" %s", spec->value);
        print_wrapped(spec->help, column);
    }
    print_wrapped("show this help", printf("  -h, --help"));
    print_wrapped("show the version", printf("      --version"));
    if (usage->examples)
        printf("\nExamples:\n%s", usage->examples);
}

bool options_find_choice(const char *choices, const char *text, int *position)
{
    for (*position = 0; *choices; ++*position) {
        const size_t length = strcspn(choices, "|");
        if (strlen(text) == length && strncmp(choices, text, length) == 0)
            return true;
        choices += length + (choices[length] == '|');
    }
    return false;
}

static bool parse_integer(const struct option_spec *spec, const char *text, int64_t *value)
{
    static const char UNITS[] = "KMG";
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    if (errno || end == text)
        return false;
    const char *unit = *end ? strchr(UNITS, toupper((unsigned char)*end)) : NULL;
    if (unit && spec->type == OPTION_SIZE) {
        const int64_t scale = INT64_C(1) << (10 * (unit - UNITS + 1));
        if (*value < 0 || *value > INT64_MAX / scale)
            return false;
        *value *= scale;
        end++;
    }
    return *end == '\0' && (double)*value >= spec->min && (double)*value <= spec->max;
}

static bool parse_number(const struct option_spec *spec, const char *text, double *value)
{
    char *end;
    *value = strtod(text, &end);
    return end != text && *end == '\0' && *value >= spec->min && *value <= spec->max;
}

static int store(const struct option_spec *spec, const char *text, void *field, struct error *error)
{
    struct option_list *list = field;
    switch (spec->type) {
    case OPTION_FLAG:
        *(bool *)field = true;
        return 0;
    case OPTION_TEXT:
        *(const char **)field = text;
        return 0;
    case OPTION_LIST:
        if (list->count == OPTION_LIST_LIMIT)
            return fail(error, "--%s is given over %d times", spec->name, OPTION_LIST_LIMIT);
        list->items[list->count++] = text;
        return 0;
    case OPTION_CHOICE:
        if (options_find_choice(spec->value, text, field))
            return 0;
        return fail(error, "--%s takes %s, not '%s'", spec->name, spec->value, text);
    case OPTION_NUMBER:
        if (parse_number(spec, text, field))
            return 0;
        return fail(error, "--%s takes a number from %g to %g, not '%s'", spec->name, spec->min,
                    spec->max, text);
    case OPTION_INTEGER:
    case OPTION_SIZE:
        break;
    }
    if (parse_integer(spec, text, field))
        return 0;
    return fail(error, "--%s takes a whole number from %.0f to %.0f%s, not '%s'", spec->name,
                spec->min, spec->max, spec->type == OPTION_SIZE ? " (K, M or G may follow)" : "",
                text);
}

struct getopt_tables {
    char letters[MAX_OPTIONS * (sizeof "x:" - 1) + sizeof ":h"];
    struct option names[MAX_OPTIONS + 3];
    size_t spec_count;
};

static void build_tables(struct getopt_tables *tables, const struct option_spec *specs)
{
    *tables = (struct getopt_tables){.letters = ":h"};
    char *letter = tables->letters + strlen(tables->letters);
    size_t count = 0;
    for (; count < MAX_OPTIONS && specs[count].name; count++) {
        const struct option_spec *spec = &specs[count];
        const bool takes_value = spec->type != OPTION_FLAG;
        tables->names[count] =
            (struct option){spec->name, takes_value ? required_argument : no_argument, NULL,
                            spec->letter ? spec->letter : CODE_FIRST_SPEC + (int)count};
        if (spec->letter)
            *letter++ = spec->letter;
        if (spec->letter && takes_value)
            *letter++ = ':';
    }
    tables->names[count] = (struct option){"help", no_argument, NULL, CODE_HELP};
    tables->names[count + 1] = (struct option){"version", no_argument, NULL, CODE_VERSION};
    tables->spec_count = count;
}

static int take_option(const struct usage *usage, const struct getopt_tables *tables, int code,
                       const char *word, void *settings, struct error *error)
{
    for (size_t i = 0; i < tables->spec_count; i++)
        if (tables->names[i].val == code)
            return store(&usage->options[i], optarg, (char *)settings + usage->options[i].offset,
                         error);
    if (code == ':')
        return fail(error, "%s needs a value; see %s --help", word, usage->name);
    if (optopt > 0 && optopt < CODE_HELP && !starts_with(word, "--"))
        return fail(error, "unknown option -%c; see %s --help", optopt, usage->name);
    return fail(error, "unknown option %s; see %s --help", word, usage->name);
}

enum options_result options_parse(const struct usage *usage, int argc, char **argv, void *settings,
                                  struct operands *operands, struct error *error)
{
    struct getopt_tables tables;
    build_tables(&tables, usage->options);
    opterr = 0;
    optind = 0; /* starts afresh, in glibc, musl and the BSDs alike */
    for (int code; (code = getopt_long(argc, argv, tables.letters, tables.names, NULL)) != -1;) {
        if (code == 'h' || code == CODE_HELP) {
            print_help(usage);
            return OPTIONS_ANSWERED;
        }
        if (code == CODE_VERSION) {
            printf("%.*s %s\n", (int)strcspn(usage->name, " "), usage->name, TOPO_VERSION);
            return OPTIONS_ANSWERED;
        }
        if (take_option(usage, &tables, code, argv[optind - 1], settings, error))
            return OPTIONS_BAD;
    }

    *operands = (struct operands){argv + optind, (size_t)(argc - optind)};
    if (operands->count < usage->min_operands)
        return fail(error, "an argument is missing; run %s %s", usage->name, usage->operands);
    if (operands->count > usage->max_operands)
        return fail(error, "unexpected argument '%s'; see %s --help",
                    operands->items[usage->max_operands], usage->name);
    return OPTIONS_PARSED;
}
