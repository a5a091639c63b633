# The program that writes made-up reports for tests and benchmarks.

build/tests/programs/synthesize: $(call objects,host,$(call sources,base report)) build/obj/cJSON.o
build/tests/programs/synthesize: PROGRAM_LIBS := -larchive -lzstd -lz -lm

bench-build: build/tests/programs/synthesize
