libtcptrace_a_SOURCES += \
	src/event/calls.c \
	src/event/calls.def \
	src/event/calls.h \
	src/event/event.c \
	src/event/event.h \
	src/event/fields.c \
	src/event/fields.def \
	src/event/fields.h \
	src/event/tcp_fields.def \
	src/event/values.c \
	src/event/values.h
