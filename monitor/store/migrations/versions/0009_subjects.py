"""Facts refer to zones, cameras and bunches by id.

What a stored name means depends on the configuration, which schema 0004 did not keep. So each name becomes a subject of
the kind `name` here, and passes its facts on when the settings are next taken in.
"""

import json

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

_COLUMNS = (
    ("diary", "subject", "subject_id"),
    ("exclusions", "subject", "subject_id"),
    ("zones", "zone", "zone_id"),
    ("sensors", "zone", "zone_id"),
    ("requests", "zone", "zone_id"),
)


def upgrade() -> None:
    op.create_table(
        "subjects",
        *(sa.Column(name, sa.String, nullable=False) for name in ("id", "kind", "name")),
        sa.Column("drawn_from", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_subjects"),
    )
    op.create_table(
        "names",
        *(sa.Column(name, sa.String, nullable=False) for name in ("kind", "name", "subject_id")),
        sa.PrimaryKeyConstraint("kind", "name", name="pk_names"),
    )
    op.create_table(
        "zonings",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("zones", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_zonings"),
    )
    op.create_table(
        "diary_gaps",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("time", sa.DateTime, nullable=False),
        sa.Column("checked_by", sa.Integer),
        sa.PrimaryKeyConstraint("id", name="pk_diary_gaps"),
    )
    for table in ("diary", "exclusions", "requests"):
        op.add_column(table, sa.Column("zoning", sa.Integer, nullable=False, server_default="0"))
    op.add_column("requests", sa.Column("sent_to", sa.String))
    op.execute("UPDATE requests SET sent_to = zone WHERE sent NOT NULL")

    run = op.get_bind().exec_driver_sql
    renamed = _renamed_zones([json.loads(text) for (text,) in run("SELECT setup FROM setups ORDER BY id")])
    for table, old, new in _COLUMNS:
        for former, present in renamed.items():
            run(f"UPDATE OR IGNORE {table} SET {old} = ? WHERE {old} = ?", (present, former))
        named = f"FROM {table} WHERE {old} != ''"
        run(f"INSERT OR IGNORE INTO subjects SELECT DISTINCT 'name-' || {old}, 'name', {old}, '[]' {named}")
        run(f"ALTER TABLE {table} RENAME COLUMN {old} TO {new}")  # in place, which keeps the table's triggers
        # By way of a blob, which no text equals: one row's new key could be another's old one.
        run(f"UPDATE {table} SET {new} = CAST('name-' || {new} AS BLOB) WHERE {new} != ''")
        run(f"UPDATE {table} SET {new} = CAST({new} AS TEXT) WHERE {new} != ''")
    run("INSERT INTO names SELECT kind, name, id FROM subjects")


def _renamed_zones(setups: list[dict[str, list[dict[str, str]]]]) -> dict[str, str]:
    """A zone that was renamed in the configuration file has left its facts under a name that nothing bears."""
    if not setups:
        return {}
    present = {frozenset(zone["bunches"]): zone["name"] for zone in setups[-1].get("zones", ())}
    borne = {*present.values(), *frozenset().union(*present), *setups[-1].get("cameras", ())}
    last_held = {zone["name"]: frozenset(zone["bunches"]) for setup in setups for zone in setup.get("zones", ())}
    return {name: present[held] for name, held in last_held.items() if held in present and name not in borne}
