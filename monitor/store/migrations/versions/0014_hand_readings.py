"""A pressure chamber's and a calliper's readings in the diary."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    for name in ("stem_mpa", "leaf_mpa", "calliper_mm", "rig_mm"):
        op.add_column("diary", sa.Column(name, sa.Double))
