import pytest

from axvlm_ros import Status, VlmError
from test.backends.server.scripted import (
    Whole,
)


@pytest.mark.parametrize(
    ('code', 'body', 'status', 'message'),
    [
        (400, {'object': 'error', 'message': 'Too long'}, Status.BAD_REQUEST, r'400: Too long\)'),
        (401, {'error': 'Unauthorized'}, Status.MODEL_ERROR, 'Set AXVLM_API_KEY'),
        (404, {'error': {'message': 'No model'}}, Status.MODEL_ERROR, 'No model.*server_model'),
        (413, '<h1>Too large</h1>', Status.BAD_REQUEST, 'Too large'),
        (429, {'detail': 'Slow down'}, Status.BUSY, 'Slow down'),
        (502, '', Status.MODEL_ERROR, 'Bad Gateway'),
        (503, {'error': {'message': 'Rate limit'}}, Status.BUSY, 'Ask again later'),
        (504, {'error': {'message': 'Request timeout'}}, Status.TIMEOUT, 'Request timeout'),
    ],
)
def test_an_http_error_maps_to_a_status_and_quotes_the_server(
    vlm, server, code, body, status, message
):
    server.replies = [Whole(code, body)]
    with pytest.raises(VlmError, match=message) as raised:
        vlm.ask(None)
    assert raised.value.status is status
