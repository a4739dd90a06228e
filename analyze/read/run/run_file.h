/* Reads a run file, which is untrusted. It never writes to the file or beside it. */
#ifndef TOPO_RUN_FILE_H
#define TOPO_RUN_FILE_H

#include "analyze/model/run.h"
#include "analyze/read/run/database.h"

/* As database_open, and refuses what is no run file of a known format. */
int run_file_open(struct database *database, struct database_source source, struct error *error);
/* Fills a zeroed run. Free its machine's pool whether it succeeds or not. */
int run_file_read(struct database_source source, struct run *run, struct error *error);
/* Reads only these tables. Errors start with the path. */
int run_file_visit(const char *path, const struct table_reader *tables, size_t count, void *context,
                   struct error *error);

#endif
