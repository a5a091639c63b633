# make gpu-check: the installed product on a real GPU. PYTHON needs a CUDA build of PyTorch; CHECKS picks some.

PYTHON ?= python3

.PHONY: gpu-check
gpu-check: install.run
	@$(PYTHON) tests/gpu/check.py $(CHECKS)
