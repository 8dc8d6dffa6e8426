"""The node as the page shows it: its status, cameras, health and watches."""

from dataclasses import asdict
from pathlib import Path

from axvlm_ros.backends.server import without_secrets
from axvlm_ros.console.live_views import camera_topic
from axvlm_ros.console.page import Message
from axvlm_ros.dispatch import Settings
from axvlm_ros.replay.cases.params import shareable_text
from axvlm_ros.ros.tools.remote_node import RemoteNode


def state_message(remote: RemoteNode, settings: Settings | None, folder: Path) -> Message:
    """`settings` are the last that were known."""
    shown = settings or Settings(cameras=())
    return {
        'type': 'state',
        'node': {
            'name': remote.name,
            'status': remote.status.value,
            'message': remote.message,
            'run': remote.run,
            'model': without_secrets(settings.model) if settings else '',
        },
        'cameras': [
            {'name': name, 'topic': camera_topic(remote, name) or shown.camera[name].topic}
            for name in shown.cameras
        ],
        'health': [
            {'part': part, **health._asdict(), 'level': health.level.name.lower()}
            for part, health in remote.health.items()
        ],
        'watches': [{'name': name, **asdict(watch)} for name, watch in shown.watch.items()],
        'default_question': shown.default_question,
        'min_confidence': shown.min_confidence,
        'has_recall': bool(shown.recall_path),
        'folder': str(folder),
        'parameter_file': parameter_file(settings, remote.name) if settings else '',
    }


def parameter_file(settings: Settings, node: str) -> str:
    """The watches in full, and whatever else is not at its default. No password is in it."""
    values = {
        name: value
        for name, (declared, value) in settings.table().items()
        if value != declared.default or name.startswith('watch.') or name == 'watches'
    }
    return shareable_text(values, node)
