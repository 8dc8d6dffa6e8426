"""The child process of `hub.fetch`: `python -m axvlm_ros.backends.hub_download NAME PATTERN...`

Its last line of output is the downloaded folder or, if it exits with 1, the error.
"""

import signal
import sys

from huggingface_hub import model_info, snapshot_download


def main(name: str, *patterns: str) -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        model_info(name)  # Fails offline, where `snapshot_download` may return a partial cache.
        print(snapshot_download(name, allow_patterns=list(patterns)))
    except Exception as error:
        print(str(error).strip().partition('\n')[0] or type(error).__name__)
        return 1
    return 0


if __name__ == '__main__':
    sys.exit(main(*sys.argv[1:]))
