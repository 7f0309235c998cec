"""Run work so that it ends in time whatever it does, and so that its fate is known.

A thread can't interrupt C code that holds the interpreter's lock, and can't outlive a crash. So the
work runs in a child process, under a timer on which the kernel ends it. That also ends the child
if the host kills its parent.
"""

# The `signal` module is this one with enumerations, which take a millisecond to build.
import _signal  # type: ignore[import-not-found]
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_LATE = "the hook ran out of time"

#: Windows has neither a fork nor that timer, so there a thread is watched against this.
_ends_at = 0.0
#: Supervised work passes each `print_if_cut_short` to this, which reaches its supervisor.
_leave_output: "Callable[[bytes], object] | None" = None


def supervised(work: "Callable[[], None]", seconds: float) -> str | None:
    """Run `work` under a deadline, and describe the fault if it was late or crashed.

    `work` must handle its own exceptions.
    """
    global _leave_output
    if sys.platform == "win32":
        left: list[bytes] = []
        outer, _leave_output = _leave_output, left.append
        is_done = _in_thread(work, seconds)
        _leave_output = outer
        if not is_done:
            _print_last(b"".join(left))
        return None if is_done else _LATE
    _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)  # if it were ignored, there'd be no status
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            _leave_output = lambda output: os.write(writer, output)  # noqa: E731
            os.close(reader)
            _signal.signal(_signal.SIGALRM, _signal.SIG_DFL)
            set_deadline(seconds)
            work()
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader, "rb", buffering=0) as pipe:
        outputs = pipe.readall()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status:
        _print_last(outputs)
    if status == -_signal.SIGALRM:
        return _LATE
    return f"the hook crashed, with status {status}" if status else None


def print_if_cut_short(output: str) -> None:
    """Have the supervisor print this, in place of any earlier one, if the work is late or crashes.

    Work that is about to print for itself first passes "". Without a supervisor it does nothing.
    """
    if _leave_output:
        _leave_output(output.encode() + b"\0")


def _print_last(outputs: bytes) -> None:
    if whole := outputs.split(b"\0")[:-1]:
        sys.stdout.buffer.write(whole[-1])
        sys.stdout.buffer.flush()


def set_deadline(seconds: float) -> None:
    """Move the deadline of the supervised work to this many seconds from now."""
    global _ends_at
    _ends_at = time.monotonic() + seconds
    if sys.platform != "win32":
        _signal.pthread_sigmask(_signal.SIG_UNBLOCK, [_signal.SIGALRM])
        _signal.setitimer(_signal.ITIMER_REAL, seconds)


def _in_thread(work: "Callable[[], None]", seconds: float) -> bool:
    """Run `work` in a thread, and return whether it ended in time."""
    from threading import Thread

    set_deadline(seconds)
    thread = Thread(target=work, daemon=True)
    thread.start()
    while thread.is_alive() and (left := _ends_at - time.monotonic()) > 0:
        thread.join(left)
    return not thread.is_alive()


def standard_input(seconds: float) -> bytes:
    """Read standard input for at most this long, since a host may leave the pipe open."""
    chunks: list[bytes] = []

    def read() -> None:
        while chunk := os.read(0, 1 << 16):
            chunks.append(chunk)

    def stop(*_: object) -> None:
        raise TimeoutError

    try:
        if sys.platform == "win32":
            _in_thread(read, seconds)
        else:
            _signal.signal(_signal.SIGALRM, stop)
            set_deadline(seconds)
            try:
                read()
            finally:
                _signal.setitimer(_signal.ITIMER_REAL, 0)
    except OSError:  # the time is up, or the input is closed
        pass
    return b"".join(chunks)
