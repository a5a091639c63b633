#include "analysis/vocabulary.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>

#define ANY(test, text, ...)                              \
    ({                                                    \
        static const char *const each_[] = {__VA_ARGS__}; \
        bool found_ = false;                              \
        for (size_t i_ = 0; i_ < LENGTH(each_); i_++)     \
            found_ |= !!test(text, each_[i_]);            \
        found_;                                           \
    })

struct letters {
    char text[40];
};

/* People write one name in many ways: "Train Step 12", "train_step" and "trainStep" have the same letters. */
static struct letters letters_of(const char *name)
{
    struct letters letters = {0};
    for (size_t length = 0; *name && length + 1 < sizeof letters.text; name++)
        if (isalpha((unsigned char)*name))
            letters.text[length++] = (char)tolower((unsigned char)*name);
    return letters;
}

enum step_mark name_marks_steps(const char *name)
{
    if (text_starts(name, "Optimizer.step#"))
        return MARKS_BY_OPTIMIZER;
    if (text_starts(name, LOADER_SCOPE))
        return MARKS_BY_LOADER;
    struct letters letters = letters_of(name);
    const char *word = letters.text;
    static const char *const prefixes[] = {"profiler",  "training", "train", "global",
                                           "inference", "decode",   "mini"};
    for (size_t i = 0; i < LENGTH(prefixes) && word == letters.text; i++)
        word += text_starts(word, prefixes[i]) ? strlen(prefixes[i]) : 0;
    if (ANY(text_equal, word, "step", "iter", "iteration", "batch"))
        return MARKS_BY_NAME;
    return ANY(text_equal, word, "optimizer", "optimizerstep", "optimstep", "optstep") ? MARKS_BY_OPTIMIZER
                                                                                       : MARKS_NOTHING;
}

bool api_waits(const char *name)
{
    /* A copy without Async returns only when the work before it is done. */
    return strstr(name, "Synchronize") || (strstr(name, "Memcpy") && !strstr(name, "Async"));
}

bool api_allocates(const char *name)
{
    return !strstr(name, "Async") &&
           ANY(text_starts, name, "cudaMalloc", "cudaFree", "cudaHostAlloc", "cuMemAlloc", "cuMemFree",
               "cuMemHostAlloc", "cuMemCreate", "cuMemRelease");
}

bool kernel_communicates(const char *name)
{
    return ANY(text_starts, name, "nccl", "void nccl");
}

enum doing name_doing(enum report_table table, const char *name)
{
    if (table == TABLE_OVERHEAD)
        return strcasestr(name, "loading")                             ? DOING_MODULE_LOAD
               : strcasestr(name, "compil") || strcasestr(name, "JIT") ? DOING_COMPILATION
                                                                       : DOING_OTHER;
    if (table == TABLE_API)
        return api_waits(name) ? DOING_WAIT_FOR_GPU
               : ANY(text_starts, name, "cuModuleLoad", "cuLibraryLoad", "cuLink", "cudaLibraryLoad")
                   ? DOING_MODULE_LOAD
                   : DOING_OTHER;
    if (ANY(strstr, name, "(dynamo_timed)", "compile_inner", "entire_frame_compile"))
        return DOING_COMPILATION;
    if (ANY(text_starts, name, "c10d::", "_c10d_functional::", "gloo:", "nccl", "mpi:", "record_param_comms"))
        return DOING_COMMUNICATION;
    struct letters letters = letters_of(name);
    if (text_starts(name, LOADER_SCOPE) ||
        ANY(text_equal, letters.text, "data", "loader", "dataloader", "dataload", "dataloading", "loaddata",
            "loadbatch", "getbatch", "nextbatch"))
        return DOING_DATA;
    return DOING_OTHER;
}

enum doing frame_doing(const struct trace *trace, const struct frame_row *frame)
{
    const char *name = trace_text(trace, frame->name), *file = trace_text(trace, frame->file);
    if (frame->kind != FRAME_PYTHON)
        return ANY(strstr, file, "libnvrtc", "ptxjitcompiler", "libnvJitLink") ? DOING_COMPILATION
                                                                               : DOING_OTHER;
    if (text_equal(name, "<module>"))
        return DOING_OTHER;
    if ((text_ends(file, "_dynamo/convert_frame.py") && text_ends(name, "_compile")) ||
        ANY(text_ends, file, "_inductor/compile_fx.py", "triton/compiler/compiler.py",
            "numba/core/compiler.py"))
        return DOING_COMPILATION;
    if (text_ends(file, "utils/data/dataloader.py") && ANY(text_ends, name, "__next__", "__iter__"))
        return DOING_DATA;
    if (text_ends(file, "distributed/distributed_c10d.py") && !strstr(name, "process_group"))
        return DOING_COMMUNICATION;
    return DOING_OTHER;
}

bool frame_begins_child(const struct trace *trace, const struct frame_row *frame)
{
    return text_ends(trace_text(trace, frame->name), "_bootstrap") &&
           text_ends(trace_text(trace, frame->file), "multiprocessing/process.py");
}

enum author file_author(const char *file)
{
    if (ANY(text_equal, file, "<string>", "<stdin>"))
        return AUTHOR_UNSURE;
    bool is_entry_point = strstr(file, "/bin/") && !text_ends(file, ".py");
    bool is_installed = ANY(strstr, file, "/site-packages/", "/dist-packages/", "/lib/python3",
                            "/lib64/python3", "/torchinductor_");
    return file[0] == '<' || is_entry_point || is_installed ? AUTHOR_LIBRARY : AUTHOR_USER;
}

const char *file_short_name(const char *file)
{
    const char *name = text_basename(file);
    if (name == file || !ANY(text_equal, name, "__init__.py", "__main__.py"))
        return name;
    const char *slash = memrchr(file, '/', name - 1 - file);
    return slash ? slash + 1 : file;
}
