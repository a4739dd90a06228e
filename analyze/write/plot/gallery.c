#include "analyze/write/plot/gallery.h"

#include "analyze/write/output.h"
#include "data/lib/embedded.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STATUS_NOT_RUN = 126, /* both as a shell uses them */
    STATUS_NOT_FOUND = 127,
};

/* The scripts that the charts' own scripts load. */
static const char *const COMMON_SCRIPTS[] = {"style", "frame", "matrix", "strips"};

const char *gallery_path(struct gallery *gallery, const char *name, const char *extension)
{
    const size_t length = strlen(gallery->folder);
    const char *slash = length > 0 && gallery->folder[length - 1] == '/' ? "" : "/";
    return pool_printf(&gallery->pool, "%s%s%s.%s", gallery->folder, slash, name, extension);
}

static int write_script(struct gallery *gallery, const char *name, struct error *error)
{
    const struct embedded_file *script =
        embedded_find(embedded_plots, pool_printf(&gallery->pool, "%s.gp", name));
    if (!script)
        return fail(error, "plots/%s.gp is not built in; build topo-analyze again", name);
    struct output output;
    if (output_open(&output, error) < 0)
        return -1;
    fputs(script->text, output.stream);
    return output_commit(&output, gallery_path(gallery, name, "gp"), false, error);
}

static int write_data(struct gallery *gallery, const char *name, const struct chart *chart,
                      struct error *error)
{
    struct output output;
    if (output_open(&output, error) < 0)
        return -1;
    fprintf(output.stream, "# kind\ttext\tnumbers, as %s.gp and the scripts it loads describe\n",
            name);
    chart_write(chart, output.stream);
    return output_commit(&output, gallery_path(gallery, name, "dat"), false, error);
}

int gallery_choose_formats(struct gallery *gallery, const struct option_list *formats,
                           struct error *error)
{
    for (size_t i = 0; i < formats->count; i++) {
        for (const char *word = formats->items[i]; *word; word += strspn(word, ",")) {
            const size_t length = strcspn(word, ",");
            const char *format = pool_printf(&gallery->pool, "%.*s", (int)length, word);
            if (strcmp(format, "png") == 0)
                gallery->png = true;
            else if (strcmp(format, "pdf") == 0)
                gallery->pdf = true;
            else if (strcmp(format, "svg") != 0)
                return fail(error, "charts cannot be drawn as '%s'; choose svg, png or pdf",
                            format);
            word += length;
        }
    }
    return 0;
}

/* It runs inside the folder, so that no path has to be spelled in gnuplot's language. */
static pid_t start_gnuplot(struct gallery *gallery, const char *name, const char *format)
{
    const char *script = pool_printf(&gallery->pool, "%s.gp", name);
    const char *setting = pool_printf(&gallery->pool, "format='%s'", format);
    const pid_t child = fork();
    if (child == 0) {
        if (chdir(gallery->folder) < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
            _exit(STATUS_NOT_RUN);
        /* In the C locale of a bare container, gnuplot warns at every chart about UTF-8. */
        setenv("LC_ALL", "C.UTF-8", 1);
        execlp("gnuplot", "gnuplot", "--default-settings", "-e", setting, script, (char *)NULL);
        _exit(errno == ENOENT || errno == EACCES ? STATUS_NOT_FOUND : STATUS_NOT_RUN);
    }
    return child;
}

static int await_gnuplot(struct gallery *gallery, const struct picture *picture, const char *format,
                         struct error *error)
{
    const char *name = picture->name;
    int status = 0;
    if (picture->gnuplot < 0)
        return fail(error, "cannot start gnuplot; check ulimit -u and the free memory");
    while (waitpid(picture->gnuplot, &status, 0) < 0)
        if (errno != EINTR)
            return fail(error, "lost track of gnuplot: %s; try again", strerror(errno));
    if (WIFEXITED(status) && WEXITSTATUS(status) == STATUS_NOT_FOUND) {
        gallery->lacks_gnuplot = true;
    } else if (status != 0) {
        unlink(gallery_path(gallery, name, format));
        return fail(
            error,
            "gnuplot could not draw %s; check the message above, and that it is 5.4 or later%s",
            gallery_path(gallery, name, format),
            strcmp(format, "svg") == 0 ? "" : ", built with cairo");
    }
    return 0;
}

/* A picture of an earlier input would pass for one of this. Its script and data mark it as ours. */
static void remove_earlier_chart(struct gallery *gallery, const char *name)
{
    static const char *const EXTENSIONS[] = {"svg", "png", "pdf", "dat", "gp"};
    if (access(gallery_path(gallery, name, "gp"), F_OK) < 0 ||
        access(gallery_path(gallery, name, "dat"), F_OK) < 0)
        return;
    for (size_t i = 0; i < COUNT_OF(EXTENSIONS); i++)
        unlink(gallery_path(gallery, name, EXTENSIONS[i]));
}

static int render(struct gallery *gallery, const char *format, struct error *error)
{
    struct picture *pictures = gallery->pictures;
    int status = 0;
    if (gallery->lacks_gnuplot)
        return 0;
    for (size_t i = 0; i < gallery->picture_count; i++)
        pictures[i].gnuplot = start_gnuplot(gallery, pictures[i].name, format);
    for (size_t i = 0; i < gallery->picture_count; i++)
        status |= await_gnuplot(gallery, &pictures[i], format, error);
    return status;
}

static int add_chart(struct gallery *gallery, const char *name, chart_filler *fill,
                     const void *subject, struct error *error)
{
    struct chart chart = {.judgement = gallery->judgement};
    chart_row(&chart, "none", NULL, NAN, NAN, NAN,
              NAN); /* stands in for each kind that is absent */
    chart_row(&chart, "source", gallery->source, 0);
    const bool shown = fill(&chart, subject);
    remove_earlier_chart(gallery, name);
    if (shown)
        POOL_APPEND(
            &gallery->pool, gallery->pictures, gallery->picture_count,
            ((struct picture){name, .title = pool_printf(&gallery->pool, "%s", chart.title)}));
    const bool failed =
        pool_check(&chart.pool, error) || pool_check(&gallery->pool, error) ||
        (shown && (write_data(gallery, name, &chart, error) || write_script(gallery, name, error)));
    pool_free(&chart.pool);
    return failed ? -1 : 0;
}

int gallery_draw(struct gallery *gallery, const struct chart_kind *charts, const void *subject,
                 struct error *error)
{
    if (!*gallery->folder)
        return fail(error, "the folder's name is empty; give one after -o");
    if (output_make_folder(gallery->folder, error) < 0)
        return -1;
    for (size_t i = 0; i < COUNT_OF(COMMON_SCRIPTS); i++)
        if (write_script(gallery, COMMON_SCRIPTS[i], error) < 0)
            return -1;
    for (; charts->name; charts++)
        if (add_chart(gallery, charts->name, charts->fill, subject, error) < 0)
            return -1;
    const bool failed = render(gallery, "svg", error) ||
                        (gallery->png && render(gallery, "png", error)) ||
                        (gallery->pdf && render(gallery, "pdf", error));
    return failed ? -1 : 0;
}

const struct picture *gallery_find(const struct gallery *gallery, const char *name)
{
    for (size_t i = 0; i < gallery->picture_count; i++)
        if (strcmp(gallery->pictures[i].name, name) == 0)
            return &gallery->pictures[i];
    return NULL;
}
