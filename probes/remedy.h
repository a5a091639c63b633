/* Cures, in the words of the container runtime that was found. Each sets a fact's remedy. */
#pragma once

#include "probes/probe.h"

void remedy_seccomp(struct fact *fact, const struct probe_context *context, const char *call);
void remedy_leave_gvisor(struct fact *fact, const struct probe_context *context);
void remedy_sysctl(struct fact *fact, const struct probe_context *context, const char *setting);
void remedy_security_module(struct fact *fact, const struct probe_context *context, const char *permission);
void remedy_memlock(struct fact *fact, const struct probe_context *context);
void remedy_cpus(struct fact *fact, const struct probe_context *context, int allowed);
void remedy_memory(struct fact *fact, const struct probe_context *context);
void remedy_pids(struct fact *fact, const struct probe_context *context);
void remedy_shm(struct fact *fact, const struct probe_context *context);
void remedy_gpu_access(struct fact *fact, const struct probe_context *context);
void remedy_group(struct fact *fact, const struct probe_context *context, gid_t group);
void remedy_driver_libraries(struct fact *fact, const struct probe_context *context);
/* `capability` is without its CAP_. */
void remedy_gpu_counters(struct fact *fact, const struct probe_context *context, const char *capability);
