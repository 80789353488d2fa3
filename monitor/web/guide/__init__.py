"""The guided set-up, from an empty rig to a first curve. Aiming, between its lamp and its zones, is in `aim`."""

from monitor.web.guide import alerts, cameras, passwords, sensors, site  # they add their steps to the blueprint
from monitor.web.guide.stepping import blueprint, steps

__all__ = ["alerts", "blueprint", "cameras", "passwords", "sensors", "site", "steps"]
