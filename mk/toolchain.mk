# Fetched dependencies, and the three ways a source file is compiled:
#   build/obj/host      for the static programs
#   build/obj/checked   the same with ASan and UBSan, for tests
#   build/obj/portable  against glibc 2.17, for whatever is linked dynamically and shipped

export CPROF_DEPS ?= $(CURDIR)/build/deps
HOST_ARCH := $(shell uname -m)
ARCH := $(HOST_ARCH)

# $(call conda,NAME) is the prerequisite that stands for the environment deps/conda-NAME.txt.
conda = build/ready/conda-$(1)

build/ready/apt-%: deps/apt-%.txt
	@scripts/apt-install.sh $* && mkdir -p $(@D) && touch $@

build/ready/conda-%: deps/conda-%.txt
	@scripts/conda-env.sh $* >/dev/null && mkdir -p $(@D) && touch $@

CJSON := $(CPROF_DEPS)/cjson
$(CJSON)/cJSON.c: | build/ready/apt-build
	scripts/fetch-cjson.sh $(CPROF_DEPS)

CUDA_INCLUDE ?= $(CPROF_DEPS)/cuda/targets/$(HOST_ARCH:aarch64=sbsa)-linux/include
CUDA_HEADERS := $(if $(filter file,$(origin CUDA_INCLUDE)),$(call conda,cuda))
SYSROOT_NAME := sysroot$(if $(filter aarch64,$(ARCH)),-aarch64)
SYSROOT := $(CPROF_DEPS)/$(SYSROOT_NAME)/$(ARCH)-conda-linux-gnu/sysroot

CROSS := $(if $(filter-out $(HOST_ARCH),$(ARCH)),$(ARCH)-linux-gnu-)
CC := $(CROSS)gcc
CFLAGS ?= -O2 -g
COMMON := -std=gnu11 -D_GNU_SOURCE -DCPROF_VERSION='"$(VERSION)"' -I. -isystem $(CJSON) \
	-isystem $(CUDA_INCLUDE) -Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	-ffunction-sections -fdata-sections -ffile-prefix-map=$(CURDIR)=. -ffile-prefix-map=$(CPROF_DEPS)=deps
CHECKED := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
# --sysroot alone would still link the host's glibc.
PORTABLE := --sysroot=$(SYSROOT) -B$(SYSROOT)/usr/lib64 -fPIC -fvisibility=hidden

# Debian's cross compiler searches its own glibc first, whatever the sysroot.
ifneq ($(CROSS),)
CC += -nostdinc -isystem $(shell $(CROSS)gcc -print-file-name=include)
PORTABLE += -isystem $(SYSROOT)/usr/include
CROSS_ROOT := $(CPROF_DEPS)/arm64-build
STATIC_INCLUDES := -isystem $(CROSS_ROOT)/usr/include/$(ARCH)-linux-gnu -isystem $(CROSS_ROOT)/usr/include
STATIC_FOLDERS := $(foreach flag,-B -L,$(flag)$(CROSS_ROOT)/usr/lib/$(ARCH)-linux-gnu)
CROSS_LIBRARIES := build/ready/arm64
endif

build/ready/arm64: deps/apt-build.txt
	@scripts/debian-unpack.sh arm64 build linux-libc-dev $$(grep -e '^lib.*-dev$$' -e '^zlib' $<) >/dev/null
	@mkdir -p $(@D) && touch $@

STATIC_LINK := -static -Xlinker --gc-sections $(STATIC_FOLDERS)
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

TOOLCHAIN := build/ready/apt-build $(CJSON)/cJSON.c $(CUDA_HEADERS) $(CROSS_LIBRARIES)

build/obj/host/%.o: %.c VERSION | $(TOOLCHAIN)
	$(call compile,$(CFLAGS) $(STATIC_INCLUDES))

build/obj/checked/%.o: %.c VERSION | $(TOOLCHAIN) build/ready/apt-test
	$(call compile,$(CHECKED))

build/obj/portable/%.o: %.c VERSION | $(TOOLCHAIN) $(call conda,$(SYSROOT_NAME))
	$(call compile,$(CFLAGS) $(PORTABLE))

build/obj/cJSON.o: $(CJSON)/cJSON.c | $(TOOLCHAIN)
	$(call compile,$(CFLAGS) $(STATIC_INCLUDES) -w)
