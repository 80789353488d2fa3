"""Has SQLite count the changes to each day's rows, so that no writer can forget to tell InfluxDB."""

from sqlalchemy import Connection

# The versions of a row that a trigger can read, for each kind of change.
ROWS_BY_EVENT = {"INSERT": ["NEW"], "UPDATE": ["OLD", "NEW"], "DELETE": ["OLD"]}


def count_changes(connection: Connection, table: str, time: str = "{row}.time") -> None:
    """Adds the counting triggers to a table. `time` is SQL for a row's time.

    Call this again after rebuilding a table, which drops its triggers.
    """
    # Not an upsert: the statement that fires a trigger overrides the trigger's own conflict clause.
    count = (
        "INSERT INTO changes SELECT {day}, 0 WHERE {day} NOT NULL AND NOT EXISTS "
        "(SELECT 1 FROM changes WHERE day = {day}); UPDATE changes SET revision = revision + 1 WHERE day = {day};"
    )
    run = connection.exec_driver_sql
    for event, rows in ROWS_BY_EVENT.items():
        body = " ".join(count.format(day=f"date({time.format(row=row)})") for row in rows)
        run(f"CREATE TRIGGER count_{table}_{event.lower()} AFTER {event} ON {table} BEGIN {body} END")
    days = f"SELECT DISTINCT date({time.format(row=table)}) AS day FROM {table}"
    run(f"INSERT OR IGNORE INTO changes SELECT day, 1 FROM ({days}) WHERE day NOT NULL")
