#include "analyze/load.h"

#include "analyze/infer/figures/figures.h"
#include "analyze/infer/infer.h"
#include "analyze/infer/placement/placement.h"
#include "analyze/infer/tree/tree.h"
#include "analyze/read/claims/sysfs_claim.h"
#include "analyze/read/merge.h"
#include "data/lib/facts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void add_notes(struct input *input)
{
    const struct machine *machine = input->topology.machine;
    for (size_t i = 0; i < machine->fact_count; i++)
        if (strcmp(machine->facts[i].key, FACT_IMPORT_NOTE) == 0)
            topology_add_finding(
                &input->topology,
                (struct finding){.code = CODE_INPUT_NOTE, .quote = machine->facts[i].value});
    if (input->choice)
        topology_add_finding(&input->topology,
                             (struct finding){.code = CODE_INPUT_NOTE, .quote = input->choice});
}

static int choose_nics(struct input *input, const struct option_list *names, struct error *error)
{
    const struct machine *machine = input->topology.machine;
    input->placement.nics_are_named = names && names->count > 0;
    if (!input->placement.nics_are_named)
        input->placement.nics = compute_nics(&input->topology);
    for (size_t i = 0; names && i < names->count; i++) {
        const size_t device = machine_find_device(machine, names->items[i]);
        if (device == NO_INDEX || machine->devices[device].kind != DEVICE_NIC)
            return fail(error, "there is no NIC %s; topo-analyze report lists them",
                        names->items[i]);
        device_set_add(&input->placement.nics, device);
    }
    return 0;
}

static int finish(struct input *input, struct load_options options, struct error *error)
{
    struct topology *topology = &input->topology;
    if (options.parts == LOAD_SAMPLES && input->run)
        return topology_init(topology, &input->run->machine, error);
    if (input->claim ? topology_from_claim(input->claim, topology, error)
                     : infer_topology(input->run, topology, error) ||
                           claim_from_sysfs(topology->machine, &input->system_view, error))
        return -1;
    add_notes(input);
    if (options.system_nodes)
        input->placement.system_nodes = adopt_system_nodes(topology);
    if (pci_tree_build(&input->tree, topology, input->claim ? input->claim : &input->system_view,
                       &topology->pool, error) ||
        choose_nics(input, options.nics, error) ||
        place_devices(&input->placement, &input->tree, &topology->pool, error))
        return -1;
    finish_figures(input);
    return pool_check(&topology->pool, error);
}

static int take(const struct input_file *file, struct load_options options, struct input *input,
                struct error *error);

/* One that cannot be read is no reason to refuse the rest. */
static int take_other_tools(const struct input_file *file, const struct input_machine *lead,
                            struct input *input, struct error *error)
{
    struct machine *machine = lead->run ? &lead->run->machine : &lead->claim->machine;
    input->others = calloc(lead->other_count, sizeof *input->others);
    if (!input->others)
        return fail_no_memory(error);
    while (input->other_count < lead->other_count) {
        const struct load_options options = {.pick = lead->others[input->other_count]};
        struct other_tool *other = &input->others[input->other_count++];
        if (take(file, options, &other->input, error)) {
            other->problem = machine_keep_text(machine, error->text);
            continue;
        }
        const struct machine *own = other->input.topology.machine;
        for (size_t i = 0; i < own->device_count; i++)
            other->same[i] = machine_find_same(machine, own, i);
        if (lead->run && other->input.run)
            run_fill_in(lead->run, other->input.run);
    }
    return pool_check(&machine->pool, error);
}

static int take(const struct input_file *file, struct load_options options, struct input *input,
                struct error *error)
{
    struct input_machine machine;
    const int status = input_file_read(file, options.wanted, options.pick, &machine, error);
    *input = (struct input){file->path, machine.run, machine.claim, machine.origin,
                            .choice = machine.choice};
    if (status || (machine.other_count > 0 && take_other_tools(file, &machine, input, error)))
        return -1;
    if (options.parts == LOAD_ANSWER && machine.run) {
        pool_release(&machine.run->machine.pool, machine.run->samples);
        machine.run->samples = NULL;
    }
    return finish(input, options, error);
}

int input_file_take(const struct input_file *file, struct load_options options, struct input *input,
                    struct error *error)
{
    return take(file, options, input, error) ? input_file_fail(file, error) : 0;
}

void input_warn_of_choice(const struct input *input)
{
    if (input->choice)
        fprintf(stderr, "warning: %s: %s\n", input->path, input->choice);
}

int input_load(struct input *input, const char *path, struct load_options options,
               struct error *error)
{
    struct input_file file;
    *input = (struct input){.path = path};
    int status = input_file_open(&file, path, error);
    if (status == 0)
        status = input_file_take(&file, options, input, error);
    input_warn_of_choice(input);
    if (status == 0 && options.pick > 0 && !file.is_run_file &&
        file.catalog.entries[options.pick - 1].merged_into)
        fprintf(stderr,
                "warning: %s: this host's other tools are left out; --run %zu reads them too\n",
                path, file.catalog.entries[options.pick - 1].merged_into);
    input_file_close(&file);
    return status;
}

int input_load_bytes(struct input *input, const char *name, const char *bytes, size_t size,
                     struct error *error)
{
    struct input_file file;
    *input = (struct input){.path = name};
    int status = input_file_open_bytes(&file, name, bytes, size, error);
    if (status == 0)
        status = input_file_take(&file, (struct load_options){0}, input, error);
    input_file_close(&file);
    return status;
}

void input_free(struct input *input)
{
    pool_free(&input->topology.pool);
    pool_free(&input->system_view.machine.pool);
    input_machine_free((struct run *)input->run, (struct claim *)input->claim);
    for (size_t i = 0; i < input->other_count; i++)
        input_free(&input->others[i].input);
    free(input->others);
    *input = (struct input){0};
}
