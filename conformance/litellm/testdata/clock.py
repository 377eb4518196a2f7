"""An event loop in virtual time, so that a busy machine changes no figure.

The clock stands still while a request is on its way to the mock or back. When every task
is asleep, it jumps to the next timer. time.time follows it, since cool-downs are read from that.
"""

import asyncio
import contextlib
import selectors
import time


class Clock(selectors.DefaultSelector):
    now = 0.0
    holds = 0

    def select(self, timeout=None):
        if self.holds or timeout is None:
            return super().select(0 if timeout == 0 else None)
        events = super().select(0)
        if not events:
            self.now += timeout
        return events

    @contextlib.contextmanager
    def held(self):
        self.holds += 1
        try:
            yield
        finally:
            self.holds -= 1


class Loop(asyncio.SelectorEventLoop):
    def __init__(self, clock):
        super().__init__(clock)
        self.clock = clock
        began = time.time()
        time.time = lambda: began + clock.now

    def time(self):
        return self.clock.now

    def run_in_executor(self, executor, function, *arguments):
        """Runs it here and now, since the clock would not wait for a thread."""
        future = self.create_future()
        try:
            future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)
        return future
