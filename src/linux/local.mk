libtcptrace_a_SOURCES += \
	src/linux/pidfd.c \
	src/linux/pidfd.h \
	src/linux/proc_net.c \
	src/linux/proc_net.h \
	src/linux/procfs.c \
	src/linux/procfs.h \
	src/linux/sock_diag.c \
	src/linux/sock_diag.h \
	src/linux/socket_facts.h \
	src/linux/socket_fd.c \
	src/linux/socket_fd.h \
	src/linux/target_memory.c \
	src/linux/target_memory.h
