#include "probes/probe.h"

#include "probes/child.h"
#include "probes/remedy.h"

char *probe_read(const char *path)
{
    char *text = file_read(path, NULL);
    return text ? text_trim(text) : xstrdup("");
}

int64_t probe_read_number(const char *path, int64_t otherwise)
{
    auto_free char *text = probe_read(path);
    char *end;
    int64_t number = strtoll(text, &end, 10);
    return end == text ? otherwise : number;
}

char *probe_field(const char *text, const char *name)
{
    while (*text) {
        size_t length = strcspn(text, "\n");
        if (text_starts(text, name))
            return text_trim(xstrndup(text + strlen(name), length - strlen(name)));
        text += length + (text[length] != '\0');
    }
    return xstrdup("");
}

const char *probe_variable(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

char *probe_size(int64_t bytes)
{
    double mebibytes = (double)bytes / (1 << 20);
    return mebibytes < 1024 ? text_format("%.0f MiB", mebibytes) : text_format("%.1f GiB", mebibytes / 1024);
}

int probe_cuda_number(const char *version)
{
    char *rest;
    long major = strtol(version, &rest, 10), minor = *rest == '.' ? strtol(rest + 1, NULL, 10) : 0;
    return major > 0 && major < 100 && minor >= 0 && minor < 100 ? major * 1000 + minor * 10 : 0;
}

struct fact *probe_call_failed(fact_list *facts, const struct probe_context *context, const char *id,
                               const char *call, int code)
{
    struct fact *fact;
    bool filtered = probe_known(context, "seccomp", "filtered");
    if (code == CALL_UNTRIED) {
        fact = facts_add(facts, id, FACT_BLOCKED,
                         "cprof cannot start a process, as the limit on them is reached");
        remedy_pids(fact, context);
        return fact;
    } else if (code == CALL_KILLED) {
        fact = facts_add(facts, id, FACT_BLOCKED, "seccomp kills a process that calls %s", call);
    } else if (probe_known(context, "container", "gvisor") && (code == ENOSYS || code == ENODEV)) {
        fact = facts_add(facts, id, FACT_ABSENT, "gVisor does not implement %s", call);
        remedy_leave_gvisor(fact, context);
        return fact;
    } else if (filtered && (code == EPERM || code == ENOSYS)) {
        fact = facts_add(facts, id, FACT_BLOCKED, "seccomp refuses %s (%s)", call, strerrorname_np(code));
    } else if (code == ENOSYS) {
        return facts_add(facts, id, FACT_ABSENT, "this kernel has no %s", call);
    } else {
        return facts_add(facts, id, FACT_BLOCKED, "%s fails: %s", call, strerror(code));
    }
    fact_set_text(fact, "refused_by", "seccomp");
    remedy_seccomp(fact, context, call);
    return fact;
}
