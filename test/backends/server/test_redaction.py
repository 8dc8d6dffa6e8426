import subprocess
import sys

import pytest

from axvlm_ros.backends.server import without_secrets


def test_showing_a_model_does_not_import_the_http_client():
    code = 'import sys, axvlm_ros.backends.server; sys.exit("httpx2" in sys.modules)'
    assert subprocess.run([sys.executable, '-c', code]).returncode == 0


@pytest.mark.parametrize(
    ('model', 'shown'),
    [
        ('https://u:p@ss/word@host:1/v1?key=k#x', 'https://host:1/v1'),
        ('HTTP://host', 'HTTP://host'),
        ('/models/a@b?c', '/models/a@b?c'),
    ],
)
def test_credentials_and_query_are_removed_from_urls_only(model, shown):
    assert without_secrets(model) == shown
