"""The alerts that each recipient has yet to take, and the age of a problem by the machine's uptime."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "pending_alerts",
        sa.Column("cursor", sa.String, nullable=False),
        sa.Column("alert_id", sa.Integer, nullable=False),
        sa.Column("since", sa.DateTime, nullable=False),
        sa.Column("tries", sa.Integer, nullable=False),
        sa.Column("refusals", sa.Integer, nullable=False),
        sa.Column("failed_at", sa.DateTime),
        sa.Column("cause", sa.String, nullable=False),
        sa.PrimaryKeyConstraint("cursor", "alert_id", name="pk_pending_alerts"),
    )
    op.add_column("problems", sa.Column("lasted_s", sa.Double))
    op.add_column("problems", sa.Column("uptime_s", sa.Double))
