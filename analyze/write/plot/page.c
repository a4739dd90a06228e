#include "analyze/write/plot/page.h"

#include "analyze/write/markup.h"
#include "data/lib/embedded.h"
#include "data/lib/starts_with.h"
#include "data/lib/version.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    SOURCE_LETTERS = 140, /* it stands on one line of every chart */
};

void page_markup(struct web_page *page, const char *markup)
{
    fputs(markup, page->stream);
}

void page_element(struct web_page *page, const char *tag, const char *format, ...)
{
    struct pool pool = {0};
    va_list arguments;
    va_start(arguments, format);
    fprintf(page->stream, "<%s>%s</%.*s>\n", tag,
            markup_text(pool_vprintf(&pool, format, arguments), &pool), (int)strcspn(tag, " "),
            tag);
    va_end(arguments);
    page->pool->exhausted |= pool.exhausted;
    pool_free(&pool);
}

void page_cell(struct web_page *page, const char *tag, const char *text)
{
    page_element(page, tag, "%s", text && *text ? text : "–");
}

void page_fold(struct web_page *page, const char *summary)
{
    page_markup(page, "<details>");
    page_element(page, "summary", "%s", summary);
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
            if (starts_with(tag, BEFORE_ID[i]))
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
        if (starts_with(tag, "<?") || starts_with(tag, "<!DOCTYPE") ||
            strcmp(tag, "<title>") == 0 || strcmp(tag, "</title>") == 0)
            continue;
        fwrite(piece, 1, text, page->stream);
        copy_tag(page->stream, tag, picture->name);
    }
    free(piece);
    const bool failed = ferror(svg);
    fclose(svg);
    return failed ? fail(error, "cannot read %s; check the disk", path) : 0;
}

void page_picture(struct web_page *page, const struct picture *picture)
{
    if (picture && page->gallery->lacks_gnuplot) {
        page_element(page, "p class=\"absent\"", "%s: not drawn, since gnuplot is not installed.",
                     picture->title);
    } else if (picture && !page->failed) {
        fprintf(page->stream, "<figure id=\"%s\" aria-label=\"%s\">\n", picture->name,
                markup_text(picture->title, page->pool));
        page->failed = copy_svg(page, picture, page->error) < 0;
        page_markup(page, "</figure>\n");
    }
}

static void write_page(struct web_page *page, const struct page_plan *plan, const char *style)
{
    page_markup(page,
                "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\"/>\n"
                "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\"/>\n");
    page_element(page, "title", "%s", plan->title);
    fprintf(page->stream, "<style>\n%s</style>\n</head>\n<body>\n", style);
    page_element(page, "h1", "%s", plan->title);
    page_element(page, plan->is_simulated ? "p class=\"simulated\"" : "p class=\"source\"", "%s",
                 page->gallery->source);
    plan->write_body(page, plan->subject);
    page_element(page, "footer", "Written by topo-analyze %s. Rates are GB/s (10⁹ bytes).",
                 TOPO_VERSION);
    page_markup(page, "</body>\n</html>\n");
}

static void announce(struct gallery *gallery, const char *path)
{
    if (gallery->lacks_gnuplot)
        fprintf(stderr,
                "warning: gnuplot was not found, so %s has no charts; their scripts and data are "
                "beside it. Install it (apt install gnuplot-nox, dnf install gnuplot or brew "
                "install gnuplot) and run this again.\n",
                path);
    else if (gallery->picture_count == 0)
        fprintf(stderr, "Wrote %s\n", path);
    else
        fprintf(stderr, "Drew %s in %s; open %s\n",
                pool_counted(&gallery->pool, gallery->picture_count, "chart"), gallery->folder,
                path);
}

int page_publish(const struct page_plan *plan, struct gallery *gallery, const char *folder,
                 struct error *error)
{
    const struct embedded_file *style = embedded_find(embedded_plots, "page.css");
    if (!style)
        return fail(error, "plots/page.css is not built in; build topo-analyze again");
    gallery->folder = folder;
    gallery->source = text_shorten(plan->source, SOURCE_LETTERS, &gallery->pool);
    struct output output;
    if (gallery_draw(gallery, plan->charts, plan->subject, error) || output_open(&output, error))
        return -1;
    struct web_page page = {output.stream, gallery, &gallery->pool, error, false};
    write_page(&page, plan, style->text);
    const char *path = gallery_path(gallery, plan->name, "html");
    const bool failed =
        page.failed || pool_check(page.pool, error) || output_commit(&output, path, false, error);
    output_discard(&output);
    if (!failed)
        announce(gallery, path);
    return failed ? -1 : 0;
}
