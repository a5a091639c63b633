/* The thread that compresses and writes, so that a stalled disk never stalls the draining. */
#pragma once

#include "report/writer.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>

struct scribe {
    struct report_writer *writer;
    pthread_t thread;
    bool has_thread; /* under a tight pid limit the caller does the writing */
    sem_t work;
    atomic_bool busy;
};

void scribe_start(struct scribe *scribe, struct report_writer *writer);
/* Writes the block that report_cut made. Only when it is not busy. */
void scribe_write(struct scribe *scribe);
void scribe_finish(struct scribe *scribe);
