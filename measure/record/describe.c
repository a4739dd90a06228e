/* The part of a run file that describes the machine and the recording. */
#include "data/lib/facts.h"
#include "data/lib/units.h"
#include "data/lib/version.h"
#include "measure/record/cpus.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* They give a GPU's ordinal its meaning. */
static const char *const ORDER_VARIABLES[] = {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER",
                                              "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"};

static uint64_t hash_text(const char *text) /* FNV-1a */
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
    return hash;
}

/* The bundled "nd40v2" and the file "data/machines/nd40v2.xml" are one model. */
static const char *model_name(struct pool *pool, const char *machine)
{
    const char *name = path_last_part(machine), *dot = strrchr(name, '.');
    const size_t length = dot && strcmp(dot, ".xml") == 0 ? (size_t)(dot - name) : strlen(name);
    return pool_printf(pool, "%.*s", (int)length, name);
}

/* A GPU's UUID is unique, and survives a container's new host name. A virtual NIC's is not. */
const char *device_fingerprint(const struct recorder *recorder, const struct device *device,
                               const char *started)
{
    struct pool *pool = &recorder->sysfs->pool;
    const struct settings *settings = recorder->settings;
    bool unique = false;
    for (size_t i = 0; i < recorder->inventory->device_count; i++)
        unique |= recorder->inventory->devices[i].kind == DEVICE_GPU &&
                  recorder->inventory->devices[i].uuid[0];
    const char *simulation = settings->simulate ? pool_printf(pool, "%s %s %" PRId64,
                                                              model_name(pool, settings->simulate),
                                                              settings->noise_name, settings->seed)
                                                : "";
    const char *text = pool_printf(pool, "%s|%s|%s|%s|%s|%s", started, simulation,
                                   unique ? "" : recorder->identity.host, device->bus_id,
                                   device->uuid, device->model);
    return pool_printf(pool, "%016" PRIx64, hash_text(text));
}

static void put_libraries(struct recorder *recorder)
{
    const struct inventory *inventory = recorder->inventory;
    recorder_put_fact(recorder, "version", TOPO_VERSION);
    recorder_put_fact(recorder, "sqlite_version", sqlite3_libversion());
    if (inventory->verbs_library.loaded)
        recorder_put_fact(recorder, "verbs_library", inventory->verbs_library.name);
    if (!inventory->gpu_library.loaded)
        return;
    const char *library = inventory->gpu_library.name;
    recorder_put_fact(recorder, "gpu_runtime", inventory->hip ? "hip" : "cuda");
    recorder_put_fact(recorder, "gpu_library",
                      recorder->settings->anonymize ? path_last_part(library) : library);
    if (inventory->gpu_runtime_version > 0)
        recorder_put_number(recorder, "gpu_runtime_version", inventory->gpu_runtime_version);
    recorder_put_number(recorder, "gpu_driver_version", inventory->gpu_driver_version);
    for (size_t i = 0; i < COUNT_OF(ORDER_VARIABLES); i++) {
        const char *value = getenv(ORDER_VARIABLES[i]);
        const bool has_uuid = value && strchr(value, '-');
        recorder_put_fact(recorder, ORDER_VARIABLES[i],
                          recorder->settings->anonymize && has_uuid ? HIDDEN_UUIDS : value);
    }
}

static void put_settings(struct recorder *recorder)
{
    const struct settings *settings = recorder->settings;
    struct pool *pool = &recorder->sysfs->pool;
    recorder_put_fact(recorder, "source", settings->simulate ? "simulated" : "measured");
    if (recorder->settings->anonymize)
        recorder_put_fact(recorder, "anonymized", "1");
    else
        recorder_put_fact(recorder, "command", recorder->command);
    for (size_t i = 0; i < LASTING_OPTION_COUNT; i++) {
        const int64_t number = *settings_number(recorder->settings, settings->lasting[i]);
        if (number != AUTOMATIC)
            recorder_put_number(recorder, settings->lasting[i]->name, number);
    }
    if (settings->cpus_only)
        recorder_put_fact(recorder, "cpus_only", "1");
    if (settings->self_pairs)
        recorder_put_fact(recorder, "self_pairs", "1");
    if (settings->no_gpudirect)
        recorder_put_fact(recorder, "skip_gpudirect", "1");
    if (!settings->simulate)
        return;
    recorder_put_fact(recorder, "model", model_name(pool, settings->simulate));
    recorder_put_fact(recorder, "noise", settings->noise_name);
    recorder_put_number(recorder, "seed", settings->seed);
}

static void put_nodes(struct recorder *recorder, struct pool *pool)
{
    static const char *const placements[] = {
        [PLACEMENT_UNVERIFIED] = "unverified", [PLACEMENT_VERIFIED] = "verified"};
    const struct inventory *inventory = recorder->inventory;
    size_t pinned = 0;
    for (size_t i = 0; i < inventory->node_count; i++)
        if (inventory->nodes[i].usable)
            pinned = inventory->sorted ? pinned + inventory->nodes[i].arena_bytes
                                       : size_max(pinned, inventory->nodes[i].arena_bytes);
    for (size_t i = 0; i < (inventory->sorted ? 1 : inventory->node_count); i++) {
        const struct node *node = inventory->sorted ? &inventory->shown_node : &inventory->nodes[i];
        database_run(&recorder->database,
                     "INSERT INTO node (id, cpus, memory_bytes, socket, placement) "
                     "VALUES (?, ?, ?, ?, ?)",
                     (struct value[]){
                         value_number(node->id),
                         {.text = id_set_list(&node->cpus, pool)},
                         value_number((int64_t)node->memory_bytes),
                         value_if_known(node->socket),
                         value_text(node->usable ? placements[node->placement] : NULL),
                     });
    }
    recorder_put_number(recorder, "pinned_bytes_per_node", (int64_t)pinned);
    if (inventory->nic_buffer_bytes > 0)
        recorder_put_number(recorder, FACT_NIC_BUFFER_BYTES, (int64_t)inventory->nic_buffer_bytes);
}

