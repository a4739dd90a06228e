#include "analyze/write/output.h"

#include "analyze/model/run.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int output_open(struct output *output, struct error *error)
{
    *output = (struct output){0};
    output->stream = open_memstream(&output->bytes, &output->size);
    return output->stream ? 0 : fail_no_memory(error);
}

void output_discard(struct output *output)
{
    if (output->stream)
        fclose(output->stream);
    free(output->bytes);
    *output = (struct output){0};
}

static bool write_all(const struct output *output, FILE *file)
{
    if (fwrite(output->bytes, 1, output->size, file) == output->size && output->write_rest)
        output->write_rest(file, output->subject);
    return fflush(file) == 0 && !ferror(file);
}

static bool write_and_close(const struct output *output, FILE *file)
{
    if (!file)
        return false;
    const bool written = write_all(output, file);
    return fclose(file) == 0 && written;
}

static bool replace_file(const struct output *output, const char *path, const struct stat *old,
                         bool executable)
{
    struct pool pool = {0};
    const char *draft = pool_printf(&pool, "%s.%ld.tmp", path, (long)getpid());
    const int descriptor = open(draft, O_WRONLY | O_CREAT | O_EXCL, executable ? 0777 : 0666);
    if (descriptor >= 0 && old) {
        const mode_t mode = old->st_mode & 0777;
        fchmod(descriptor, executable ? mode | (mode & 0444) >> 2 : mode);
    }
    const bool done = descriptor >= 0 && write_and_close(output, fdopen(descriptor, "w")) &&
                      rename(draft, path) == 0;
    const int cause = errno;
    if (!done && descriptor >= 0)
        unlink(draft);
    pool_free(&pool);
    errno = cause;
    return done;
}

static bool write_path(const struct output *output, const char *path, bool executable)
{
    struct stat old;
    if (stat(path, &old) != 0)
        return replace_file(output, path, NULL, executable);
    if (!S_ISREG(old.st_mode)) /* a pipe or /dev/null must not be replaced */
        return write_and_close(output, fopen(path, "w"));
    char *target = realpath(path, NULL); /* nor a symbolic link */
    const bool done = target && replace_file(output, target, &old, executable);
    free(target);
    return done;
}

/* A recording cost machine time, and the machine may be gone. */
static bool is_run_file(const char *path)
{
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "rb") : NULL;
    if (!file)
        return false;
    char start[BUFSIZ];
    const size_t size = fread(start, 1, sizeof start, file);
    fclose(file);
    return looks_like_database(start, size);
}

int output_commit(struct output *output, const char *path, bool executable, struct error *error)
{
    const bool to_stdout = !path || strcmp(path, "-") == 0;
    int status = 0;
    signal(SIGXFSZ, SIG_IGN); /* or a limit on file sizes would kill us and leave the draft */
    if (fflush(output->stream) != 0 || ferror(output->stream))
        status = fail_no_memory(error);
    else if (!to_stdout && is_run_file(path))
        status =
            fail(error, "%s is a run file, and is not overwritten; give -o another name", path);
    else if (!(to_stdout ? write_all(output, stdout) : write_path(output, path, executable)))
        status = fail(error, "cannot write %s: %s; choose another place",
                      to_stdout ? "standard output" : path, strerror(errno));
    output_discard(output);
    return status;
}

int writer_finish(struct pool *pool, struct error *error)
{
    const int status = pool_check(pool, error);
    pool_free(pool);
    return status;
}

int output_make_folder(const char *path, struct error *error)
{
    char *partial = strdup(path);
    if (!partial)
        return fail_no_memory(error);
    /* A parent that cannot be made shows in the last step. */
    for (char *slash = strchr(partial, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(partial, 0777);
        *slash = '/';
    }
    free(partial);

    if (mkdir(path, 0777) == 0)
        return 0;
    const int cause = errno;
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return 0;
    return fail(error, "cannot make the folder %s: %s; choose another place", path,
                strerror(cause));
}
