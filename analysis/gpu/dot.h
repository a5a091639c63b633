/* CUDA graphs for Graphviz: a cluster for each, with the critical path in red. */
#pragma once

#include "analysis/export/output.h"
#include "analysis/filters.h"

/* Fails, saying why, when the view has no graph with nodes. Then nothing has been written. */
int dot_write(struct output *output, const struct view *view, struct error *error);
