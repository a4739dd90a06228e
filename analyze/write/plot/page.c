#include "analyze/write/plot/page.h"

#include "analyze/write/markup.h"
#include "data/lib/embedded.h"
#include "data/lib/version.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

void page_markup(struct web_page *page, const char *markup)
{
    fputs(markup, page->output.stream);
}

void page_element(struct web_page *page, const char *tag, const char *format, ...)
{
    struct pool pool = {0};
    va_list arguments;
    va_start(arguments, format);
    fprintf(page->output.stream, "<%s>%s</%.*s>\n", tag,
            markup_text(pool_vprintf(&pool, format, arguments), &pool), (int)strcspn(tag, " "),
            tag);
    va_end(arguments);
    page->gallery->pool.exhausted |= pool.exhausted;
    pool_free(&pool);
}

void page_finding(struct web_page *page, const char *subject, const char *text, bool fault)
{
    page_markup(page, fault ? "<p class=\"finding fault\">" : "<p class=\"finding\">");
    page_element(page, "b", "%s", subject);
    page_element(page, "span", "%s", text);
    page_markup(page, "</p>\n");
}

void page_table(struct web_page *page, const char *const *headings)
{
    page_markup(page, "<div class=\"wide\"><table>\n<tr>");
    for (; *headings; headings++)
        page_element(page, "th", "%s", *headings);
    page_markup(page, "</tr>\n");
}

void page_end_table(struct web_page *page)
{
    page_markup(page, "</table></div>\n");
}

int page_open(struct web_page *page, struct gallery *gallery, const char *title, bool simulated,
              struct error *error)
{
    const struct embedded_file *style = embedded_find(embedded_plots, "page.css");
    if (!style)
        return fail(error, "plots/page.css is not built in; build topo-analyze again");
    page->gallery = gallery;
    if (output_open(&page->output, error) < 0)
        return -1;
    page_markup(page,
                "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\"/>\n"
                "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\"/>\n");
    page_element(page, "title", "%s", title);
    fprintf(page->output.stream, "<style>\n%s</style>\n</head>\n<body>\n", style->text);
    page_element(page, "h1", "%s", title);
    page_element(page, simulated ? "p class=\"simulated\"" : "p class=\"source\"", "%s",
                 gallery->source);
    return 0;
}

/* Every SVG from gnuplot uses the same ids, so each gets its chart's name in front. */
static void copy_tag(FILE *stream, const char *tag, const char *name)
{
    static const char *const BEFORE_ID[] = {" id='", " id=\"", "href='#", "href=\"#", "url(#"};
    if (!strchr(tag, '#') && !strstr(tag, " id=")) {
        fputs(tag, stream);
        return;
    }
    while (*tag) {
        size_t length = 0;
        for (size_t i = 0; i < COUNT_OF(BEFORE_ID); i++)
            if (strncmp(tag, BEFORE_ID[i], strlen(BEFORE_ID[i])) == 0)
                length = strlen(BEFORE_ID[i]);
        if (length > 0)
            fprintf(stream, "%.*s%s-", (int)length, tag, name);
        else
            fputc(*tag, stream);
        tag += length > 0 ? length : 1;
    }
}

static int copy_svg(struct web_page *page, const struct picture *picture, struct error *error)
{
    const char *path = gallery_path(page->gallery, picture->name, "svg");
    FILE *svg = fopen(path, "r");
    if (!svg)
        return fail(error, "cannot read %s: %s; check that gnuplot works", path, strerror(errno));
    char *piece = NULL;
    size_t capacity = 0;
    /* Each piece is some text, and then the tag that ends it. */
    while (getdelim(&piece, &capacity, '>', svg) > 0) {
        const size_t text = strcspn(piece, "<");
        const char *tag = piece + text;
        /* Browsers show a <title> as a tooltip, and gnuplot's say "Gnuplot" or "gnuplot_plot_1". */
        if (strncmp(tag, "<?", 2) == 0 || strncmp(tag, "<!DOCTYPE", 9) == 0 ||
            strcmp(tag, "<title>") == 0 || strcmp(tag, "</title>") == 0)
            continue;
        fwrite(piece, 1, text, page->output.stream);
        copy_tag(page->output.stream, tag, picture->name);
    }
    free(piece);
    const bool failed = ferror(svg);
    fclose(svg);
    return failed ? fail(error, "cannot read %s; check the disk", path) : 0;
}

int page_pictures(struct web_page *page, size_t first, size_t end, struct error *error)
{
    if (gallery_render(page->gallery, error))
        return -1;
    for (size_t i = first; i < end && i < page->gallery->picture_count; i++) {
        const struct picture *picture = &page->gallery->pictures[i];
        if (page->gallery->lacks_gnuplot) {
            page_element(page, "p class=\"absent\"",
                         "%s: not drawn, since gnuplot is not installed.", picture->title);
            continue;
        }
        fprintf(page->output.stream, "<figure id=\"%s\" aria-label=\"%s\">\n", picture->name,
                markup_text(picture->title, &page->gallery->pool));
        if (copy_svg(page, picture, error) < 0)
            return -1;
        page_markup(page, "</figure>\n");
    }
    return 0;
}

int page_commit(struct web_page *page, const char *name, struct error *error)
{
    page_element(page, "footer", "Written by topo-analyze %s. Rates are GB/s (10⁹ bytes).",
                 TOPO_VERSION);
    page_markup(page, "</body>\n</html>\n");
    const char *path = gallery_path(page->gallery, name, "html");
    if (page->gallery->pool.exhausted) {
        output_discard(&page->output);
        return fail_no_memory(error);
    }
    return output_commit(&page->output, path, false, error);
}
