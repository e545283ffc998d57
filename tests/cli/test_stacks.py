"""-k: the stack under each call."""

import os
import pathlib
import random
import re
import shutil

import pytest

from harness.paths import TRACEE_SOURCES, built, tracee
from harness.system import IS_X86
from harness.users import needs_root

CHAIN = ["inlined", "inner", "outer"]
SOURCE = TRACEE_SOURCES / "stacks/calls.c"


def stacks_of(trace):
    return trace.records.calls("sendto", "write").values("stack")


def own_symbols(stack):
    """Without libc's frames, whose names depend on its version and on its debug file."""
    return [frame.get("symbol") for frame in stack if not is_libc(frame)]


def is_libc(frame):
    if re.search(r"/lib(c|pthread)[.-]|^\[vdso", frame["object"]):
        return True
    return frame.get("symbol", "").startswith("__libc_") or frame.get("symbol") == "send"


def line_of(comment):
    lines = SOURCE.read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"/* {comment} */" in line)


def plugin_chain(sender):
    return [sender, "plugin_run", "call_plugin", "main", "_start"]


@pytest.fixture
def plugin(tmp_path):
    """A copy, which the test may damage."""
    return pathlib.Path(shutil.copy(built("stacks/plugin.so"), tmp_path))


@pytest.mark.parametrize("program", ["calls", "calls-static"])
def test_frames_have_names_and_lines_without_frame_pointers(spawner, program):
    (stack,) = stacks_of(spawner.run(tracee(f"stacks/{program}", "plain"), "-k"))

    assert own_symbols(stack) == [*CHAIN, "main", "_start"]
    frames = [frame for frame in stack if frame.get("symbol") in CHAIN]
    comments = ["the send", "the inlined call", "the real call"]
    assert [frame["line"] for frame in frames] == list(map(line_of, comments))
    assert all(SOURCE.samefile(frame["file"]) for frame in frames)
    assert all(built(f"stacks/{program}").samefile(frame["object"]) for frame in frames)


@pytest.mark.parametrize(
    "scenario, expected",
    [
        (["thread"], CHAIN),
        (["signal"], [*CHAIN, "handler", "interrupted", "main", "_start"]),
        (["deep", 100], [*CHAIN, *["descend"] * 100, "main", "_start"]),
    ],
    ids=["thread", "signal", "deep"],
)
def test_whole_stacks(tcptrace, scenario, expected):
    (stack,) = stacks_of(tcptrace.run(tracee("stacks/calls", *scenario), "-k"))

    assert own_symbols(stack) == expected


def test_a_very_deep_stack_keeps_its_innermost_frames(tcptrace):
    (stack,) = stacks_of(tcptrace.run(tracee("stacks/calls", "deep", 1000), "-k"))

    assert len(stack) == 256
    assert own_symbols(stack)[:4] == [*CHAIN, "descend"]


def test_a_very_long_name_is_cut(tcptrace):
    names = ["x" * 1024 + "...", "xxxxxxxxsend"]
    trace = tcptrace.run(tracee("stacks/long_name"), "-k", "--func", "xxx*", format="text")
    replayed = tcptrace.replay([trace.path])

    (stack,) = stacks_of(replayed)
    assert own_symbols(stack)[:2] == names
    assert replayed.records.of("func").values("name") == names


def test_after_exec_cpp_names_are_demangled(spawner):
    trace = spawner.run(tracee("stacks/calls", "exec", built("stacks/methods")), "-k")

    assert list(map(own_symbols, stacks_of(trace))) == [
        [*CHAIN, "main", "_start"],
        ["shop::Cart<int>::submit(int const&) const", "main", "_start"],
    ]


@pytest.mark.parametrize("scenario, root", [("plain", ["main"]), ("thread", [])])
def test_musl_is_followed_though_it_has_no_unwind_tables(tcptrace, scenario, root):
    (stack,) = stacks_of(tcptrace.run(tracee("stacks/calls-musl", scenario), "-k"))

    symbols = own_symbols(stack)
    ours = symbols[symbols.index("sendto") : -1]
    # On arm64 the stack goes on through musl's start of a thread, to __clone.
    assert ours == ["sendto", *CHAIN, *(root or ([] if IS_X86 else ["start"]))]


def test_musl_is_followed_through_a_signal_handler(tcptrace):
    (stack,) = stacks_of(tcptrace.run(tracee("stacks/calls-musl", "signal"), "-k"))

    ours = [*CHAIN, "handler", "interrupted", "main"]
    assert [symbol for symbol in own_symbols(stack) if symbol in ours] == ours


@needs_root
def test_a_stack_that_blocks_its_reader_ends_at_the_first_frame(tcptrace):
    (stack,) = stacks_of(tcptrace.run(tracee("stacks/withheld"), "-k"))
    assert len({frame["offset"] for frame in stack}) == 1


def test_go_is_followed_by_frame_pointers(tcptrace):
    (stack,) = stacks_of(tcptrace.run(tracee("stacks/goroutine"), "-k"))

    symbols = [symbol for symbol in own_symbols(stack) if not symbol.startswith("runtime.goexit")]
    assert symbols[-3:] == ["main.deliver", "main.main", "runtime.main"]


def test_a_library_that_replaces_another_is_not_taken_for_it(spawner):
    plugins = [built(f"stacks/{name}.so") for name in ("plugin", "other_plugin", "plugin")]

    trace = spawner.run(tracee("stacks/calls", "plugins", *plugins), "-k")

    senders = ["first_sender", "second_sender", "first_sender"]
    assert list(map(own_symbols, stacks_of(trace))) == list(map(plugin_chain, senders))


