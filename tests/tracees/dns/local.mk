tracees += dns/libc dns/libc-musl dns/libc-m32 dns/cares dns/golang

$(tracee_dir)/dns/cares: TRACEE_LIBS = -lcares

include tests/tracees/stacks/local.mk
