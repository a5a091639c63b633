# make bench runs every program in bench/, one at a time; BENCH='bench/NAME.py ...' picks some.
# What a benchmark needs built is a prerequisite of bench-build.

BENCH ?= $(sort $(wildcard bench/*.py))

.PHONY: bench bench-build
bench-build: all $(call conda,tools)

bench: bench-build
	@status=0; for program in $(BENCH); do $(CPROF_DEPS)/tools/bin/python $$program || status=1; done; exit $$status
