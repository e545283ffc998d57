libtcptrace_a_SOURCES += \
	src/arch/breakpoint.h \
	src/arch/epilogue.h \
	src/arch/syscall.h \
	src/arch/x86_64/detour.c \
	src/arch/x86_64/epilogue.c \
	src/arch/x86_64/frames.c \
	src/arch/x86_64/registers.h \
	src/arch/x86_64/results.c \
	src/arch/x86_64/syscalls.c
