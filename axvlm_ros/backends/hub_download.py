"""The child process of `hub.fetch`: `python -m axvlm_ros.backends.hub_download NAME PATTERN...`

It prints `hub.STARTED` once the hub has answered. Its last line is the downloaded folder or, if it
fails, the error. It exits with EX_TEMPFAIL for a fault that may pass, and with 1 for any other.
"""

import errno
import os
import signal
import sys
from pathlib import Path

import httpx2
from huggingface_hub import constants, model_info, snapshot_download
from huggingface_hub.errors import OfflineModeIsEnabled
from huggingface_hub.utils import filter_repo_objects  # type: ignore[attr-defined]

from axvlm_ros.backends.hub import STARTED
from axvlm_ros.backends.transient import causes, is_tls_refusal, is_transient_status

_BAD_SETTINGS = (OfflineModeIsEnabled, ValueError, httpx2.InvalidURL, httpx2.UnsupportedProtocol)


def main(name: str, *patterns: str) -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        print(_download(name, list(patterns)))
    except Exception as error:
        print(str(error).strip().partition('\n')[0] or type(error).__name__)
        return os.EX_TEMPFAIL if is_transient(error) else 1
    return 0


def _download(name: str, patterns: list[str]) -> Path:
    """`snapshot_download` alone may return a partial cache, whenever it loses the hub."""
    info = model_info(name, timeout=constants.HF_HUB_ETAG_TIMEOUT)
    print(STARTED, flush=True)
    folder = Path(snapshot_download(name, allow_patterns=patterns))
    listed = [file.rfilename for file in info.siblings or ()]
    for file in filter_repo_objects(listed, allow_patterns=patterns):
        if not (folder / file).exists():
            raise ConnectionError(f'the download broke off before {file}')
    return folder


def is_transient(error: Exception) -> bool:
    """Each client of the hub has other errors for a broken transfer, so this lists the rest."""
    for cause in causes(error):
        if status := getattr(getattr(cause, 'response', None), 'status_code', None):
            return is_transient_status(status)
        if isinstance(cause, _BAD_SETTINGS) or _is_disk_fault(cause):
            return False
    return not is_tls_refusal(error)


def _is_disk_fault(error: BaseException) -> bool:
    is_full = getattr(error, 'errno', None) in (errno.ENOSPC, errno.EDQUOT)
    return isinstance(error, OSError) and (is_full or error.filename is not None)


if __name__ == '__main__':
    sys.exit(main(*sys.argv[1:]))
