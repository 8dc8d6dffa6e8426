"""A costly schema fails alone, and the node goes on."""

import json

from axvlm_ros import Status
from test.backends.server.scripted import ScriptedServer, answer
from test.engine.schemas import BACKTRACKS, SENTENCE, doubled
from test.pictures import RED, plain
from test.ros.robot import image, start_robot


def test_the_node_outlives_costly_schemas():
    with ScriptedServer() as server, start_robot({'model': server.url}) as robot:
        server.replies = [answer(json.dumps(SENTENCE))]

        def ask(schema, **fields):
            pictures = [image(plain(RED))]
            return robot.ask(images=pictures, json_schema=json.dumps(schema), wait=60, **fields)

        assert ask({'pattern': BACKTRACKS}, timeout=1.0).status is Status.TIMEOUT
        assert ask({'type': 'string'}).ok
        assert ask({'anyOf': [{}] * 16_000}).status is Status.BAD_REQUEST
        assert ask(doubled(40)).status is Status.BAD_REQUEST
