"""The `axvlm` executable, which must start even where pip has installed nothing."""

import sys

from axvlm_ros.cli.streams import guarded_streams
from axvlm_ros.errors import MissingExtraError
from axvlm_ros.extras import require_base


@guarded_streams()
def main() -> None:
    try:
        require_base()
    except MissingExtraError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    from axvlm_ros.cli import main as verbs

    verbs.main()


if __name__ == '__main__':
    main()
