"""A framework of single numbers on the recorder's real core, so that a test's job starts in a moment."""

import atexit
import os
import sys

from whygrad._core import events
from whygrad._core.recording import Recording
from whygrad._core.settings import Settings
from whygrad._core.stats import Stats


class Framework:
    dialect, producer, folders = "pytorch", "toy", (os.path.dirname(__file__),)

    def value_of(self, anything):
        return anything.id if isinstance(anything, Number) else None

    def is_waiting(self):
        return False

    def rank(self):
        return None

    def message_of(self, error):
        return str(error)

    def fault_of(self, error):
        return None


recording = Recording(Settings.from_environment(), Framework())
atexit.register(lambda: recording.close(getattr(sys, "last_value", None)))


def stats_of(value):
    return Stats(1, int(value == 0), 0, 0, value, value, value, abs(value))


class Number:
    """Carries its slope with respect to each variable."""

    def __init__(self, op, value, slopes, inputs=(), variable=None):
        self.value, self.slopes = value, slopes
        output = events.Value("float32", [], stats_of(value), variable=variable)
        role = "op" if variable is None else "variable"
        _, (self.id,) = recording.emit_op(events.Op(op, inputs, [output], role, frame=recording.here().frame))

    def __mul__(self, other):
        slopes = {
            each: self.slopes.get(each, 0) * other.value + other.slopes.get(each, 0) * self.value
            for each in self.slopes | other.slopes
        }
        return Number("mul", self.value * other.value, slopes, [self.id, other.id])

    def detach(self):
        return Number("detach", self.value, {}, [events.Link(self.id, "stop_gradient")])


def variable(name, value):
    number = Number("", value, {}, variable=recording.emit(events.Variable(name, recording.here().frame)))
    number.slopes[number] = 1
    return number


def step(loss, *sources):
    frame = recording.here().frame
    recording.schedule.expects_optimizer = True
    answers = [
        events.Source(each.id, stats_of(loss.slopes[each]) if each in loss.slopes else None)
        for each in sources
    ]
    query = events.Query(recording.schedule.step_of(frame), frame, answers, targets=[loss.id])
    recording.emit_query(query, frame, op_by_op=True)
    recording.query_ended(frame)
    recording.optimizer_stepped(0)
