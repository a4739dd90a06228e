/* Reads a fleet's files in parallel. Each thread holds one run's samples at a time. */
#include "analyze/command/fleet_files.h"
#include "analyze/command/judged.h"
#include "analyze/write/compare/words.h"
#include "data/lib/progress.h"
#include "data/lib/starts_with.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_DEFAULT_JOBS = 8,  /* with a run in each, memory stays well under 256 MiB */
    FILES_WORTH_A_BAR = 20, /* fewer are read in the blink of an eye */
    STACK_BYTES = 8 << 20,  /* as much as a main thread has; macOS gives others 512 KiB */
};

struct queue {
    pthread_mutex_t lock;
    struct files files;
    size_t taken, done;
    struct progress progress;
};

static void keep_unreadable(struct file *file, const char *path, const char *host,
                            const struct error *error)
{
    /* Its row names the file already. */
    const size_t length = strlen(file->path);
    const bool names_file =
        strncmp(error->text, file->path, length) == 0 && starts_with(error->text + length, ": ");
    const char *reason = error->text + (names_file ? length + strlen(": ") : 0);
    run_list_add(&file->runs, summary_of_unreadable(path, *host ? host : NULL, reason),
                 &file->pool);
}

/* A job log may hold several. */
static void read_machines(struct file *file, const struct input_file *source)
{
    const size_t first = input_file_next(source, WANT_ANY, 0);
    const bool is_alone = input_file_next(source, WANT_ANY, first) == 0;
    for (size_t pick = first; pick > 0; pick = input_file_next(source, WANT_ANY, pick)) {
        struct input input;
        struct error error;
        struct pool pool = {0};
        const char *path = is_alone ? file->path : pool_printf(&pool, "%s#%zu", file->path, pick);
        if (input_file_take(source, (struct load_options){.pick = pick, .parts = LOAD_ANSWER},
                            &input, &error) ||
            judge_input(&input, &error)) {
            keep_unreadable(file, path, input_file_host(source, pick), &error);
        } else {
            struct summary *run = summary_make(&input, path);
            if (run)
                summary_describe(run, &input.topology);
            run_list_add(&file->runs, run, &file->pool);
        }
        pool_free(&pool);
        input_free(&input);
    }
}

static void read_file(struct file *file)
{
    struct input_file source = {0};
    struct error error;
    if (file->is_empty_folder
            ? fail(&error, "it holds no files; name run files or a folder of them")
            : input_file_open(&source, file->path, &error))
        keep_unreadable(file, file->path, "", &error);
    else
        read_machines(file, &source);
    input_file_close(&source);
}

static void *work(void *argument)
{
    struct queue *queue = argument;
    pthread_mutex_lock(&queue->lock);
    while (queue->taken < queue->files.count) {
        struct file *file = &queue->files.items[queue->taken++];
        pthread_mutex_unlock(&queue->lock);
        read_file(file);
        pthread_mutex_lock(&queue->lock);
        queue->done++;
        if (queue->files.count >= FILES_WORTH_A_BAR)
            progress_update(&queue->progress, (double)queue->done / (double)queue->files.count,
                            "reading runs");
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

static size_t default_jobs(void)
{
    const long cores = sysconf(_SC_NPROCESSORS_ONLN);
    return cores < 1 ? 1 : cores > MOST_DEFAULT_JOBS ? MOST_DEFAULT_JOBS : (size_t)cores;
}

/* This thread works too, so threads that cannot start cost only time. */
static void read_all(struct queue *queue, size_t jobs, struct pool *pool)
{
    pthread_t *threads = pool_alloc(pool, jobs, sizeof(pthread_t));
    pthread_attr_t attributes;
    size_t started = 0;
    progress_start(&queue->progress);
    if (threads && pthread_attr_init(&attributes) == 0) {
        pthread_attr_setstacksize(&attributes, STACK_BYTES);
        while (started + 1 < jobs && started + 1 < queue->files.count &&
               pthread_create(&threads[started], &attributes, work, queue) == 0)
            started++;
        pthread_attr_destroy(&attributes);
    }
    work(queue);
    for (size_t i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    progress_clear(&queue->progress);
}

/* The fleet takes over the file's runs. */
static void adopt(struct fleet *fleet, struct file *file)
{
    for (size_t i = 0; i < file->runs.count; i++) {
        struct summary *run = file->runs.items[i];
        fleet->pool.exhausted |= !run || run->pool.exhausted;
        if (!run)
            continue;
        run->position = fleet->runs.count + fleet->unreadable.count;
        run->labelled = file->label != NULL;
        if (file->label)
            run->name = printable_copy(&fleet->pool, file->label);
        run_list_add(run->sku ? &fleet->runs : &fleet->unreadable, run, &fleet->pool);
    }
    fleet->pool.exhausted |= file->pool.exhausted;
    pool_free(&file->pool);
}

int fleet_load(struct fleet *fleet, const struct operands *operands,
               const struct option_list *labels, size_t jobs, struct error *error)
{
    struct queue queue = {.lock = PTHREAD_MUTEX_INITIALIZER};
    if (files_list(&queue.files, operands, labels, &fleet->pool, error) < 0)
        return -1;
    read_all(&queue, jobs ? jobs : default_jobs(), &fleet->pool);
    for (size_t i = 0; i < queue.files.count; i++)
        adopt(fleet, &queue.files.items[i]);
    return pool_check(&fleet->pool, error);
}