static const char *claim(struct sysfs *sysfs, const struct device *device, const char *file)
{
    return device->bus_id[0] ? sysfs_text(sysfs, PCI_FOLDER "/%s/%s", device->bus_id, file) : NULL;
}

static struct value claimed_number(struct sysfs *sysfs, const struct device *device,
                                   const char *file)
{
    return value_if_known(sysfs_number(claim(sysfs, device, file), -1));
}

/* Devices of one model are expected to be equally fast, and one chip may serve slower ports too. */
static const char *full_model(struct pool *pool, const struct device *device)
{
    return device->port_gbit_per_s > 0
               ? pool_printf(pool, "%s %g Gb/s", device->model, device->port_gbit_per_s)
               : device->model;
}

/* NCCL treats some switches specially, and knows them by their ids. */
static void put_bridges(struct recorder *recorder, struct sysfs *sysfs, const char *device_path)
{
    for (const char *end = device_path; end && (end = strchr(end + 1, '/'));) {
        const char *folder =
            pool_printf(&sysfs->pool, "%.*s", (int)(end - device_path), device_path);
        struct value row[1 + PCI_ID_COUNT] = {value_text(path_last_part(folder))};
        struct bus_id id;
        if (!bus_id_parse(&id, row[0].text))
            continue;
        for (size_t i = 0; i < PCI_ID_COUNT; i++)
            row[1 + i] = value_text(sysfs_text(sysfs, "%s/%s", folder, PCI_ID_NAMES[i]));
        database_run(&recorder->database, "REPLACE INTO bridge VALUES (?, ?, ?, ?, ?)", row);
    }
}

static void put_device(struct recorder *recorder, size_t index, const char *started)
{
    const struct device *device = &recorder->inventory->devices[index];
    struct sysfs *sysfs = recorder->sysfs;
    const char *path = device->bus_id[0] && !recorder->settings->anonymize
                           ? sysfs_resolve(sysfs, PCI_FOLDER "/%s", device->bus_id)
                           : NULL;
    put_bridges(recorder, sysfs, path);
    database_run(
        &recorder->database,
        "INSERT INTO device (id, kind, name, model, bus_id, uuid, ordinal, port, card, "
        "claimed_node, claimed_path, claimed_link_speed, claimed_link_width, "
        "claimed_max_link_speed, claimed_max_link_width, pci_class, pci_vendor, pci_device, "
        "fingerprint) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (struct value[]){
            value_number(recorder->device_ids[index]),
            value_text(device_kind_name(device->kind)),
            value_text(device->name),
            value_text(full_model(&sysfs->pool, device)),
            value_text(device->bus_id),
            value_text(recorder->settings->anonymize ? NULL : device->uuid),
            value_if_known(device->ordinal),
            value_if_known(device->port),
            value_text(device->card),
            claimed_number(sysfs, device, "numa_node"),
            value_text(path),
            value_text(claim(sysfs, device, "current_link_speed")),
            claimed_number(sysfs, device, "current_link_width"),
            value_text(claim(sysfs, device, "max_link_speed")),
            claimed_number(sysfs, device, "max_link_width"),
            value_text(claim(sysfs, device, "class")),
            value_text(claim(sysfs, device, "vendor")),
            value_text(claim(sysfs, device, "device")),
            value_text(device_fingerprint(recorder, device, started)),
        });
}

static void put_peer_access(struct recorder *recorder)
{
    const struct inventory *inventory = recorder->inventory;
    const struct device_set gpus = inventory_usable_of(inventory, DEVICE_GPU);
    FOR_EACH_DEVICE (a, &gpus) {
        FOR_EACH_DEVICE (b, &gpus) {
            const struct peer_access *access = &inventory->peers[a][b];
            const bool is_counted = access->links > 0 || access->relayed;
            if (a != b)
                database_run(&recorder->database,
                             "INSERT INTO peer_access (device, peer, accessible, native_atomics, "
                             "links) VALUES (?, ?, ?, ?, ?)",
                             (struct value[]){value_number(recorder->device_ids[a]),
                                              value_number(recorder->device_ids[b]),
                                              value_number(access->accessible),
                                              value_if_known(access->direct),
                                              value_if_known(is_counted ? access->links : -1)});
        }
    }
}

void recorder_describe(struct recorder *recorder)
{
    const struct inventory *inventory = recorder->inventory;
    char started[sizeof "2000-01-01T00:00:00Z"];
    const time_t now = time(NULL);
    struct tm utc;
    strftime(started, sizeof started, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &utc));
    recorder_put_fact(recorder, "status", "running");
    recorder_put_fact(recorder, "started", started);
    put_settings(recorder);
    recorder_put_fact(recorder, "host",
                      recorder->settings->anonymize ? NULL : recorder->identity.host);
    for (size_t i = 0; i < IDENTITY_FACTS; i++)
        recorder_put_fact(recorder, recorder->identity.facts[i][0], recorder->identity.facts[i][1]);
    put_libraries(recorder);
    put_nodes(recorder, &recorder->sysfs->pool);
    recorder_put_page_classes(recorder);

    int64_t next_id = 0;
    for (size_t i = 0; i < inventory->device_count; i++) {
        recorder->device_ids[i] = inventory->devices[i].usable ? next_id++ : -1;
        if (inventory->devices[i].usable)
            put_device(recorder, i, started);
    }
    put_peer_access(recorder);
}
