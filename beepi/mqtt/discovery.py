"""The message from which Home Assistant builds a hive's device."""

import json
import math
import re
from itertools import product
from typing import Any

from beepi.config.mqtt import DISCOVERY_PREFIX, MqttSection
from beepi.mqtt.connection import Message
from beepi.mqtt.topics import Topics
from beepi.version import __version__


def _measure(name: str, unit: str, **more: str) -> dict[str, Any]:
    return {"name": name, "unit_of_measurement": unit, "state_class": "measurement", **more}


_DIAGNOSTIC = {"entity_category": "diagnostic"}
_SENSORS = {
    "moving_bees": _measure("Moving bees", "bees", icon="mdi:bee") | {"suggested_display_precision": 2},
    "motions": _measure("Motions", "motions", icon="mdi:bee"),
    "bees_in": _measure("Bees in", "bees", icon="mdi:login"),
    "bees_out": _measure("Bees out", "bees", icon="mdi:logout"),
    "battery_percent": _measure("Battery", "%", device_class="battery", **_DIAGNOSTIC),
    "started_at": {"name": "Last capture", "device_class": "timestamp", **_DIAGNOSTIC},
    "status": {"name": "Capture status", **_DIAGNOSTIC},
    # Home Assistant refuses a state of more than 255 characters.
    "reason": {"name": "Reason", "value_template": "{{ (value_json.reason or '-')[:255] }}", **_DIAGNOSTIC},
}


def device_id(hive: str) -> str:
    """Ids allow few characters. Escaping the rest, the underscore too, keeps any two names apart."""
    return "beepi_" + re.sub(r"[^A-Za-z0-9-]", lambda match: f"_{ord(match[0]):x}_", hive)


def birth_topics(settings: MqttSection) -> set[str]:
    """Home Assistant's birth topic is a setting of its own, so it may or may not follow the prefix."""
    return {f"{prefix}/status" for prefix in (DISCOVERY_PREFIX, settings.discovery_prefix)}


def discovery_message(
    settings: MqttSection, hive: str, longest_gap_seconds: float, halts: bool, pictures: bool = False
) -> Message:
    """From the settings alone: a change to it makes each sensor unavailable until the next state."""
    device, topics = device_id(hive), Topics(settings, hive)
    # One capture may go missing, but a night's pause is not doubled.
    expiry = math.ceil(longest_gap_seconds + min(longest_gap_seconds, 3600) + 120)
    availability: dict[str, Any] = {"availability_topic": topics.status}
    if halts:
        # It is offline by design, so only the age of its retained state can tell that it is broken.
        age = "as_timestamp(now()) - as_timestamp(value_json.started_at)"
        fresh = f"{{{{ 'online' if value_json.clock_synced is false or {age} < {expiry} else 'offline' }}}}"
        availability = {"availability": [{"topic": topics.state, "value_template": fresh}]}
    components = {
        key: {
            "platform": "sensor",
            "value_template": f"{{{{ value_json.{key} }}}}",
            "expire_after": expiry,
            **availability,
            **sensor,
        }
        for key, sensor in (_SENSORS | _day_sensors(topics)).items()
    } | _alert_entities(topics, pictures)
    config = {
        "device": {"identifiers": [device], "name": hive, "model": "beepi", "sw_version": __version__},
        "origin": {"name": "beepi", "sw_version": __version__},
        "state_topic": topics.state,
        "qos": 1,
        "components": {key: {"unique_id": f"{device}__{key}", **one} for key, one in components.items()},
    }
    topic = f"{settings.discovery_prefix}/device/{device}/config"
    return Message(topic, json.dumps(config).encode(), retain=True)


def _day_sensors(topics: Topics) -> dict[str, dict[str, Any]]:
    sensors = {}
    for day, way in product(("today", "yesterday"), ("in", "out")):
        total = f"value_json.{day}.estimated_{way}"
        bounds = f"date=value_json.{day}.date, low={total}_low, high={total}_high"
        sensors[f"estimated_{way}_{day}"] = _measure(
            f"Bees {way} {day}",
            "bees",
            icon=_SENSORS[f"bees_{way}"]["icon"],
            state_topic=topics.days,
            value_template=f"{{{{ {total} }}}}",
            json_attributes_topic=topics.days,
            json_attributes_template=f"{{{{ dict({bounds}, interval='95%, of sampling only') | to_json }}}}",
        )
    return sensors


def _alert_entities(topics: Topics, pictures: bool) -> dict[str, dict[str, Any]]:
    """Always available, since a collector speaks for a box that is silent."""
    event = "dict(value_json, event_type='ended' if value_json.ended_at else 'started')"
    entities: dict[str, dict[str, Any]] = {
        "problem": {
            "platform": "binary_sensor",
            "name": "Problem",
            "device_class": "problem",
            "state_topic": topics.problem,
            "value_template": "{{ 'ON' if value_json.alerts else 'OFF' }}",
            "json_attributes_topic": topics.problem,
        },
        "alert": {
            "platform": "event",
            "name": "Alert",
            "state_topic": topics.alerts,
            "event_types": ["started", "ended"],
            "value_template": f"{{{{ {event} | to_json }}}}",
        },
    }
    if pictures:
        entities["picture"] = {"platform": "image", "name": "Picture", "image_topic": topics.picture}
    return entities
