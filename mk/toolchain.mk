# Fetched dependencies, and the three ways a source file is compiled:
#   build/obj/host      for the static programs
#   build/obj/checked   the same with ASan and UBSan, for tests
#   build/obj/portable  against glibc 2.17, for whatever is linked dynamically and shipped

export CPROF_DEPS ?= $(CURDIR)/build/deps
ARCH := $(shell uname -m)

# $(call conda,NAME) is the prerequisite that stands for the environment deps/conda-NAME.txt.
conda = build/ready/conda-$(1)

build/ready/apt-%: deps/apt-%.txt
	@scripts/apt-install.sh $* && mkdir -p $(@D) && touch $@

build/ready/conda-%: deps/conda-%.txt
	@scripts/conda-env.sh $* >/dev/null && mkdir -p $(@D) && touch $@

# One apt at a time: two updates at once fail on each other's lock.
build/ready/apt-test: | build/ready/apt-build

CJSON := $(CPROF_DEPS)/cjson
$(CJSON)/cJSON.c: | build/ready/apt-build
	scripts/fetch-cjson.sh $(CPROF_DEPS)

CUDA_INCLUDE ?= $(CPROF_DEPS)/cuda/targets/$(ARCH)-linux/include
CUDA_HEADERS := $(if $(filter file,$(origin CUDA_INCLUDE)),$(call conda,cuda))
SYSROOT := $(CPROF_DEPS)/sysroot/$(ARCH)-conda-linux-gnu/sysroot

CC := gcc
CFLAGS ?= -O2 -g
COMMON := -std=gnu11 -D_GNU_SOURCE -DCPROF_VERSION='"$(VERSION)"' -I. -isystem $(CJSON) \
	-isystem $(CUDA_INCLUDE) -Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	-ffunction-sections -fdata-sections -ffile-prefix-map=$(CURDIR)=. -ffile-prefix-map=$(CPROF_DEPS)=deps
CHECKED := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
# --sysroot alone would still link the host's glibc.
PORTABLE := --sysroot=$(SYSROOT) -B$(SYSROOT)/usr/lib64 -fPIC -fvisibility=hidden
PORTABLE_LINK := $(PORTABLE) -L$(SYSROOT)/usr/lib64 -L$(SYSROOT)/lib64 -Wl,-z,defs,--gc-sections

# $(call objects,KIND,SOURCES)
objects = $(patsubst %.c,build/obj/$(1)/%.o,$(2))

define compile
@mkdir -p $(@D)
@echo "cc $@"
@$(CC) $(COMMON) $(1) -MMD -MP -c -o $@ $<
endef

# $(call link,FLAGS) links the objects and archives among the prerequisites.
define link
@mkdir -p $(@D)
@echo "ld $@"
@$(CC) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(1)
endef

TOOLCHAIN := build/ready/apt-build $(CJSON)/cJSON.c $(CUDA_HEADERS)

build/obj/host/%.o: %.c VERSION | $(TOOLCHAIN)
	$(call compile,$(CFLAGS))

build/obj/checked/%.o: %.c VERSION | $(TOOLCHAIN) build/ready/apt-test
	$(call compile,$(CHECKED))

build/obj/portable/%.o: %.c VERSION | $(TOOLCHAIN) $(call conda,sysroot)
	$(call compile,$(CFLAGS) $(PORTABLE))

build/obj/cJSON.o: $(CJSON)/cJSON.c
	$(call compile,$(CFLAGS) -w)
