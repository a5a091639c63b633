# make gpu-check: the installed product on a real GPU. PYTHON needs a CUDA build of PyTorch; CHECKS picks some.
# An install.run that was built elsewhere and brought along is taken as it is, so that no network is needed.

PYTHON ?= python3
BROUGHT_ALONG := $(if $(wildcard build/installer/install),,$(wildcard install.run))

.PHONY: gpu-check
gpu-check: $(if $(BROUGHT_ALONG),,install.run)
	@$(PYTHON) tests/gpu/check.py $(CHECKS)
