#include "runtime/supervisor/scribe.h"

static void *run(void *context)
{
    struct scribe *scribe = context;
    for (;;) {
        while (sem_wait(&scribe->work) < 0)
            continue;
        if (!scribe->busy)
            return NULL;
        report_write_cut(scribe->writer);
        scribe->busy = false;
    }
}

void scribe_start(struct scribe *scribe, struct report_writer *writer)
{
    *scribe = (struct scribe){.writer = writer};
    sem_init(&scribe->work, 0, 0);
    scribe->has_thread = pthread_create(&scribe->thread, NULL, run, scribe) == 0;
}

void scribe_write(struct scribe *scribe)
{
    if (!scribe->has_thread) {
        report_write_cut(scribe->writer);
        return;
    }
    scribe->busy = true;
    sem_post(&scribe->work);
}

void scribe_finish(struct scribe *scribe)
{
    if (scribe->has_thread) {
        sem_post(&scribe->work);
        pthread_join(scribe->thread, NULL);
    }
    sem_destroy(&scribe->work);
}
