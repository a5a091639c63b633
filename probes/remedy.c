#include "probes/remedy.h"

/* One cure, as each kind of place spells it. `otherwise` stands in for any that is left out. */
struct wording {
    const char *flag; /* of docker run and podman run */
    const char *podman_flag, *kubernetes, *apptainer, *enroot, *slurm, *otherwise;
};

static bool runs_in(const struct probe_context *context, const char *runtime)
{
    return text_equal(fact_text(facts_find(context->known, "container"), "runtime"), runtime);
}

static char *phrase(const struct probe_context *context, struct wording wording)
{
    if (runs_in(context, "kubernetes") && wording.kubernetes)
        return text_format("in the pod's spec, %s", wording.kubernetes);
    if (runs_in(context, "podman") && wording.flag)
        return text_format("podman run %s", wording.podman_flag ? wording.podman_flag : wording.flag);
    if (runs_in(context, "docker") && wording.flag)
        return text_format("docker run %s", wording.flag);
    if (runs_in(context, "apptainer") && wording.apptainer)
        return xstrdup(wording.apptainer);
    if (runs_in(context, "enroot") && wording.enroot)
        return xstrdup(wording.enroot);
    if (fact_works(facts_find(context->known, "slurm")) && wording.slurm)
        return xstrdup(wording.slurm);
    return xstrdup(wording.otherwise);
}

static void advise(struct fact *fact, const struct probe_context *context, const char *before,
                   struct wording wording)
{
    auto_free char *cure = phrase(context, wording);
    fact_advise(fact, "%s%s", before, cure);
}

/* Where the profile in force most likely is. Docker's and containerd's are compiled in. */
static const char *profile_in_force(const struct probe_context *context)
{
    const char *rehearsed = fact_text(facts_find(context->known, "seccomp-profile"), "path");
    /* The shell would empty a file that is both read and written. */
    if (*rehearsed && !text_equal(text_basename(rehearsed), "cprof.json"))
        return rehearsed;
    return runs_in(context, "podman") ? "/usr/share/containers/seccomp.json" : "PROFILE.json";
}

void remedy_seccomp(struct fact *fact, const struct probe_context *context, const char *call)
{
    const struct fact *rehearsal = facts_find(context->known, "seccomp-profile");
    auto_free char *use =
        phrase(context,
               (struct wording){
                   .flag = "--security-opt seccomp=cprof.json",
                   .kubernetes = "set securityContext.seccompProfile to {type: Localhost, localhostProfile: "
                                 "cprof.json}, with the file in the kubelet's seccomp folder",
                   .apptainer = "apptainer exec --security seccomp:cprof.json",
                   .otherwise = "give cprof.json to whatever sets the filter "
                                "(docker run --security-opt seccomp=cprof.json)",
               });
    /* It grants more than the patch does, but needs no file. */
    bool perfmon = !rehearsal && runs_in(context, "docker") && text_equal(call, "perf_event_open");
    fact_advise(
        fact, "cprof doctor --patch-seccomp %s > cprof.json; then %s%s", profile_in_force(context), use,
        perfmon ? "; or docker run --cap-add PERFMON, for which Docker's default profile allows the call"
                : "");
}

void remedy_leave_gvisor(struct fact *fact, const struct probe_context *context)
{
    advise(fact, context, "",
           (struct wording){
               .flag = "--runtime runc",
               .kubernetes = "choose a runtimeClassName other than gVisor's",
               .otherwise = "run the job outside gVisor",
           });
}

void remedy_sysctl(struct fact *fact, const struct probe_context *context, const char *setting)
{
    fact_advise(fact, "ask the admin to run%s: sysctl %s", runs_in(context, "") ? "" : " on the host",
                setting);
}

void remedy_security_module(struct fact *fact, const struct probe_context *context, const char *permission)
{
    const struct fact *module = facts_find(context->known, "security-module");
    fact_advise(fact, "ask the admin to allow %s in the %s policy %s", permission, fact_text(module, "name"),
                fact_text(module, "label"));
}

void remedy_memlock(struct fact *fact, const struct probe_context *context)
{
    advise(fact, context, "end your other perf sessions, which share the limit; or ",
           (struct wording){
               .flag = "--ulimit memlock=67108864",
               .kubernetes = "add IPC_LOCK to securityContext.capabilities.add",
               .slurm = "run ulimit -l 65536, then srun --propagate=MEMLOCK",
               .otherwise = "run ulimit -l 65536",
           });
}

