# make        builds ./install.run and build/bin/cprof
# make demo   installs into a scratch prefix and profiles a PyTorch example
# make test   runs the tests; TESTS='...' goes to pytest. make test-slow runs those that take minutes
# make lint   runs the linters; make format rewrites the sources to their taste
# make bench  measures cprof beside its peers

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
MAKEFLAGS += --no-builtin-rules --jobs=$(shell nproc)

VERSION := $(shell cat VERSION)

include mk/toolchain.mk mk/product.mk
include $(filter-out mk/toolchain.mk mk/product.mk mk/installer.mk,$(wildcard mk/*.mk))
include mk/installer.mk

.PHONY: all clean
all: install.run $(PRODUCT)

clean:
	rm -rf install.run $(filter-out build/deps,$(wildcard build/*))

-include $(shell find build/obj -name '*.d' 2>/dev/null)
