/* Names the parts of a training step from its operators, for jobs that mark none themselves. */
#pragma once

#include "analysis/page/track.h"

/* Whether the job trains, and names no part of its steps. */
bool phases_are_wanted(const struct trace *trace);
/* "data", "forward", "backward" or "optimizer" for an outermost operator or scope, or NULL. */
const char *phase_of(const struct trace *trace, const struct op_row *op);
/* Lengthens the last block if it is of the same phase, and otherwise begins one. */
void phases_add(struct builder *builder, struct track *track, const char *phase, struct item item);

extern const struct track_look phases_look;