void remedy_cpus(struct fact *fact, const struct probe_context *context, int allowed)
{
    auto_free char *threads =
        text_format("set OMP_NUM_THREADS=%d and keep DataLoader workers as few; or ", allowed);
    advise(fact, context, threads,
           (struct wording){
               .flag = "--cpus N",
               .kubernetes = "raise resources.limits.cpu",
               .slurm = "srun --cpus-per-task N",
               .otherwise = "ask the admin to raise the cgroup's CPU quota",
           });
}

void remedy_memory(struct fact *fact, const struct probe_context *context)
{
    advise(fact, context, "",
           (struct wording){
               .flag = "--memory SIZE",
               .kubernetes = "raise resources.limits.memory",
               .slurm = "srun --mem SIZE",
               .otherwise = "ask the admin to raise the cgroup's memory limit",
           });
}

void remedy_pids(struct fact *fact, const struct probe_context *context)
{
    if (!fact_number(fact, "limit") && !probe_known(context, "pid-limit", "tight")) {
        fact_advise(fact, "raise ulimit -u");
        return;
    }
    advise(fact, context, "",
           (struct wording){
               .flag = "--pids-limit 4096",
               .otherwise = "ask the admin to raise the cgroup's pids.max",
           });
}

void remedy_shm(struct fact *fact, const struct probe_context *context)
{
    advise(fact, context, "",
           (struct wording){
               .flag = "--shm-size 8g",
               .kubernetes = "mount an emptyDir with medium: Memory at /dev/shm",
               .apptainer = "apptainer exec --bind /dev/shm",
               .enroot = "enroot start --mount /dev/shm:/dev/shm",
               .otherwise = "ask the admin to run: mount -o remount,size=8g /dev/shm",
           });
}

void remedy_gpu_access(struct fact *fact, const struct probe_context *context)
{
    advise(fact, context, "",
           (struct wording){
               .flag = "--gpus all",
               .podman_flag = "--device nvidia.com/gpu=all",
               .kubernetes = "set resources.limits to {nvidia.com/gpu: 1}",
               .apptainer = "apptainer exec --nv",
               .enroot = "enroot start --env NVIDIA_VISIBLE_DEVICES=all",
               .slurm = "srun --gpus 1",
               .otherwise = "run on a machine with an NVIDIA GPU and its driver",
           });
}

void remedy_group(struct fact *fact, const struct probe_context *context, gid_t group)
{
    auto_free char *flag = text_format("--group-add %u", group);
    auto_free char *spec = text_format("add %u to securityContext.supplementalGroups", group);
    auto_free char *admin = text_format("ask the admin to add you to group %u", group);
    advise(fact, context, "", (struct wording){.flag = flag, .kubernetes = spec, .otherwise = admin});
}

void remedy_driver_libraries(struct fact *fact, const struct probe_context *context)
{
    advise(fact, context, "",
           (struct wording){
               .flag = "--gpus all --env NVIDIA_DRIVER_CAPABILITIES=compute,utility",
               .podman_flag = "--device nvidia.com/gpu=all",
               .kubernetes = "set the variable NVIDIA_DRIVER_CAPABILITIES to compute,utility",
               .apptainer = "apptainer exec --nv",
               .enroot = "enroot start --env NVIDIA_DRIVER_CAPABILITIES=compute,utility",
               .otherwise = "put the driver's libraries on LD_LIBRARY_PATH, or ask the admin to install them",
           });
}

void remedy_gpu_counters(struct fact *fact, const struct probe_context *context, const char *capability)
{
    static const char admin[] = "ask the admin to load the nvidia module with "
                                "NVreg_RestrictProfilingToAdminUsers=0";
    /* An added capability reaches only root, and counts only in the host's user namespace. */
    if (probe_known(context, "user-namespace", "nested")) {
        fact_advise(fact, "%s", admin);
        return;
    }
    bool root = geteuid() == 0;
    auto_free char *flag = text_format("%s--cap-add %s; or %s", root ? "" : "--user 0 ", capability, admin);
    auto_free char *spec = text_format("add %s to securityContext.capabilities.add%s; or %s", capability,
                                       root ? "" : " with runAsUser: 0", admin);
    advise(fact, context, "", (struct wording){.flag = flag, .kubernetes = spec, .otherwise = admin});
}
