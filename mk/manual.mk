# The manual page and the completions, which the command generates from its own option tables.

MANUAL := build/share/man/man1/cprof.1 build/share/bash-completion/completions/cprof \
	build/share/zsh/site-functions/_cprof
PRODUCT += $(MANUAL)

build/share/man/man1/cprof.1: KIND := man
build/share/bash-completion/completions/cprof: KIND := bash
build/share/zsh/site-functions/_cprof: KIND := zsh

$(MANUAL): build/bin/cprof
	@mkdir -p $(@D)
	@$< --generate $(KIND) >$@
