/* All the charts of one input, and report.html. */
#ifndef TOPO_PLOT_H
#define TOPO_PLOT_H

#include "analyze/model/answer.h"
#include "analyze/write/plot/gallery.h"

/* The gallery has only its formats chosen. */
int plot_input(const struct input *input, struct gallery *gallery, const char *folder,
               struct error *error);

#endif
