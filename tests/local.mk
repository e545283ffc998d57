# A unit test is one file that defines unit_suite(); see tests/unit/unit.h.
check_LIBRARIES = tests/unit/libunit.a
tests_unit_libunit_a_SOURCES = tests/unit/unit.c tests/unit/unit.h
unit_libs = tests/unit/libunit.a $(LDADD) $(CHECK_LIBS)

check_PROGRAMS += $(unit_tests)
TESTS = $(unit_tests)
