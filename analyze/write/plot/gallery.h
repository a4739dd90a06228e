/* A folder of charts: for each, its script, its data and what gnuplot draws from them. */
#ifndef TOPO_GALLERY_H
#define TOPO_GALLERY_H

#include "analyze/write/plot/chart.h"
#include "data/lib/options.h"

#include <sys/types.h>

#define GALLERY_FORMATS "svg|png|pdf"

struct picture {
    const char *name, *title;
    pid_t gnuplot; /* while it is drawn */
};

struct gallery {
    struct pool pool;
    const char *folder;
    const char *source;                /* the line under every title: whose figures these are */
    const struct judgement *judgement; /* where they are of one machine */
    bool png, pdf;                     /* SVG is always drawn, since the page is made of it */
    bool lacks_gnuplot;
    struct picture *pictures;
    size_t picture_count;
};

/* Writes a chart's rows, or returns false when the subject holds nothing for it to show. */
typedef bool chart_filler(struct chart *chart, const void *subject);

/* A list of these ends with a NULL name. */
struct chart_kind {
    const char *name; /* of its script in plots/ */
    chart_filler *fill;
    const char *needs; /* for a page that says why it is absent */
};

/* Starts a zeroed gallery without touching the disk. pool_free ends it. */
int gallery_choose_formats(struct gallery *gallery, const struct option_list *formats,
                           struct error *error);
/* Writes each chart's script and data, and runs gnuplot on all at once. A missing gnuplot is no
 * error: it sets lacks_gnuplot. */
int gallery_draw(struct gallery *gallery, const struct chart_kind *charts, const void *subject,
                 struct error *error);
const struct picture *gallery_find(const struct gallery *gallery, const char *name); /* or NULL */
const char *gallery_path(struct gallery *gallery, const char *name, const char *extension);

#endif
