/* The CUDA graphs of each report as one Graphviz digraph. */
#include "analysis/gpu/dot.h"

#include "analysis/export/format.h"

static int nothing(struct export_file *file __attribute__((unused)),
                   struct error *error __attribute__((unused)))
{
    return 0;
}

static int add(struct export_file *file, struct source *source, struct error *error)
{
    array_each (kernel, &source->trace->kernels)
        file->events += kernel->place.graph && source_shows(source, &kernel->event);
    return dot_write(file->output, source->view, error);
}

static const char *explain_empty(const struct export_file *file __attribute__((unused)))
{
    return "no kernel of these graphs is in view";
}

const struct export_format dot_format = {
    "dot", "dot", "the CUDA graphs, for Graphviz", explain_empty, nothing, add, nothing,
};
