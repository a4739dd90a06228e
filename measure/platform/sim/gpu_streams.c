/* Streams, and the copies and events that are queued on them. */
#include "measure/platform/sim/gpu.h"

#include <math.h>

enum copy_kind {
    HOST_TO_DEVICE = 1,
    DEVICE_TO_HOST = 2,
    DEVICE_TO_DEVICE = 3,
    BY_POINTERS = 4,
};

enum {
    STREAM_NON_BLOCKING = 1,
};

/* Calls take about 5 microseconds. Recording must be quicker, or a copy between two events could
 * not be timed at the published 10.5. */
static const double CALL_NS = 5000, RECORD_NS = 2500, STREAM_NS = 30000;
static const double CUDA_TICK_NS = 500, HIP_TICK_NS = 1000;

struct gpu_stream_handle {
    struct sim_queue queue; /* first, so that the queue leads back to its stream */
    struct sim_context *context;
    struct gpu_stream_handle *next;
};

struct gpu_event_handle {
    struct sim_context *context;
    uint64_t recorded, reached; /* how many times */
    double at_ns;
};

static void complete(struct sim_queue *queue, const struct sim_transfer *transfer, double at_ns,
                     bool failed)
{
    struct gpu_event_handle *event = transfer->object;
    const struct sim_route *route = &transfer->route;

    /* A GPU that is lost fails the whole process, which sim_gpu_check notices. */
    if (failed)
        ((struct gpu_stream_handle *)queue)->context->sticky_error =
            sim_has_failed(route->device, SIM_ERROR, at_ns) ? SIM_ECC_ERROR : SIM_UNKNOWN_ERROR;
    if (event && transfer->tag == event->recorded) {
        event->reached = transfer->tag;
        event->at_ns = at_ns;
    }
}

static void wait_until_idle(const struct gpu_stream_handle *stream)
{
    sim_catch_up();
    while (stream->queue.first)
        sim_wait(&stream->queue);
}

void sim_gpu_drain(struct sim_context *context)
{
    for (const struct gpu_stream_handle *stream = context->streams; stream; stream = stream->next)
        wait_until_idle(stream);
}

bool sim_gpu_is_working(const struct sim_context *context)
{
    sim_catch_up();
    for (const struct gpu_stream_handle *stream = context->streams; stream; stream = stream->next)
        if (stream->queue.first)
            return true;
    return false;
}

static int make_stream(struct sim_context *context, struct gpu_stream_handle **made)
{
    struct gpu_stream_handle *stream = pool_alloc(&sim.pool, 1, sizeof *stream);

    *made = stream;
    if (!stream)
        return sim_gpu_fail(SIM_NO_MEMORY);
    stream->queue.device = context->device;
    stream->queue.made_on = context->made_on;
    stream->queue.complete = complete;
    stream->context = context;
    stream->next = context->streams;
    context->streams = stream;
    return SIM_OK;
}

/* NULL stands for the current device's default stream. */
static int check_stream(struct gpu_stream_handle **stream)
{
    struct sim_context *context;

    if (*stream)
        return sim_gpu_check((*stream)->context);
    SIM_TRY(sim_gpu_current(&context));
    if (!context->default_stream)
        SIM_TRY(make_stream(context, &context->default_stream));
    *stream = context->default_stream;
    return SIM_OK;
}

static int stream_create_with_flags(struct gpu_stream_handle **stream, unsigned flags)
{
    struct sim_context *context;

    SIM_TRY(sim_gpu_current(&context));
    sim_spend(STREAM_NS);
    return flags > STREAM_NON_BLOCKING ? sim_gpu_fail(SIM_INVALID_VALUE)
                                       : make_stream(context, stream);
}

static bool has_peer_access(const struct sim_device *from, const struct sim_device *to)
{
    return device_set_has(&sim_runtime.contexts[from->index]->peers, to->index) ||
           device_set_has(&sim_runtime.contexts[to->index]->peers, from->index);
}

static struct sim_route find_route(struct sim_buffer to, struct sim_buffer from)
{
    if (!from.device)
        return (struct sim_route){SIM_H2D, to.device, .source = from.place,
                                  .pageable = from.pageable};
    if (!to.device)
        return (struct sim_route){SIM_D2H, from.device, .destination = to.place,
                                  .pageable = to.pageable};
    if (from.device == to.device)
        return (struct sim_route){.kind = SIM_LOCAL, .device = from.device};
    return (struct sim_route){has_peer_access(from.device, to.device) ? SIM_PEER : SIM_STAGED,
                              from.device, to.device, .source.node = sim.thread.node};
}

static bool vanishes(const struct sim_route *route)
{
    return route->kind == SIM_PEER &&
           (sim.model->host.broken_peers ||
            (sim_iommu_drops_peer_writes(sim.model) &&
             sim_peer(sim.model, route->device, route->peer)->gb_per_s == 0));
}

static bool is_kind(int kind, struct sim_buffer to, struct sim_buffer from)
{
    const int actual = (to.device ? HOST_TO_DEVICE : 0) + (from.device ? DEVICE_TO_HOST : 0);

    return actual != 0 && (kind == actual || kind == BY_POINTERS);
}

static int submit(struct gpu_stream_handle *stream, const struct sim_transfer *transfer,
                  double call_ns)
{
    if (!sim_submit(&stream->queue, transfer))
        return sim_gpu_fail(SIM_NO_MEMORY);
    sim_spend(call_ns);
    return SIM_OK;
}

