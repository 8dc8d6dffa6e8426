"""Finding the API root and the served model."""

import pytest

from axvlm_ros import load
from axvlm_ros.errors import BusyError, ModelError
from test.backends.server.scripted import (
    Whole,
    listing,
)

LOADING = Whole(503, {'error': {'code': 503, 'message': 'Loading model'}})


@pytest.mark.parametrize(
    ('root', 'typed'),
    [
        ('/v1', ''),
        ('/v1', '/'),
        ('/v1', '/v1/'),
        ('/v1', '/v1/chat/completions'),
        ('/robot/v1', '/robot'),
        ('/api/openai', '/api/openai'),
    ],
)
def test_the_api_is_found_from_any_usual_form_of_url(server, root, typed):
    server.root = root
    vlm = load(server.url + typed)
    assert vlm.ask(None).text == 'Hello'
    assert vlm.facts == {'backend': 'server', 'url': server.url + root, 'server_model': 'served'}


def test_several_models_need_a_name(server):
    server.listings = [listing('llava:latest', 'qwen3-vl:2b')]
    with pytest.raises(ModelError, match=r'has llava:latest, qwen3-vl:2b. Set server_model'):
        load(server.url)


@pytest.mark.parametrize(('name', 'warns'), [('qwen', False), ('llava', False), ('qwem', True)])
def test_a_given_name_is_sent_with_a_warning_if_it_is_not_listed(server, caplog, name, warns):
    server.listings = [listing('llava:latest', 'qwen')]
    load(server.url, server_model=name).ask(None)
    assert server.asked['model'] == name
    assert ("Did you mean 'qwen'?" in caplog.text) == warns


@pytest.mark.parametrize('reply', [Whole(404, 'Not Found'), Whole(200, {'data': None})])
def test_a_server_that_lists_nothing_needs_a_name(server, reply):
    server.listings = [reply]
    with pytest.raises(ModelError, match='lists no model'):
        load(server.url)
    assert load(server.url, server_model='mine').ask(None).text == 'Hello'


def test_a_server_that_is_loading_is_waited_for_until_the_time_is_up(server):
    server.listings = [LOADING, listing('late')]
    assert load(server.url).facts['server_model'] == 'late'
    server.listings = [LOADING]
    with pytest.raises(BusyError, match='Loading model'):
        load(server.url, server_timeout=1)
