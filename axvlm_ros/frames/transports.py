"""The topics under which image_transport repeats a camera."""

TRANSPORTS = (
    '', '/compressed', '/zstd', '/zlib', '/foxglove', '/ffmpeg', '/theora', '/compressedDepth',
)  # fmt: skip
"""Their suffixes, the one to prefer first."""


def raw_topic(topic: str) -> str:
    """Without its transport's suffix."""
    base, slash, last = topic.rpartition('/')
    return base if slash + last in TRANSPORTS else topic


def twins_of(raw: str) -> list[str]:
    """The topics that may carry the same camera, itself first."""
    return [raw + suffix for suffix in TRANSPORTS]
