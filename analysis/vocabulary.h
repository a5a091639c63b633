/* What the names of PyTorch, CUDA and people's own ranges tell about the work behind them. */
#pragma once

#include "analysis/trace.h"

/* How the scope around a DataLoader's __next__ begins. */
#define LOADER_SCOPE "enumerate(DataLoader)#"

/* From the least sure to the surest. */
enum step_mark {
    MARKS_NOTHING,
    MARKS_BY_LOADER,
    MARKS_BY_OPTIMIZER,
    MARKS_BY_NAME,
};

enum step_mark name_marks_steps(const char *name);

/* Where two hold at once, the later one is what the thread is said to be doing. */
enum doing {
    DOING_OTHER,
    DOING_WAIT_FOR_GPU,
    DOING_COMMUNICATION,
    DOING_DATA,
    DOING_MODULE_LOAD,
    DOING_COMPILATION,
    DOING_COUNT,
};

/* For a row of ops, ranges, api or overhead. */
enum doing name_doing(enum report_table table, const char *name);
enum doing frame_doing(const struct trace *trace, const struct frame_row *frame);

/* Whether a frame begins a forked child's own work. Those above it only say where its parent was. */
bool frame_begins_child(const struct trace *trace, const struct frame_row *frame);

enum author {
    AUTHOR_NONE,    /* it is no Python */
    AUTHOR_LIBRARY, /* Python itself, or an installed package */
    AUTHOR_UNSURE,  /* python -c, or code that a library such as dataclasses wrote */
    AUTHOR_USER,
};

enum author file_author(const char *file);

bool api_waits(const char *name);
/* Whether a CUDA call takes or returns memory, at the driver's full price. */
bool api_allocates(const char *name);
bool kernel_communicates(const char *name);

/* The end of a path that tells a source file from others: "train.py", or "asyncio/__init__.py". */
const char *file_short_name(const char *file);
