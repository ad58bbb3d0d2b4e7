"""Home Assistant's core with MQTT, run by its own Python as `core.py FOLDER BROKER_PORT`.

The `hass` command is no use here: it always loads analytics and the front end. Each line of input is answered
with the entities, as JSON. The end of input stops it in good order.
"""

import asyncio
import json
import logging
import sys
from pathlib import Path

from homeassistant import bootstrap, config_entries, core, loader
from homeassistant.core_config import async_process_ha_core_config
from homeassistant.helpers import entity_registry
from homeassistant.setup import async_setup_component
from homeassistant.util.yaml import load_yaml


async def started(folder, port):
    hass = core.HomeAssistant(str(folder))
    hass.config.skip_pip = True
    loader.async_setup(hass)
    config = {"http": {"server_host": ["127.0.0.1"]}, "automation": [load_yaml(folder / "automation.yaml")]}

    def notify(call):
        with (folder / "notifications").open("a") as file:
            print(json.dumps(call.data), file=file)

    hass.services.async_register("notify", "notify", notify)
    hass.config_entries = config_entries.ConfigEntries(hass, config)
    await loader.async_get_custom_components(hass)
    await bootstrap.async_load_base_functionality(hass)
    await async_process_ha_core_config(hass, {})
    for domain in ("homeassistant", "network", "http", "mqtt", "automation"):
        assert await async_setup_component(hass, domain, config), domain
    await hass.async_start()
    if not hass.config_entries.async_entries("mqtt"):
        broker = {"broker": "127.0.0.1", "port": port, "protocol": "5"}
        unused = {"unique_id": None, "options": {}, "discovery_keys": {}, "subentries_data": None}
        entry = config_entries.ConfigEntry(
            domain="mqtt", title="broker", source="user", version=2, minor_version=1, data=broker, **unused
        )
        await hass.config_entries.async_add(entry)
    return hass


def entities(hass):
    """By the last part of their unique ids."""
    registered = entity_registry.async_get(hass).entities.values()
    states = {entry.unique_id.rpartition("__")[2]: hass.states.get(entry.entity_id) for entry in registered}
    return {key: state.as_dict() for key, state in states.items() if state}


async def main(folder, port):
    logging.basicConfig(filename=folder / "log", format="%(levelname)s %(name)s %(message)s")
    hass = await started(folder, port)
    while await asyncio.to_thread(sys.stdin.readline):
        print(json.dumps(entities(hass), default=str), flush=True)
    await hass.async_stop()


asyncio.run(main(Path(sys.argv[1]), int(sys.argv[2])))
