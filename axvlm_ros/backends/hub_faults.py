"""Why a download failed, what the user can do, and whether another try may work."""

import errno

import httpx2
from huggingface_hub import constants
from huggingface_hub.errors import GatedRepoError, OfflineModeIsEnabled, RevisionNotFoundError

from axvlm_ros.backends.hub_cache import HubName
from axvlm_ros.backends.transient import causes, is_tls_refusal, is_transient_status

_BAD_SETTINGS = (OfflineModeIsEnabled, ValueError, httpx2.InvalidURL, httpx2.UnsupportedProtocol)
_COPY = 'or copy the model here and give its folder.'


class StalledError(TimeoutError):
    """The hub has sent nothing for too long."""


def reason(error: Exception) -> str:
    """The hub's own refusal, where the client has wrapped one in a guess about the network."""
    cause = next((cause for cause in causes(error) if _status(cause)), error)
    return str(cause).strip().partition('\n')[0] or type(cause).__name__


def remedy(error: Exception, name: HubName) -> str:
    licence = f'accept its licence at https://huggingface.co/{name.repository}'
    token = 'set HF_TOKEN to a valid token of an account that may read it.'
    for cause in causes(error):
        if isinstance(cause, GatedRepoError):
            return f'It is gated: {licence}, and {token}'
        if isinstance(cause, RevisionNotFoundError):
            return f"It has no branch, tag or commit '{name.revision or 'main'}'. Give one after @."
        if _status(cause) in (401, 403, 404):  # The hub does not tell private from missing.
            return f'Check the name. If the model is gated, {licence}; if gated or private, {token}'
        if isinstance(cause, OfflineModeIsEnabled):
            return f'Unset HF_HUB_OFFLINE, {_COPY}'
        if isinstance(cause, StalledError):
            return f'Check the network, set HF_HUB_DOWNLOAD_TIMEOUT to more seconds, {_COPY}'
        if _is_disk_fault(cause):
            return (
                f'Make room in {constants.HF_HUB_CACHE}, or set HF_HUB_CACHE to a writable folder '
                'with more space.'
            )
    return f'Check the name and the network, {_COPY}'


def is_transient(error: Exception) -> bool:
    """Each client of the hub has other errors for a broken transfer, so this lists the rest."""
    for cause in causes(error):
        if status := _status(cause):
            return is_transient_status(status)
        if isinstance(cause, _BAD_SETTINGS) or _is_disk_fault(cause):
            return False
    return not is_tls_refusal(error)


def _status(error: BaseException) -> int | None:
    return getattr(getattr(error, 'response', None), 'status_code', None)


def _is_disk_fault(error: BaseException) -> bool:
    is_full = getattr(error, 'errno', None) in (errno.ENOSPC, errno.EDQUOT)
    return isinstance(error, OSError) and (is_full or error.filename is not None)
