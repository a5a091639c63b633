# make demo.

.PHONY: demo
demo: install.run
	@scripts/demo.sh build/demo
