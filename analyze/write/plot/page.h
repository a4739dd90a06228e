/* A self-contained HTML page: its style and its charts are inside it, and it has no scripts. */
#ifndef TOPO_PAGE_H
#define TOPO_PAGE_H

#include "analyze/write/output.h"
#include "analyze/write/plot/gallery.h"

struct web_page {
    FILE *stream;
    struct gallery *gallery;
    struct pool *pool;   /* the gallery's */
    struct error *error; /* a part that fails sets this and `failed`, and no page is written */
    bool failed;
};

struct page_plan {
    const char *name;           /* of the file, without .html */
    const char *title, *source; /* the second says whose figures these are */
    bool is_simulated;
    const struct chart_kind *charts;
    void (*write_body)(struct web_page *page, const void *subject);
    const void *subject; /* of the charts too */
};

/* Draws the charts in the folder, writes the page, and says on standard error where it is. The
 * gallery has only its formats chosen. */
int page_publish(const struct page_plan *plan, struct gallery *gallery, const char *folder,
                 struct error *error);

/* The program's own markup, as it is. */
void page_markup(struct web_page *page, const char *markup);
/* <tag>text</tag>, with the text escaped. `tag` may go on with attributes. */
void page_element(struct web_page *page, const char *tag, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* The same, with a dash for a text that is NULL or empty. */
void page_cell(struct web_page *page, const char *tag, const char *text);
/* Opens a <details> element. */
void page_fold(struct web_page *page, const char *summary);
void page_finding(struct web_page *page, const char *subject, const char *text, bool fault);
/* Opens a table; `headings` ends with NULL. */
void page_table(struct web_page *page, const char *const *headings);
void page_end_table(struct web_page *page);
/* Copies in one of the gallery's pictures, or nothing for NULL. */
void page_picture(struct web_page *page, const struct picture *picture);

#endif
