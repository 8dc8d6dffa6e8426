"""A runtime that records, on a fake clock."""

import sqlite3
from contextlib import closing

from axvlm_ros.dispatch.memory import Memory
from axvlm_ros.dispatch.recall_job import RecallQuery
from axvlm_ros.engine import Header, Stamp
from test.dispatch.fakes import ManualWorker, Rig, message_of
from test.geometry.messages import transform


class Robot(Rig):
    """Its memory's worker is inline, unless it is `manual`."""

    def __init__(self, path, parameters=(), *, manual=False, now=100.0):
        super().__init__({'recall.path': str(path), **dict(parameters)})
        self.path, self.finder, self.now = path, self.vlm.finder, now
        self.route = None
        """From a time to the robot's x in the map."""
        self.tf_lag = 0.0
        if manual:
            self.memory_worker = ManualWorker()
            self.runtime.memory = Memory(self.runtime, self.memory_worker)

    def look(self, picture, seconds=2.0, camera='front'):
        self.showing[camera] = message_of(picture)
        self.run_for(seconds)

    def _next_message(self, message):
        message = super()._next_message(message)
        stamp = Stamp(*divmod(round(self.now * 10) * 10**8, 10**9))
        message.header = Header(stamp, 'lens')
        if self.route:
            time = self.now - self.tf_lag
            position = self.route(time), 2.0, 0.0
            self.runtime.sensors.transforms.add(transform('map', 'base_link', time, position))
        return message

    def send_recall(self, thing='red box', **fields):
        """Recall, and leave the request waiting. The list gets the reply."""
        replies = []
        self.runtime.recall(RecallQuery(thing, **fields), replies.append)
        return replies

    def recall(self, thing='red box', **fields):
        [findings] = self.send_recall(thing, **fields)
        return findings

    def sightings(self, thing='red box', **fields):
        findings = self.recall(thing, **fields)
        assert findings.ok, findings.error
        return findings.sightings

    def saved(self, column='seen'):
        """Read from the file itself, oldest first."""
        with closing(sqlite3.connect(self.path)) as database:
            rows = database.execute(f'SELECT {column} FROM frames ORDER BY recency')
            return [value for [value] in rows]

    @property
    def recall_health(self):
        """Its level's name, and its message."""
        health = self.runtime.memory.health()
        return f'{health.level.name}: {health.message}'
