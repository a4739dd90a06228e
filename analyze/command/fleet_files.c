#include "analyze/command/fleet_files.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct walk {
    struct files *files;
    struct pool *pool;
    size_t operand;
};

static void add_file(const struct walk *walk, const char *path, bool is_empty_folder)
{
    const struct file file = {path, .operand = walk->operand, .is_empty_folder = is_empty_folder};
    POOL_APPEND(walk->pool, walk->files->items, walk->files->count, file);
}

/* Hidden files are left out, and so are SQLite's own beside a run that is being recorded. */
static int is_wanted(const struct dirent *entry)
{
    static const char *const SIDECARS[] = {"-journal", "-wal", "-shm"};
    const char *ending = strrchr(entry->d_name, '-');
    for (size_t i = 0; i < COUNT_OF(SIDECARS) && ending; i++)
        if (strcmp(ending, SIDECARS[i]) == 0)
            return false;
    return entry->d_name[0] != '.';
}

static void add_folder(const struct walk *walk, const char *folder)
{
    struct dirent **entries = NULL;
    const int count = scandir(folder, &entries, is_wanted, alphasort);
    if (count < 0) {
        add_file(walk, folder, false); /* reading it fails too, and says why */
        return;
    }
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    for (int i = 0; i < count; i++) {
        const char *path = pool_printf(walk->pool, "%s%s%s", folder, slash, entries[i]->d_name);
        struct stat status;
        /* A link to a folder could loop, and a pipe would block. */
        if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
            add_folder(walk, path);
        else if (stat(path, &status) < 0 || S_ISREG(status.st_mode))
            add_file(walk, path, false);
        free(entries[i]);
    }
    free(entries);
}

/* Is `path` the first `length` bytes of `text`, or inside the folder that they name? */
static bool lies_at(const char *path, const char *text, size_t length)
{
    while (length > 1 && text[length - 1] == '/')
        length--;
    return length > 0 && strncmp(path, text, length) == 0 &&
           (path[length] == '\0' || path[length] == '/');
}

/* Either side may hold an '=' of its own, so each is tried. */
static bool label_by_path(struct files *files, const char *label)
{
    bool found = false;
    for (const char *sign = strchr(label, '='); sign && !found; sign = strchr(sign + 1, '=')) {
        for (size_t i = 0; i < files->count; i++) {
            if (lies_at(files->items[i].path, label, (size_t)(sign - label))) {
                files->items[i].label = sign + 1;
                found = true;
            }
        }
    }
    return found;
}

static int apply_labels(struct files *files, const struct option_list *labels, size_t operand_count,
                        struct error *error)
{
    size_t operand = 0;
    for (size_t i = 0; i < labels->count; i++) {
        const char *label = labels->items[i];
        if (!*label || label[strlen(label) - 1] == '=')
            return fail(error, "--label '%s' has an empty name; give NAME or PATH=NAME", label);
        if (label_by_path(files, label))
            continue;
        if (strchr(label, '='))
            return fail(error,
                        "--label '%s' names no input; give PATH=NAME, with the path spelled "
                        "as among the inputs",
                        label);
        if (operand == operand_count)
            return fail(error, "there are more labels than inputs; give one --label per input");
        for (size_t f = 0; f < files->count; f++)
            if (files->items[f].operand == operand && !files->items[f].label)
                files->items[f].label = label;
        operand++;
    }
    return 0;
}

int files_list(struct files *files, const struct operands *operands,
               const struct option_list *labels, struct pool *pool, struct error *error)
{
    size_t from_standard_input = 0;
    for (struct walk walk = {files, pool, 0}; walk.operand < operands->count; walk.operand++) {
        const char *path = operands->items[walk.operand];
        struct stat status;
        const size_t before = files->count;
        const bool is_folder =
            strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
        if (is_folder)
            add_folder(&walk, path);
        if (files->count == before)
            add_file(&walk, path, is_folder);
        from_standard_input += strcmp(path, "-") == 0;
    }
    if (pool->exhausted)
        return fail_no_memory(error);
    if (from_standard_input > 1)
        return fail(error, "standard input can be read only once; give - once");
    return apply_labels(files, labels, operands->count, error);
}
