"""The verbs with no model: an executor that names a frame's colour, and ends when it is told to."""

from dataclasses import replace

from rosbags.highlevel import AnyReader

from axvlm_ros.engine import Answer, Usage
from axvlm_ros.errors import BadFrameError
from test.pictures import BLUE, GREEN, RED, plain
from test.replay.recordings import image, write_mcap
from test.ros.colour_server import colour_of, description_of


class Colours:
    """Yes, or the first choice, has 0.75 for a red frame and 0.25 for any other."""

    def __init__(self):
        self.seen = []
        self.ending = None
        """The exception that takes the place of frame number `lasts`."""
        self.lasts = 0

    def end_after(self, frames, ending):
        self.seen, self.lasts, self.ending = [], frames, ending

    def answer(self, vlm, task, settings):
        if self.ending and len(self.seen) == self.lasts:
            raise self.ending
        try:
            colour = colour_of(task.scene().pictures()[0])
        except BadFrameError as error:
            return task.failed(error)
        self.seen.append(colour)
        answers = [_answer(query.request(settings), colour) for query in task.queries]
        return [replace(answer, camera=task.binding.camera) for answer in answers]


def _answer(request, colour):
    if not request.options:
        return Answer(question=request.question, text=description_of(colour))
    first, others = 0.75 if colour == 'red' else 0.25, len(request.options) - 1
    return Answer.decided(request, [first, *[(1 - first) / others] * others], Usage())


def write_colours(path, colours=(RED, GREEN, BLUE), start=0):
    """A frame a second."""
    frames = [('/camera', start + n, image(plain(each))) for n, each in enumerate(colours)]
    path.parent.mkdir(exist_ok=True)
    return write_mcap(path, frames)


def read_topics(path):
    """(nanoseconds, data) by topic. rosbags, given no types, reads by the file's own schemas."""
    with AnyReader([path]) as reader:
        topics = {connection.topic: [] for connection in reader.connections}
        for connection, time_ns, raw in reader.messages():
            data = reader.deserialize(raw, connection.msgtype).data
            topics[connection.topic].append((time_ns, data))
    return topics


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob('*')}
