import numpy as np
import pytest

from axvlm_ros.errors import BadRequestError
from test.engine.toy import toy
from test.pictures import RED, plain


@pytest.mark.parametrize(
    ('settings', 'message'),
    [
        ({'max_token': 3}, "Did you mean 'max_tokens'"),
        ({'max_tokens': 0}, '1 or more'),
        ({'temperature': float('nan')}, 'temperature is nan'),
        ({'top_p': 0}, 'top_p is 0'),
        ({'choices': 'abc'}, 'this has 1'),
        ({'choices': ['Door', 'door ']}, 'given twice'),
        ({'question': '\udc80'}, 'UTF-8'),
        ({'locate': True}, 'cannot locate'),
        ({'audio': [np.zeros(9)]}, 'no audio'),
    ],
)
def test_a_bad_request_names_its_fault(settings, message):
    with pytest.raises(BadRequestError, match=message):
        toy().ask(plain(RED), **settings)
