libtcptrace_a_SOURCES += \
	src/output/csv.c \
	src/output/csv.h \
	src/output/csv_columns.def \
	src/output/json.c \
	src/output/json.h \
	src/output/queue.c \
	src/output/queue.h \
	src/output/text.c \
	src/output/text.h \
	src/output/text_values.c \
	src/output/text_values.h \
	src/output/writer.c \
	src/output/writer.h

unit_tests += tests/unit/queue_test
tests_unit_queue_test_LDADD = $(unit_libs)