def trace_plugin(tcptrace, target, meanwhile=lambda: None, prefix=()):
    """Attaches once the target has loaded its plugin, and returns the stack of the plugin's send."""
    target.read_line()
    meanwhile()
    tracer = tcptrace.attach(target.pid, "-k", prefix=prefix)
    target.send()
    return stacks_of(tracer.finish())[0]


@needs_root
@pytest.mark.parametrize("capabilities", ["+all", "-sys_admin,-cap_40"])
def test_in_another_mount_namespace(tcptrace, processes, plugin, capabilities):
    """Outside, the same path is another library. Without those capabilities map_files is closed.

    Older versions of setpriv know CAP_CHECKPOINT_RESTORE only by its number.
    """
    script = 'mount --bind "$0" "$1" && shift && exec "$@"'
    container = ["unshare", "--mount", "sh", "-c", script, built("stacks/other_plugin.so"), plugin]
    limits = ["setpriv", f"--bounding-set={capabilities}"] if capabilities != "+all" else []
    target = processes.start([*container, *limits, *tracee("stacks/calls", "plugins", plugin)])

    stack = trace_plugin(tcptrace, target, prefix=limits)

    assert own_symbols(stack) == plugin_chain("second_sender")


@needs_root
def test_root_reads_a_deleted_library(tcptrace, processes, plugin):
    target = processes.start(tracee("stacks/calls", "plugins", plugin))

    stack = trace_plugin(tcptrace, target, plugin.unlink)

    assert own_symbols(stack) == plugin_chain("first_sender")


@pytest.mark.parametrize("replacement", ["library", "fifo"])
def test_a_user_unwinds_through_replaced_files_without_naming_them_wrongly(
    processes, user, replacement
):
    plugin = user.copy(built("stacks/plugin.so"))
    command = user.tracee("stacks/calls", "plugins", plugin)
    target = processes.start([*user.prefix, *command])

    def replace():
        for path in (plugin, command[0]):
            path.unlink()
            if replacement == "fifo":
                os.mkfifo(path)
            else:
                shutil.copy(built("stacks/other_plugin.so"), path)

    stack = trace_plugin(user.tcptrace, target, replace)

    assert own_symbols(stack) == [None, None, "call_plugin", "main", "_start"]


@pytest.mark.parametrize("found", ["right", "wrong", "fifo"])
@pytest.mark.parametrize("build_id", [[], ["-R", ".note.gnu.build-id"]], ids=["id", "checksum"])
def test_a_separate_debug_file_is_used_only_if_it_matches(
    tcptrace, processes, plugin, found, build_id
):
    debug = plugin.with_suffix(".debug")
    keep_debug = ["objcopy", "--only-keep-debug", "--compress-debug-sections", *build_id]
    processes.run([*keep_debug, plugin, debug])
    processes.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", *build_id, plugin])
    if found == "wrong":
        processes.run([*keep_debug, built("stacks/other_plugin.so"), debug])
    elif found == "fifo":
        debug.unlink()
        os.mkfifo(debug)

    (stack,) = stacks_of(tcptrace.run(tracee("stacks/calls", "plugins", plugin), "-k"))

    assert own_symbols(stack) == plugin_chain("first_sender" if found == "right" else None)
    assert any(f.get("file", "").endswith("plugin.c") for f in stack) == (found == "right")


def test_an_attach_reads_debug_files_before_the_first_call_can_wait_for_them(
    tcptrace, processes, plugin
):
    debug = plugin.with_suffix(".debug")
    processes.run(["objcopy", "--only-keep-debug", plugin, debug])
    processes.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", plugin])
    target = processes.start(tracee("stacks/calls", "plugins", plugin))
    target.read_line()
    tracer = tcptrace.attach(target.pid, "-k")

    debug.unlink()
    target.send()

    assert own_symbols(stacks_of(tracer.finish())[0])[0] == "first_sender"


def damage(processes, library, copies):
    """Yields copies that still run, with random bytes where only a debugger looks."""
    table = processes.run(["objdump", "--section-headers", library]).stdout
    rows = [line.split() for line in table.splitlines()]
    spans = [
        range(int(row[5], 16), int(row[5], 16) + int(row[2], 16))
        for row in rows
        if len(row) == 7 and row[1].startswith((".debug_", ".eh_frame"))
    ]
    original = library.read_bytes()
    spans.append(range(spans[-1].stop, len(original)))  # the symbols and the section headers
    for seed in range(copies):
        chance, data = random.Random(seed), bytearray(original)
        for _ in range(8):
            data[chance.choice(chance.choice(spans))] = chance.randrange(256)
        if 0 < seed <= len(spans):  # a string that runs off the end of its section
            data = bytearray(original)
            data[spans[seed - 1].stop - 1] = ord("x")
        copy = library.with_suffix(f".{seed}.so")
        copy.write_bytes(data[: spans[-1].start] if seed == 0 else data)
        yield copy


def test_damaged_libraries_cost_only_their_own_frames(tcptrace, processes, plugin):
    copies = list(damage(processes, plugin, 200))
    few_descriptors = ["prlimit", "--nofile=48"]

    trace = tcptrace.run(
        tracee("stacks/calls", "plugins", *copies, plugin), "-k", prefix=few_descriptors
    )

    stacks = stacks_of(trace)
    assert len(stacks) == len(copies) + 1 and all(stacks)
    assert own_symbols(stacks[-1]) == plugin_chain("first_sender")


def test_the_report_ranks_call_sites_live_and_on_replay(tcptrace):
    live = tcptrace.run(tracee("stacks/calls", "plain"), "-k", format="text")

    replay = tcptrace.replay([live.path], "-c", format="text")

    site = f"inlined (calls.c:{line_of('the send')}) < inner"
    assert site in live.text and site in replay.text
