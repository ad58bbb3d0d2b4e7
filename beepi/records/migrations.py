"""The database's schema, as steps. Add new ones at the end; never rename or edit a released one."""

from sqlite_utils import Database, Migrations

migrations = Migrations("beepi")
collector_migrations = Migrations("beepi-collect")


@migrations()
def create_counts(db: Database) -> None:
    db.table("counts").create(
        {
            "id": str,
            "hive": str,
            "started_at": str,
            "clock_synced": int,
            "source": str,
            "status": str,
            "reason": str,
            "clip": str,
            "superseded": int,
            "frames": int,
            "dropped_frames": int,
            "dark_frames": int,
            "fps": float,
            "fps_guessed": int,
            "seconds": float,
            "width": int,
            "height": int,
            "motions": int,
            "moving_bees": float,
            "bees_in": int,
            "bees_out": int,
            "upward": int,
            "downward": int,
            "lateral": int,
            "model": str,
            "model_sha256": str,
            "tier1": str,
            "bee_length": float,
            "bee_length_from": str,
            "entrance": str,
            "hive_side": str,
            "mask": str,
            "version": str,
            "cpu_seconds": float,
            "analysis_seconds": float,
            "classifier_seconds": float,
            "crops": int,
            "joules": float,
            "joules_from": str,
            "plan": str,
            "plan_reason": str,
            "every_seconds": float,
            "battery_percent": float,
            "power_fault": str,
        },
        pk="id",
        not_null=["id", "source", "status"],
    )
    db.table("counts").create_index(["hive", "started_at"])
    charted = ["hive", "started_at", "superseded", "status", "moving_bees", "bees_in", "bees_out", "seconds"]
    db.table("counts").create_index(charted, index_name="counts_chart")
    db.execute("CREATE INDEX counts_clip ON counts (clip) WHERE clip NOT NULL")


@migrations()
def create_outbox(db: Database) -> None:
    # `position` gives the order, since a Pi's clock can step back.
    db.table("outbox").create({"position": int, "record_id": str}, pk="position", not_null=["record_id"])


@migrations()
def create_state(db: Database) -> None:
    db.table("state").create({"key": str, "value": str}, pk="key")


@migrations()
def create_files(db: Database) -> None:
    identity = {"path": str, "capture": str, "size": int, "modified": int, "fingerprint": str}
    db.table("files").create(identity | {"settings": str, "record_id": str}, pk=("path", "record_id"))
    db.table("files").create_index(["capture"])
    db.table("files").create_index(["record_id"])


@migrations()
def add_revision(db: Database) -> None:
    db.execute("ALTER TABLE counts ADD COLUMN revision INTEGER DEFAULT 1")
    db.execute("UPDATE counts SET revision = 2 WHERE version = '0.2.0'")  # from an upgrade that was undone
    db.execute("DROP INDEX counts_chart")
    charted = "hive, started_at, superseded, status, moving_bees, bees_in, bees_out, seconds"
    db.execute(f"CREATE INDEX counts_chart ON counts ({charted}, revision, fps_guessed, every_seconds)")


@migrations()
def know_files_by_content(db: Database) -> None:
    for column in ("head TEXT", "clock TEXT", "run INTEGER"):
        db.execute(f"ALTER TABLE files ADD COLUMN {column}")
    # A capture was "hive/(year, month, day, hour, minute, second)/name".
    start, end = "instr(capture, '/(')", "instr(capture, ')/')"
    db.execute(f"UPDATE files SET clock = substr(capture, {start} + 1, {end} - {start})")
    db.execute("DROP INDEX idx_files_capture")
    db.execute("ALTER TABLE files DROP COLUMN capture")
    for column in ("clock", "fingerprint", "head"):
        db.table("files").create_index([column])
    db.table("footage").create({"record_id": str, "opening": str, "digests": str}, pk="record_id")
    db.table("footage").create_index(["opening"])


@migrations()
def add_sight(db: Database) -> None:
    for column in ("blind_frames INTEGER", "view TEXT", "camera_shift TEXT"):
        db.execute(f"ALTER TABLE counts ADD COLUMN {column}")


@migrations()
def add_entrance_from(db: Database) -> None:
    db.execute("ALTER TABLE counts ADD COLUMN entrance_from TEXT")


@migrations()
def add_box_troubles(db: Database) -> None:
    for column in ("disk_free_mb INTEGER", "broker_fault TEXT"):
        db.execute(f"ALTER TABLE counts ADD COLUMN {column}")


@migrations()
def add_hornets(db: Database) -> None:
    db.execute("ALTER TABLE counts ADD COLUMN hornets INTEGER")


@migrations()
def create_view_pictures(db: Database) -> None:
    # For healing, which can tell a wiped stretch only in text, and tells tables apart by where the id stands.
    db.table("view_pictures").create({"jpeg_base64": str, "record_id": str}, pk="record_id")


@collector_migrations()
def create_extra_keys(db: Database) -> None:
    db.table("extra_keys").create({"id": str, "json": str}, pk="id")
