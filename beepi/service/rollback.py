"""Hands a box's data back to the version before, when an upgrade fails.

The installer runs this as the service's user, with the service stopped:
python -m beepi.service.rollback CONFIGURATION PREVIOUS_BEEPI
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from beepi.config.file import load_storage
from beepi.errors import BeepiError
from beepi.records.downgrade import downgrade, is_newer, record_keys
from beepi.service.unsaved import unsaved_files
from beepi.system.files import os_errors, write_whole


def hand_back(config_path: Path, previous_beepi: str) -> None:
    config = load_storage(config_path)
    with os_errors(config.data_dir), tempfile.TemporaryDirectory() as folder:
        # Only that version knows its schema, and its demo is a way to ask that every version has.
        demo = [previous_beepi, "demo", "--seconds", "1", "--out", folder]
        subprocess.run(demo, stdin=subprocess.DEVNULL, capture_output=True, check=True)
        example = Path(folder, config.database.name)
        if is_newer(config.database, example):
            stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
            kept = config.database.resolve().with_name(f"beepi-newer-{stamp}.db")
            downgrade(config.database, example, kept)
            print(f"The database is back in its earlier form, with every row. The newer one is {kept}.")
        keys = record_keys(example)
        for path in unsaved_files(config.data_dir):
            with suppress(ValueError, AttributeError):  # no record to any version
                record = json.loads(path.read_bytes())
                write_whole(path, json.dumps({key: value for key, value in record.items() if key in keys}))


if __name__ == "__main__":
    try:
        hand_back(Path(sys.argv[1]), sys.argv[2])
    except (BeepiError, subprocess.CalledProcessError) as error:
        sys.exit(f"beepi: {error}")
