"""A runtime on a fake clock, with a worker that the test steps and a model that reads pixels."""

import math
from collections import deque
from copy import copy

from axvlm_ros.dispatch import Query, Scene, Settings
from axvlm_ros.dispatch.answering import as_vlm_error
from axvlm_ros.dispatch.clock import Clock
from axvlm_ros.dispatch.finding import FindQuery
from axvlm_ros.dispatch.listener import Listener, Requester
from axvlm_ros.dispatch.runtime import Runtime
from axvlm_ros.dispatch.worker import InlineWorker
from axvlm_ros.engine import Answer, Header, Stamp, Usage, Vlm
from test.finder.fakes import ColourFinder
from test.pictures import plain


def picture(yes=0.0, green=0.0):
    """A picture for which `PixelVlm` gives that probability of yes. It is never blind."""
    return plain((round(250 * yes), round(250 * green), 100))


def frame(yes=0.0, green=0.0, *, name='', stamp=0):
    return message_of(picture(yes, green), Header(Stamp(stamp), name))


def message_of(pixels, header=None):
    [message] = Scene.of_picture(pixels).messages
    message.header = header or Header()
    return message


class PixelVlm(Vlm):
    """P(yes) is the first pixel's red over 250, or its green if the question says 'green'."""

    pieces = ('A wall', '. A do', 'or.')

    def __init__(self):
        self.facts = {'family': 'pixels'}
        self.calls = []
        """The requests of each pass."""
        self.error = None
        self.gives_probabilities = True
        self.closed = False
        self.finder = ColourFinder()

    def generate(self, request, cancel):
        self._begin([request], cancel)
        yield from self.pieces
        return Answer(question=request.question, text=''.join(self.pieces))

    def decide(self, requests, cancel):
        self._begin(requests, cancel)
        return [self._decide(request) for request in requests]

    def forget(self):
        pass

    def close(self):
        self.closed = True

    def _begin(self, requests, cancel):
        cancel.check()
        self.calls.append(list(requests))
        if self.error:
            raise self.error

    def _decide(self, request):
        yes = int(request.pictures[-1][0, 0, int('green' in request.question)]) / 250
        answer = Answer.decided(request, [yes, 1 - yes], Usage())
        if self.gives_probabilities:
            return answer
        return Answer(question=answer.question, text=answer.text, choice=answer.choice)


class ManualWorker:
    """Holds each task until the test finishes it."""

    def __init__(self):
        self.tasks = deque()
        self._posted = deque()

    def run(self, task, on_done):
        self.tasks.append((task, on_done))

    def post(self, callback):
        self._posted.append(callback)

    def finish_one(self, meanwhile=lambda: None):
        """`meanwhile` runs when the task has ended, but the runtime has not yet heard from it."""
        task, on_done = self.tasks.popleft()
        try:
            result = task()
        except Exception as error:
            result = as_vlm_error(error)
        meanwhile()
        self.deliver_posted()
        on_done(result)

    def deliver_posted(self):
        while self._posted:
            self._posted.popleft()()

    def finish_all(self):
        while self.tasks:
            self.finish_one()


class Reply(Requester):
    wants_pieces = True

    def __init__(self, route='ask'):
        super().__init__(route)
        self.pieces, self.answers = [], []

    def on_piece(self, piece):
        self.pieces.append(piece)

    def on_answer(self, answer):
        self.answers.append(answer)

    @property
    def answer(self):
        [answer] = self.answers
        return answer


class Rig(Listener):
    """An active runtime with its model loaded, and everything that it has said."""

    wants_health = True

    def __init__(self, parameters=(), *, start=True, memory_worker=None):
        self.answers, self.descriptions, self.sentences, self.ready = [], [], [], []
        self.readings, self.health, self.watches = {}, {}, None
        self.findings, self.evidence = [], []
        self.now, self.steady = 100.0, 0.0
        self.vlm, self.worker = PixelVlm(), ManualWorker()
        self.showing = {}
        """By camera, the message that it sends before each tick."""
        self.is_frozen = False
        """Whether those messages keep their stamp."""
        clock = Clock(lambda: self.now, lambda: self.steady)
        settings = Settings.read(dict(parameters))
        self.runtime = Runtime(settings, clock, self.worker, InlineWorker(), self, memory_worker)
        if start:
            self.runtime.model.borrow(self.vlm)
            self.runtime.activate()

    def show(self, *colour, camera='front', **header):
        self.showing[camera] = frame(*colour, **header)
        self.runtime.receive(camera, self.showing[camera])

    def cover(self, camera='front'):
        self.showing[camera] = message_of(plain((3, 3, 3)))
        self.runtime.receive(camera, self.showing[camera])

    def run_for(self, seconds, *, busy=False, paused=False):
        """Tick ten times a second. A `busy` worker finishes nothing; robot time may be `paused`."""
        for _ in range(round(10 * seconds)):
            self.steady = round(self.steady + 0.1, 6)
            if not paused:
                self.now = round(self.now + 0.1, 6)
            for camera, message in self.showing.items():
                self.runtime.receive(camera, self._next_message(message))
            self.runtime.tick()
            if not busy:
                self.worker.finish_all()

    def _next_message(self, message):
        if self.is_frozen:
            return message
        header, message = message.header, copy(message)
        message.header = Header(Stamp(header.stamp.sec, round(10 * self.steady)), header.frame_id)
        return message

    def send(self, *arguments, route='ask', **fields):
        """Ask, and leave the request waiting."""
        reply = Reply(route)
        reply.job = self.runtime.ask([Query(*arguments, **fields)], reply)
        return reply

    def ask(self, *arguments, **fields):
        reply = self.send(*arguments, **fields)
        self.worker.finish_all()
        return reply.answer

    def send_find(self, *things, **fields):
        """Find, and leave the request waiting. The list gets the reply."""
        replies = []
        self.runtime.find(FindQuery(things, **fields), replies.append)
        return replies

    def find(self, *things, **fields):
        replies = self.send_find(*things, **fields)
        self.worker.finish_all()
        [findings] = replies
        return findings

    def reading(self, watch):
        """The state and probability that were last published; None stands for NaN."""
        reading = self.readings[watch][-1]
        return reading.state, None if math.isnan(reading.probability) else reading.probability

    def on_answer(self, answer, scene):
        self.answers.append(answer)

    def on_findings(self, findings, things, scene):
        self.findings.append(findings)

    def on_evidence(self, evidence):
        self.evidence.append(evidence)

    def on_description(self, text):
        self.descriptions.append(text)

    def on_sentence(self, text):
        self.sentences.append(text)

    def on_reading(self, watch, reading):
        self.readings.setdefault(watch, []).append(reading)

    def on_watches(self, names):
        self.watches = names

    def on_ready(self, ready):
        self.ready.append(ready)

    def on_health(self, report):
        self.health = report
