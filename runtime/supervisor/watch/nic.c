#include "runtime/supervisor/watch/nic.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <glob.h>
#include <unistd.h>

#define INFINIBAND "/sys/class/infiniband/"

/* A port's counters, each with the places to look for it. The standard ones count data in words of four
 * bytes; AWS's EFA has only its driver's own. */
static const struct {
    const char *name;
    struct {
        const char *file;
        int unit;
    } places[2];
} port_counters[] = {
    {"received_bytes", {{"counters/port_rcv_data", 4}, {"hw_counters/rx_bytes", 1}}},
    {"sent_bytes", {{"counters/port_xmit_data", 4}, {"hw_counters/tx_bytes", 1}}},
    {"received_packets", {{"counters/port_rcv_packets", 1}, {"hw_counters/rx_pkts", 1}}},
    {"sent_packets", {{"counters/port_xmit_packets", 1}, {"hw_counters/tx_pkts", 1}}},
    {"receive_errors", {{"counters/port_rcv_errors", 1}}},
    {"send_drops", {{"counters/port_xmit_discards", 1}}},
    {"send_wait_ticks", {{"counters/port_xmit_wait", 1}}},
};

/* The columns of /proc/net/dev. */
static const char *const interface_counters[] = {
    [0] = "received_bytes", "received_packets", "receive_errors", "receive_drops",
    [8] = "sent_bytes",     "sent_packets",     "send_errors",    "send_drops",
};

static int64_t read_count(const char *path)
{
    auto_free char *text = file_read(path, NULL);
    return text && isdigit((unsigned char)*text) ? (int64_t)(strtoull(text, NULL, 10) & INT64_MAX) : -1;
}

static void add_port(struct nics *nics, const char *folder)
{
    const char *device = folder + strlen(INFINIBAND);
    size_t before = nics->files.count;
    for (size_t i = 0; i < LENGTH(port_counters); i++) {
        for (size_t j = 0; j < LENGTH(port_counters[i].places) && port_counters[i].places[j].file; j++) {
            auto_free char *path = text_format("%s/%s", folder, port_counters[i].places[j].file);
            if (read_count(path) < 0)
                continue;
            char *name = text_format("nic.%.*s:%s.%s", (int)strcspn(device, "/"), device,
                                     text_basename(folder), port_counters[i].name);
            *array_push(&nics->files) = (struct nic_file){steal(path), name, port_counters[i].places[j].unit};
            break;
        }
    }
    nics->ports += nics->files.count > before;
}

void nics_open(struct nics *nics)
{
    *nics = (struct nics){0};
    glob_t ports = {0};
    glob(INFINIBAND "*/ports/*", 0, NULL, &ports);
    for (size_t i = 0; i < ports.gl_pathc; i++)
        add_port(nics, ports.gl_pathv[i]);
    globfree(&ports);
}

/* A counter that stands still gets no rows, as most of a node's interfaces and all its error counts do. When
 * it moves, the reading before is written too, so that a rate can be taken between any two rows. */
static void record(struct nics *nics, struct report_writer *writer, const char *name, int64_t now,
                   int64_t raw, int unit)
{
    uint32_t number = intern_text(&nics->names, name);
    if (number > nics->counters.count)
        *array_push(&nics->counters) = (struct nic_counter){.raw = raw, .read_at = now};
    struct nic_counter *counter = &nics->counters.items[number - 1];
    if (raw != counter->raw) {
        counter->counter.written = counter->moved;
        counter_set(&counter->counter, writer, 0, name, counter->read_at, counter->total);
        /* A count that falls was reset. */
        counter->total += (raw > counter->raw ? raw - counter->raw : raw) * (uint64_t)unit;
        counter_set(&counter->counter, writer, 0, name, now, counter->total);
    }
    counter->moved = raw != counter->raw;
    counter->raw = raw;
    counter->read_at = now;
}

static void record_interfaces(struct nics *nics, struct report_writer *writer, int64_t now)
{
    auto_free char *text = file_read("/proc/net/dev", NULL);
    nics->interfaces = 0;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        char *numbers = strrchr(line, ':');
        if (!numbers)
            continue;
        *numbers++ = '\0';
        nics->interfaces++;
        for (size_t column = 0; column < LENGTH(interface_counters); column++) {
            int64_t raw = strtoull(numbers, &numbers, 10) & INT64_MAX;
            if (!interface_counters[column])
                continue;
            auto_free char *name = text_format("nic.%s.%s", text_trim(line), interface_counters[column]);
            record(nics, writer, name, now, raw, 1);
        }
    }
}

void nics_record(struct nics *nics, struct report_writer *writer, int64_t now)
{
    array_each (file, &nics->files) {
        int64_t raw = read_count(file->path);
        if (raw >= 0)
            record(nics, writer, file->name, now, raw, file->unit);
    }
    record_interfaces(nics, writer, now);
}

void nics_close(struct nics *nics)
{
    array_each (file, &nics->files) {
        free(file->path);
        free(file->name);
    }
    array_free(&nics->files);
    array_free(&nics->counters);
    intern_free(&nics->names);
}