/* Each of the two devices is NULL where the caller did not name it. */
static int queue_copy(struct gpu_stream_handle *stream, struct sim_transfer transfer, int kind,
                      const struct sim_device *to_device, const struct sim_device *from_device)
{
    struct sim_buffer to, from;

    SIM_TRY(check_stream(&stream));
    if (transfer.bytes == 0)
        return SIM_OK;
    if (kind < HOST_TO_DEVICE || kind > BY_POINTERS)
        return sim_gpu_fail(SIM_INVALID_DIRECTION);
    SIM_TRY(sim_gpu_locate(stream->context, transfer.destination, transfer.bytes, &to));
    SIM_TRY(sim_gpu_locate(stream->context, transfer.source, transfer.bytes, &from));
    if (!is_kind(kind, to, from) ||
        (to_device && (to.device != to_device || from.device != from_device)))
        return sim_gpu_fail(SIM_INVALID_VALUE);
    transfer.route = find_route(to, from);
    if (vanishes(&transfer.route))
        transfer.destination = NULL;
    SIM_TRY(submit(stream, &transfer, CALL_NS));
    if (transfer.route.pageable) /* the caller may reuse such memory at once */
        wait_until_idle(stream);
    return SIM_OK;
}

int sim_gpu_queue_kernel(const struct sim_context *context, struct gpu_stream_handle *stream,
                         const struct sim_transfer *kernel)
{
    SIM_TRY(check_stream(&stream));
    return stream->context == context ? submit(stream, kernel, CALL_NS)
                                      : sim_gpu_fail(SIM_INVALID_HANDLE);
}

static int memcpy_async(void *to, const void *from, size_t bytes, int kind,
                        struct gpu_stream_handle *stream)
{
    return queue_copy(stream,
                      (struct sim_transfer){.bytes = bytes, .source = from, .destination = to},
                      kind, NULL, NULL);
}

static int memcpy_blocking(void *to, const void *from, size_t bytes, int kind)
{
    struct gpu_stream_handle *stream = NULL;

    SIM_TRY(check_stream(&stream));
    SIM_TRY(memcpy_async(to, from, bytes, kind, stream));
    wait_until_idle(stream);
    sim_spend(CALL_NS);
    return sim_gpu_check(stream->context);
}

static int memcpy_peer_async(void *to, int to_ordinal, const void *from, int from_ordinal,
                             size_t bytes, struct gpu_stream_handle *stream)
{
    const struct sim_device *to_device, *from_device;

    SIM_TRY(sim_gpu_device(to_ordinal, &to_device));
    SIM_TRY(sim_gpu_device(from_ordinal, &from_device));
    return queue_copy(stream,
                      (struct sim_transfer){.bytes = bytes, .source = from, .destination = to},
                      DEVICE_TO_DEVICE, to_device, from_device);
}

static int event_create(struct gpu_event_handle **event)
{
    struct sim_context *context;

    SIM_TRY(sim_gpu_current(&context));
    *event = pool_alloc(&sim.pool, 1, sizeof **event);
    if (!*event)
        return sim_gpu_fail(SIM_NO_MEMORY);
    (*event)->context = context;
    sim_spend(CALL_NS);
    return SIM_OK;
}

static int check_event(const struct gpu_event_handle *event, double cost_ns)
{
    sim_spend(cost_ns);
    return event ? sim_gpu_check(event->context) : sim_gpu_fail(SIM_INVALID_HANDLE);
}

static int event_record(struct gpu_event_handle *event, struct gpu_stream_handle *stream)
{
    SIM_TRY(check_event(event, RECORD_NS));
    SIM_TRY(check_stream(&stream));
    if (event->context != stream->context)
        return sim_gpu_fail(SIM_INVALID_HANDLE);
    return submit(stream, &(struct sim_transfer){.object = event, .tag = ++event->recorded}, 0);
}

static int event_query(struct gpu_event_handle *event)
{
    const int status = check_event(event, CALL_NS);

    return status == SIM_OK && event->reached != event->recorded ? SIM_NOT_READY : status;
}

static int event_elapsed_time(float *ms, struct gpu_event_handle *start,
                              struct gpu_event_handle *end)
{
    const double tick = sim.model->amd ? HIP_TICK_NS : CUDA_TICK_NS;

    SIM_TRY(check_event(start, CALL_NS));
    SIM_TRY(check_event(end, 0));
    if (start->context != end->context || start->recorded == 0 || end->recorded == 0)
        return sim_gpu_fail(SIM_INVALID_HANDLE);
    if (start->reached != start->recorded || end->reached != end->recorded)
        return SIM_NOT_READY;
    *ms = (float)((floor(end->at_ns / tick) - floor(start->at_ns / tick)) * tick / 1e6);
    if (sim_has_failed(start->context->device, SIM_NO_TIMER, (double)sim_now()))
        *ms = -*ms;
    return SIM_OK;
}

const struct sim_symbol sim_gpu_stream_symbols[] = {
    SIM_SYMBOL(SIM_RUNTIMES, "StreamCreateWithFlags", stream_create_with_flags),
    SIM_SYMBOL(SIM_RUNTIMES, "Memcpy", memcpy_blocking),
    SIM_SYMBOL(SIM_RUNTIMES, "MemcpyAsync", memcpy_async),
    SIM_SYMBOL(SIM_RUNTIMES, "MemcpyPeerAsync", memcpy_peer_async),
    SIM_SYMBOL(SIM_RUNTIMES, "EventCreate", event_create),
    SIM_SYMBOL(SIM_RUNTIMES | SIM_DRIVER, "EventRecord", event_record),
    SIM_SYMBOL(SIM_RUNTIMES | SIM_DRIVER, "EventQuery", event_query),
    /* The driver is as before CUDA 12.8, without a _v2 of this. */
    SIM_SYMBOL(SIM_RUNTIMES | SIM_DRIVER, "EventElapsedTime", event_elapsed_time),
    {0},
};
