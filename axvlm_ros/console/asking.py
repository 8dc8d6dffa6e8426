"""A page's question, find or recall: from its entry, to the node, and back to the entry."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from io import BytesIO

from PIL import Image

from axvlm_ros.console.entries import Entries
from axvlm_ros.console.entry import Entry, sighting_message
from axvlm_ros.console.live_views import LiveViews
from axvlm_ros.console.page import Message
from axvlm_ros.console.pictures import Box
from axvlm_ros.dispatch import Query
from axvlm_ros.dispatch.finding import Findings, FindQuery, find_question
from axvlm_ros.dispatch.recall_job import RecallQuery
from axvlm_ros.dispatch.recall_summary import when
from axvlm_ros.engine import Answer, Roi, Sighting
from axvlm_ros.errors import BadRequestError
from axvlm_ros.ros.text import escape_ros_string
from axvlm_ros.ros.tools.remote_node import RemoteNode
from axvlm_ros.ros.tools.remote_requests import RemoteRequests

_SHAPE_TOLERANCE = 0.02
_REPORT_LAG = 2.0  # The most seconds that a sighting can be newer than the last health report.


class Asking:
    """A request past a limit is refused here, so that no entry holds its text."""

    def __init__(
        self, remote: RemoteNode, requests: RemoteRequests, entries: Entries, views: LiveViews
    ) -> None:
        self._remote = remote
        self._requests = requests
        self._entries = entries
        self._views = views

    def ask(self, command: Message) -> Entry:
        settings, box = self._remote.require_settings(), command.get('roi')
        camera = settings.camera_name(command.get('camera', ''))
        query = Query(
            escape_ros_string(command.get('question', '')),
            camera,
            command.get('yes_no', False),
            command.get('choices', ()),
            roi=self._to_roi(box, camera) if box else Roi(),
        )
        query.check(settings)
        kind = 'yes_no' if query.yes_no else 'choices' if query.choices else 'text'
        asked = Answer(question=query.asked(settings), camera=camera)
        entry = Entry(kind, asked, pending=True, roi=box)
        goal = self._requests.ask(query, partial(self._stream, entry), partial(self._end, entry))
        entry.cancel = goal.cancel
        self._entries.begin(entry)
        return entry

    def find(self, command: Message) -> Entry:
        camera = self._remote.require_settings().camera_name(command.get('camera', ''))
        things = [escape_ros_string(thing) for thing in command['things']]
        FindQuery(things).check()
        entry = self._begin_search('find', find_question(things), camera, things)
        self._requests.find(things, camera, partial(self._end_search, entry))
        return entry

    def recall(self, command: Message) -> Entry:
        thing = command['thing']
        self._remote.require_settings()
        RecallQuery(thing).check()
        entry = self._begin_search('recall', f'Recall: {thing}', '', [thing])
        self._requests.recall(thing, partial(self._end_search, entry))
        return entry

    def _to_roi(self, box: Box, camera: str) -> Roi:
        if not (geometry := self._views.geometry(camera)):
            raise BadRequestError(
                f"There is no picture of the camera '{camera}' to place the region in. "
                'Wait for one, or clear the region.'
            )
        return geometry.to_roi(box)

    def _begin_search(self, kind: str, question: str, camera: str, things: Sequence[str]) -> Entry:
        entry = Entry(kind, Answer(question=question, camera=camera), pending=True, things=things)
        self._entries.begin(entry)
        return entry

    def _stream(self, entry: Entry, text: str) -> None:
        if entry.pending:  # Feedback can trail the result.
            entry.answer = replace(entry.answer, text=text)
            self._entries.update(entry)

    def _end(self, entry: Entry, answer: Answer) -> None:
        entry.answer = answer
        self._entries.finish(entry)

    def _end_search(self, entry: Entry, findings: Findings) -> None:
        entry.sightings = [
            self._recalled(each) if each.thumbnail else sighting_message(each, None)
            for each in findings.sightings
        ]
        status, error, text = findings.status, findings.error, findings.summary
        self._end(entry, replace(entry.answer, status=status, error=error, text=text))

    def _recalled(self, sighting: Sighting) -> Message:
        """A sighting does not give its frame's size, so the camera's present one stands in."""
        geometry, thumbnail = self._views.geometry(sighting.camera), BytesIO(sighting.thumbnail)
        if geometry:
            (width, height), shown = geometry.upright_size, Image.open(thumbnail)
            if abs(width / height * shown.height / shown.width - 1) > _SHAPE_TOLERANCE:
                geometry = None
        age = self._remote.time - sighting.seen
        return sighting_message(sighting, geometry, when(0.0 if -_REPORT_LAG < age < 0 else age))
