#include "measure/platform/sim/files.h"

#include "data/lib/starts_with.h"
#include "measure/platform/sim/host.h"
#include "measure/platform/sim/world.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

struct entry {
    const char *path, *text, *target; /* one of the last two, or `read` */
    sim_file_reader *read;
    const struct sim_device *device;
};

static struct {
    struct entry *entries;
    size_t count;
} files;

static void add(const char *folder, const char *name, struct entry entry)
{
    entry.path = pool_printf(&sim.pool, "%s/%s", folder, name);
    POOL_APPEND(&sim.pool, files.entries, files.count, entry);
}

void sim_add_file(const char *folder, const char *name, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    add(folder, name, (struct entry){.text = pool_vprintf(&sim.pool, format, arguments)});
    va_end(arguments);
}

void sim_add_link(const char *folder, const char *name, const char *target)
{
    add(folder, name, (struct entry){.target = target});
}

void sim_add_live_file(const char *folder, const char *name, sim_file_reader *read,
                       const struct sim_device *device)
{
    add(folder, name, (struct entry){.read = read, .device = device});
}

static int compare_entries(const void *a, const void *b)
{
    return strcmp(((const struct entry *)a)->path, ((const struct entry *)b)->path);
}

void sim_files_reset(void)
{
    memset(&files, 0, sizeof files);
    sim_describe_host();
    sim_describe_devices();
    if (files.entries)
        qsort(files.entries, files.count, sizeof *files.entries, compare_entries);
}

/* The first entry whose path starts with `prefix`, or the end of the table. */
static size_t first_with_prefix(const char *prefix)
{
    size_t low = 0, high = files.count;

    while (low < high) {
        const size_t middle = low + (high - low) / 2;

        if (strcmp(files.entries[middle].path, prefix) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < files.count && starts_with(files.entries[low].path, prefix) ? low : files.count;
}

static const struct entry *find(const char *path)
{
    const size_t index = first_with_prefix(path);

    return index < files.count && strcmp(files.entries[index].path, path) == 0
               ? &files.entries[index]
               : NULL;
}

const char *sim_resolve_path(struct pool *pool, const char *path)
{
    const char *resolved = "";

    for (path += strspn(path, "/"); *path; path += strspn(path, "/")) {
        const int length = (int)strcspn(path, "/");

        resolved = pool_printf(pool, "%s/%.*s", resolved, length, path);
        path += length;

        const struct entry *entry = find(resolved);

        if (entry && entry->target)
            resolved = pool_printf(pool, "%s", entry->target);
    }
    if (find(resolved) || first_with_prefix(pool_printf(pool, "%s/", resolved)) < files.count)
        return resolved;
    errno = ENOENT;
    return NULL;
}

const char *sim_read_file(struct pool *pool, const char *path)
{
    if (strcmp(path, "/proc/self/numa_maps") == 0 && !sim.model->host.no_numa_maps)
        return sim_numa_maps(pool);

    const char *resolved = sim_resolve_path(pool, path);
    const struct entry *entry = resolved ? find(resolved) : NULL;

    if (entry)
        return entry->read ? entry->read(pool, entry->device)
                           : pool_printf(pool, "%s", entry->text);
    errno = resolved ? EISDIR : ENOENT;
    return NULL;
}

/* Only the pattern's last part may have wildcards; no simulated file needs more. */
const char *const *sim_match_paths(struct pool *pool, const char *pattern)
{
    static const char *const NONE[] = {NULL};
    const char *wanted = strrchr(pattern, '/') + 1;
    const char *folder = pool_printf(pool, "%.*s", (int)(wanted - pattern), pattern);
    const char *resolved = sim_resolve_path(pool, folder), *previous = "", **paths = NULL;
    const char *prefix = pool_printf(pool, "%s/", resolved ? resolved : folder);
    size_t count = 0;

    for (size_t i = first_with_prefix(prefix);
         i < files.count && starts_with(files.entries[i].path, prefix); i++) {
        const char *rest = files.entries[i].path + strlen(prefix);
        const char *name = pool_printf(pool, "%.*s", (int)strcspn(rest, "/"), rest);

        if (strcmp(name, previous) != 0 && fnmatch(wanted, name, 0) == 0)
            POOL_APPEND(pool, paths, count, pool_printf(pool, "%s%s", folder, name));
        previous = name;
    }
    POOL_APPEND(pool, paths, count, NULL);
    return pool->exhausted ? NONE : paths;
}
