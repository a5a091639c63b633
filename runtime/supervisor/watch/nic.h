/* Network and InfiniBand counters that any user can read, as counter rows named nic.DEVICE.WHAT that count
 * from the start of the job. They cover all traffic of a device, not only the job's. */
#pragma once

#include "base/array.h"
#include "base/intern.h"
#include "runtime/supervisor/watch/counter.h"

struct nic_counter {
    struct counter counter;
    int64_t raw, total, read_at;
    bool moved; /* at the last reading */
};

struct nic_file {
    char *path, *name;
    int unit;
};

struct nics {
    ARRAY(struct nic_file) files; /* InfiniBand's */
    struct intern names;
    ARRAY(struct nic_counter) counters; /* by the number of the name, less one */
    int ports, interfaces;
};

/* `ports` then says how many InfiniBand ports were found. */
void nics_open(struct nics *nics);
/* `interfaces` then says how many network interfaces were. */
void nics_record(struct nics *nics, struct report_writer *writer, int64_t now);
void nics_close(struct nics *nics);
