# The C jobs that tests/containers runs, on libcs other than this machine's.

build/tests/portable/%: build/obj/portable/tests/programs/%.o
	$(call link,$(PORTABLE_LINK) -pthread -ldl -lrt)

build/tests/portable/%-musl: tests/programs/%.c | build/ready/apt-test
	@mkdir -p $(@D)
	@echo "cc $@"
	@musl-gcc -D_GNU_SOURCE -I. $(CFLAGS) -o $@ $<

PORTABLE_JOBS := $(patsubst tests/programs/%.c,build/tests/portable/%,$(wildcard tests/programs/split.c))
test-build: $(PORTABLE_JOBS) $(PORTABLE_JOBS:%=%-musl)
