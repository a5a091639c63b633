/* Who we are, and what confines us. */
#include "probes/probe.h"

#include <inttypes.h>
#include <sys/capability.h>

/* The capabilities that change what can be profiled. */
static const struct {
    cap_value_t bit;
    const char *value;
} relevant[] = {
    {CAP_SYS_ADMIN, "sys_admin"},
    {CAP_PERFMON, "perfmon"},
    {CAP_SYS_PTRACE, "sys_ptrace"},
    {CAP_IPC_LOCK, "ipc_lock"},
};

static bool find_user_namespace(fact_list *facts)
{
    auto_free char *map = probe_read("/proc/self/uid_map");
    char *rest;
    uint64_t inside = strtoull(map, &rest, 10), outside = strtoull(rest, &rest, 10);
    bool nested = *map && (inside || outside || strtoull(rest, NULL, 10) != UINT32_MAX);
    struct fact *fact = facts_add(facts, "user-namespace", FACT_OK, "uid %u%s", geteuid(),
                                  nested ? " in a user namespace" : "");
    fact_set_number(fact, "nested", nested);
    return nested;
}

static void list_capability(buffer *list, cap_value_t bit)
{
    char *name = cap_to_name(bit);
    buffer_format(list, "%s%s", list->count ? ", " : "", name ? name : "?");
    cap_free(name);
}

static void find_capabilities(fact_list *facts, const char *status, bool nested)
{
    /* From the file, as a filter may answer capget with a kill. */
    auto_free char *effective = probe_field(status, "CapEff:"), *bounding = probe_field(status, "CapBnd:");
    uint64_t held = strtoull(effective, NULL, 16), allowed = strtoull(bounding, NULL, 16);
    buffer counting = {0}, idle = {0};
    for (size_t i = 0; i < LENGTH(relevant); i++) {
        if (held >> relevant[i].bit & 1)
            list_capability(&counting, relevant[i].bit);
        else if (allowed >> relevant[i].bit & 1)
            list_capability(&idle, relevant[i].bit);
    }
    /* On a host every capability is in the bounding set; in a container somebody added it. */
    bool added = idle.count && !(allowed >> CAP_SYS_MODULE & 1);
    struct fact *fact;
    if (counting.count && nested)
        fact = facts_add(facts, "capabilities", FACT_LIMITED,
                         "%s, but only inside the user namespace: perf and the GPU driver ignore them",
                         counting.items);
    else if (counting.count)
        fact = facts_add(facts, "capabilities", FACT_OK, "%s", counting.items);
    else if (added)
        fact = facts_add(facts, "capabilities", FACT_LIMITED,
                         "the container was given %s, but uid %u does not get them", idle.items, geteuid());
    else
        fact = facts_add(facts, "capabilities", FACT_OK, "no capabilities%s",
                         held ? " that bear on profiling" : "");
    for (size_t i = 0; i < LENGTH(relevant); i++)
        fact_set_number(fact, relevant[i].value, !nested && held >> relevant[i].bit & 1);
    array_free(&counting);
    array_free(&idle);
}

static void find_security_module(fact_list *facts)
{
    auto_free char *label = probe_read("/proc/self/attr/apparmor/current");
    if (!*label) {
        free(label);
        label = probe_read("/proc/self/attr/current");
    }
    const char *name = NULL;
    if (text_ends(label, " (enforce)"))
        name = "AppArmor";
    else if (strstr(label, "_t:") && !strstr(label, ":unconfined_t:") &&
             probe_read_number("/sys/fs/selinux/enforce", 1))
        name = "SELinux";
    if (!name) {
        facts_add(facts, "security-module", FACT_ABSENT, "not confined by AppArmor or SELinux");
        return;
    }
    struct fact *fact = facts_add(facts, "security-module", FACT_OK, "%s %s", name, label);
    label[strcspn(label, " ")] = '\0';
    fact_set_text(fact, "name", name);
    fact_set_text(fact, "label", label);
}

void probe_privileges(fact_list *facts, const struct probe_context *context)
{
    (void)context;
    auto_free char *status = probe_read("/proc/self/status");
    find_capabilities(facts, status, find_user_namespace(facts));

    auto_free char *seccomp = probe_field(status, "Seccomp:");
    bool filtered = strtol(seccomp, NULL, 10) != 0;
    fact_set_number(facts_add(facts, "seccomp", filtered ? FACT_OK : FACT_ABSENT, "%s seccomp filter",
                              filtered ? "a" : "no"),
                    "filtered", filtered);

    auto_free char *flag = probe_field(status, "NoNewPrivs:");
    bool set = text_equal(flag, "1");
    facts_add(facts, "no-new-privileges", set ? FACT_OK : FACT_ABSENT, "no-new-privileges%s",
              set ? "" : " is not set");
    find_security_module(facts);
}
