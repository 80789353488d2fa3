"""Takes an Apprise URL with several targets apart.

Apprise reports the whole URL as failed if one target fails, although the others got the message.
"""

from copy import copy
from typing import Any, NamedTuple

from apprise import NotifyBase

# The attributes in which Apprise's plugins keep their targets.
_TARGET_LISTS = (
    *("targets", "topics", "channels", "rooms", "users", "devices", "groups", "members", "events", "subreddits"),
    *("phone", "channel_ids", "dm_users", "target_contacts", "target_groups", "target_phones"),
)
_MAIL_COPIES = ("cc", "bcc")


class Recipient(NamedTuple):
    service: NotifyBase  # sends to this recipient alone
    target: str  # empty if the URL names none. It may be a secret, as an ntfy topic is

    @property
    def hint(self) -> str:
        """Enough for the grower to know which one it is."""
        return self.target if "@" in self.target else f"{self.target[:1]}...{self.target[-1:]}"


def recipients_of(service: NotifyBase) -> list[Recipient]:
    lists = [name for name in (*_TARGET_LISTS, *_MAIL_COPIES) if isinstance(getattr(service, name, None), list | set)]
    targets = [(name, target) for name in lists for target in _in_order(getattr(service, name))]
    recipients: dict[tuple[str, str], Recipient] = {}
    for name, target in targets:
        if name in _MAIL_COPIES:  # as a copy, it would go out with each other recipient's mail
            name, target = "targets", _as_mail_target(service, target)
        alone = copy(service)
        for other in lists:
            setattr(alone, other, type(getattr(service, other))([target] if other == name else []))
        recipients.setdefault((name, _address(target)), Recipient(alone, _address(target)))
    return list(recipients.values()) or [Recipient(service, "")]


def _in_order(targets: list[Any] | set[Any]) -> list[Any]:
    return targets if isinstance(targets, list) else sorted(targets, key=str)


def _as_mail_target(service: NotifyBase, address: str) -> object:
    """Most mail plugins keep a name with each address."""
    has_names = any(isinstance(target, tuple) for target in getattr(service, "targets", ()))
    return (False, address) if has_names else address


def _address(target: object) -> str:
    parts = [str(part) for part in (target if isinstance(target, tuple) else [target]) if part]
    return parts[-1] if parts and "@" in parts[-1] else ":".join(parts)
