#include "analyze/read/tools/import.h"

#include "data/lib/facts.h"

#include <math.h>

enum {
    SAMPLE_NS = 1000000000, /* tools print only rates, so each becomes the bytes of one second */
    MAX_MODEL_LENGTH = 255, /* CUDA's own limit */
};

int import_list_gpu(struct import *import, size_t line, size_t index, const char *model,
                    size_t model_length, const struct bus_id *bus_id)
{
    if (index >= MAX_DEVICES)
        return fail(import->reading->error,
                    "line %zu: more than %d GPUs; give the output of one machine", line,
                    MAX_DEVICES);
    const int length = model_length < MAX_MODEL_LENGTH ? (int)model_length : MAX_MODEL_LENGTH;
    struct listed_gpu *gpu = &import->gpus[index];
    gpu->model = length > 0 ? pool_printf(import->reading->scratch, "%.*s", length, model) : NULL;
    gpu->has_bus_id = bus_id != NULL;
    if (bus_id)
        gpu->bus_id = *bus_id;
    if (index >= import->listed_count) {
        import->listed_count = index + 1;
        import->list_line = line;
    }
    return 0;
}

int import_count_gpus(struct import *import, const struct table *table)
{
    struct error *error = import->reading->error;
    if (table->row_count == 0) /* its header may be cut short too */
        return 0;
    if (import->gpu_count == 0) {
        import->gpu_count = table->column_count;
        import->first_table_line = table->line;
    }
    if (table->column_count != import->gpu_count)
        return fail(error,
                    "line %zu: this matrix has %zu GPUs, but the one at line %zu has %zu; "
                    "keep each machine's output whole, or in a file of its own",
                    table->line, table->column_count, import->first_table_line, import->gpu_count);
    if (import->listed_count > import->gpu_count)
        return fail(error,
                    "line %zu: this matrix has %zu GPUs, but line %zu lists GPU %zu; "
                    "keep each machine's output whole, or in a file of its own",
                    table->line, table->column_count, import->list_line, import->listed_count - 1);
    return 0;
}

/* Some VMs show every GPU at one address, which then identifies none. */
static bool has_own_bus_id(const struct import *import, size_t index)
{
    const struct listed_gpu *gpus = import->gpus;
    for (size_t i = 0; i < import->gpu_count; i++)
        if (i != index && gpus[i].has_bus_id &&
            bus_id_compare(&gpus[i].bus_id, &gpus[index].bus_id) == 0)
            return false;
    return gpus[index].has_bus_id;
}

static bool is_in_bus_order(const struct import *import)
{
    const struct listed_gpu *gpus = import->gpus;
    for (size_t i = 1; i < import->gpu_count; i++)
        if (gpus[i - 1].has_bus_id && gpus[i].has_bus_id &&
            bus_id_compare(&gpus[i - 1].bus_id, &gpus[i].bus_id) > 0)
            return false;
    return true;
}

static int add_gpu(struct import *import, size_t index)
{
    struct machine *machine = &import->run->machine;
    const char *name = pool_printf(&machine->pool, "GPU%zu", index);
    struct device *device = machine_add_device(machine, DEVICE_GPU, name, import->reading->error);
    if (!device)
        return -1;
    device->ordinal = (int)index;
    device->model = machine_keep_text(machine, import->gpus[index].model);
    if (has_own_bus_id(import, index))
        device->bus_id = spell_bus_id(&import->gpus[index].bus_id, &machine->pool);
    return 0;
}

int import_add_machine(struct import *import, const char *tool)
{
    struct machine *machine = &import->run->machine;
    machine->source = SOURCE_IMPORTED;
    import_set_fact(machine, "source", source_name(SOURCE_IMPORTED));
    import_set_fact(machine, "status", import->cut_short ? "interrupted" : "complete");
    import_set_fact(machine, "tool", tool);
    for (size_t i = 0; i < import->gpu_count; i++)
        if (add_gpu(import, i))
            return -1;
    const char *effect = machine_is_amd(machine) ? "other tools may number them differently"
                                                 : "nvidia-smi numbers them differently";
    if (!is_in_bus_order(import))
        import_add_note(
            machine,
            pool_printf(&machine->pool,
                        "GPUs keep the tool's numbers, which are not in bus order here, so %s",
                        effect));
    return 0;
}

void import_set_fact(struct machine *machine, const char *key, const char *value)
{
    struct error ignored;
    for (size_t i = 0; i < machine->fact_count; i++) {
        if (strcmp(machine->facts[i].key, key) == 0) {
            machine->facts[i].value = machine_keep_text(machine, value);
            return;
        }
    }
    (void)machine_add_fact(machine, key, value, &ignored);
}

void import_add_note(struct machine *machine, const char *note)
{
    struct error ignored;
    (void)machine_add_fact(machine, FACT_IMPORT_NOTE, note, &ignored);
}

void import_add_failure(struct machine *machine, const char *failure)
{
    import_set_fact(machine, "status", "interrupted");
    import_set_fact(machine, FACT_IMPORT_FAILURE, failure);
}

bool import_is_rate(double gb_per_s)
{
    return gb_per_s > 0;
}

void import_add_trial(struct run *run, int64_t round, const struct transfer *flows, size_t count)
{
    struct error ignored;
    bool is_timed = false;
    for (size_t i = 0; i < count; i++)
        is_timed |= import_is_rate(flows[i].gb_per_s);
    if (!is_timed || run_add_trial(run, round, &ignored))
        return;
    for (const struct transfer *flow = flows; flow < flows + count; flow++)
        if (run_add_flow(run, flow->op, flow->device, flow->node, flow->peer, &ignored) == 0 &&
            import_is_rate(flow->gb_per_s))
            (void)run_add_sample(run, llround(fmax(flow->gb_per_s * SAMPLE_NS, 1)), SAMPLE_NS,
                                 &ignored);
}

void import_add_solo(struct run *run, enum op op, size_t device, size_t peer, double gb_per_s)
{
    import_add_trial(run, 0, &(struct transfer){op, device, NO_INDEX, peer, gb_per_s}, 1);
}

void import_add_exchange(struct run *run, enum op op, size_t device, size_t peer, double gb_per_s)
{
    const struct transfer flows[] = {{op, device, NO_INDEX, peer, gb_per_s},
                                     {op, peer, NO_INDEX, device, gb_per_s}};
    /* A matrix times each pair twice, once on either side of its diagonal. */
    import_add_trial(run, device > peer, flows, COUNT_OF(flows));
}

void import_add_access(struct run *run, struct peer_access access)
{
    struct error ignored;
    (void)run_add_peer_access(run, access, &ignored);
}
