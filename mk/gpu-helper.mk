# The dynamic helper that loads NVIDIA's libraries on the static CLI's behalf.

GPU_HELPER_SOURCES := $(call sources,runtime/gpu) base/array.c base/error.c base/file.c base/memory.c base/text.c

PRODUCT += build/libexec/cprof-gpu
all: build/libexec/cprof-gpu

build/libexec/cprof-gpu: $(call objects,portable,$(GPU_HELPER_SOURCES))
	$(call link,$(PORTABLE_LINK) -ldl -lrt -pthread)
