"""The share of daylight in a photo."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.create_table(
        "daylight",
        sa.Column("photo_id", sa.Integer, nullable=False),
        sa.Column("width_px", sa.Integer, nullable=False),
        sa.Column("height_px", sa.Integer, nullable=False),
        sa.Column("cells_pct", sa.JSON, nullable=False),
        sa.Column("is_exact", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("photo_id", name="pk_daylight"),
        sa.ForeignKeyConstraint(["photo_id"], ["photos.id"], name="fk_daylight_photo_id", ondelete="CASCADE"),
    )
