/* Where we are: the container runtime, the scheduler and the image. */
#include "probes/probe.h"

struct runtime {
    const char *id, *name;
    const char *variables[2]; /* NAME or NAME=VALUE */
    const char *files[2];
    const char *cgroup; /* part of our cgroup's path */
    const char *root;   /* part of the line that mounts / */
};

/* Kubernetes runs on the others, and enroot and Apptainer run images that Docker left its marks in. */
static const struct runtime runtimes[] = {
    {"apptainer", "Apptainer", {"APPTAINER_CONTAINER", "SINGULARITY_CONTAINER"}, {"/.singularity.d"}, 0, 0},
    {"enroot", "enroot", {"ENROOT_PID"}, {0}, 0, "/enroot"},
    {"kubernetes",
     "Kubernetes",
     {"KUBERNETES_SERVICE_HOST"},
     {"/var/run/secrets/kubernetes.io"},
     "kubepods",
     0},
    {"podman", "podman", {"container=podman"}, {"/run/.containerenv"}, "libpod", "/containers/storage/"},
    {"docker", "Docker", {"container=docker"}, {"/.dockerenv"}, "/docker", "/docker/"},
};

static bool variable_matches(const char *pattern)
{
    size_t length = strcspn(pattern, "=");
    auto_free char *name = xstrndup(pattern, length);
    const char *value = probe_variable(name);
    return pattern[length] ? text_equal(value, pattern + length + 1) : *value;
}

static char *root_mount(void)
{
    auto_free char *mounts = probe_read("/proc/self/mountinfo");
    for (char *rest = mounts, *line; (line = strsep(&rest, "\n"));) {
        char point[3];
        if (sscanf(line, "%*s %*s %*s %*s %2s", point) == 1 && text_equal(point, "/"))
            return xstrdup(line);
    }
    return xstrdup("");
}

/* What gives the runtime away, or NULL. */
static const char *sign_of(const struct runtime *runtime, const char *cgroups, const char *root)
{
    for (size_t i = 0; i < LENGTH(runtime->variables); i++)
        if (runtime->variables[i] && variable_matches(runtime->variables[i]))
            return runtime->variables[i];
    for (size_t i = 0; i < LENGTH(runtime->files); i++)
        if (runtime->files[i] && probe_exists(runtime->files[i]))
            return runtime->files[i];
    if (runtime->cgroup && strstr(cgroups, runtime->cgroup))
        return "its cgroup";
    return runtime->root && strstr(root, runtime->root) ? "its root mount" : NULL;
}

static void find_container(fact_list *facts)
{
    auto_free char *cgroups = probe_read("/proc/self/cgroup"), *root = root_mount();
    auto_free char *kernel = probe_read("/proc/version");
    /* gVisor has always given this build date. */
    bool gvisor = strstr(kernel, "Sun Jan 10 15:06:54 PST 2016") || strcasestr(kernel, "gvisor");
    bool wsl = strcasestr(kernel, "microsoft");
    const char *under = gvisor ? ", under gVisor" : wsl ? ", under WSL" : "", *sign = NULL;
    const struct runtime *runtime = runtimes;
    while (runtime < runtimes + LENGTH(runtimes) && !(sign = sign_of(runtime, cgroups, root)))
        runtime++;
    struct fact *fact;
    if (sign) {
        fact = facts_add(facts, "container", FACT_OK, "%s (by %s)%s", runtime->name, sign, under);
        fact_set_text(fact, "runtime", runtime->id);
        auto_free char *brief = text_format("%s%s", runtime->name, under);
        fact_set_text(fact, "brief", brief);
    } else {
        fact = facts_add(facts, "container", gvisor || wsl ? FACT_OK : FACT_ABSENT,
                         "no known container runtime%s", under);
    }
    fact_set_number(fact, "gvisor", gvisor);
    fact_set_number(fact, "wsl", wsl);
}

static void find_ngc(fact_list *facts)
{
    const char *release = probe_variable("NVIDIA_PYTORCH_VERSION");
    if (!*release)
        facts_add(facts, "ngc", FACT_ABSENT, "not an NGC PyTorch image");
    else if (!*probe_variable("NVIDIA_BUILD_ID") && !*probe_variable("_CUDA_COMPAT_PATH"))
        facts_add(facts, "ngc", FACT_ABSENT,
                  "NVIDIA_PYTORCH_VERSION is %s, but no other sign of an NGC image is here", release);
    else
        fact_set_text(facts_add(facts, "ngc", FACT_OK, "NGC PyTorch %s", release), "release", release);
}

void probe_place(fact_list *facts, const struct probe_context *context)
{
    (void)context;
    find_container(facts);
    const char *job = probe_variable("SLURM_JOB_ID");
    if (*job)
        facts_add(facts, "slurm", FACT_OK, "Slurm job %s", job);
    else
        facts_add(facts, "slurm", FACT_ABSENT, "not a Slurm job");
    find_ngc(facts);
}
