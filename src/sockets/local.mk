libtcptrace_a_SOURCES += \
	src/sockets/capture.c \
	src/sockets/capture.h \
	src/sockets/connection.c \
	src/sockets/connection.h \
	src/sockets/fd_table.c \
	src/sockets/fd_table.h \
	src/sockets/lifespan.c \
	src/sockets/lifespan.h \
	src/sockets/listing.c \
	src/sockets/listing.h \
	src/sockets/namespaces.c \
	src/sockets/namespaces.h \
	src/sockets/query.h \
	src/sockets/reader.c \
	src/sockets/reader.h \
	src/sockets/records.c \
	src/sockets/records.h \
	src/sockets/socket.c \
	src/sockets/socket.h \
	src/sockets/socket_call.h \
	src/sockets/socket_set.c \
	src/sockets/socket_set.h \
	src/sockets/sweep.c \
	src/sockets/sweep.h \
	src/sockets/tracker.c \
	src/sockets/tracker.h

unit_tests += tests/unit/connection_test
tests_unit_connection_test_LDADD = $(unit_libs)
